import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf } from "../protocol/errors.js";

/** A private file. A link appears whole and never replaces, so neither a crash nor a second process can spoil it. */
export async function createOnce(file: string, text: string): Promise<void> {
  const draft = `${file}.${randomUUID()}`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(draft, text, { mode: 0o600, flush: true });
  try {
    await link(draft, file);
  } catch (error) {
    if (codeOf(error) !== "EEXIST" || !existsSync(file)) throw error;
  } finally {
    await rm(draft, { force: true });
  }
}
