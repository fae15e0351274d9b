import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Box } from "./box.js";
import { OutputFile } from "./output-file.js";
import { IN_BOX } from "./paths.js";

export const FILTER_OUTPUT_BYTES = 1024 * 1024;

export interface FilterOrder {
  script: string;
  input: string;
  cwd: string;
  /** Kills it. */
  signal: AbortSignal;
}

export interface FilterResult {
  status: number;
  stdout: string;
  stderr: string;
}

/** Runs a script in the box with `input` as its standard input, and keeps its two outputs apart. */
export async function filterInBox(
  box: Box,
  { script, input, ...where }: FilterOrder,
  runId: string,
): Promise<FilterResult> {
  const name = randomUUID();
  const [onHost, inBox] = [join(box.folders.path, "tasks", name), `${IN_BOX.tasks}/${name}`];
  // Commands can write in that folder, so neither file is opened by its name a second time.
  const errors = openSync(`${onHost}.errors`, constants.O_CREAT | constants.O_EXCL | constants.O_RDONLY, 0o600);
  try {
    writeFileSync(`${onHost}.input`, input, { flag: "wx", mode: 0o600 });
    const { status, output } = await box.exec(`exec <${inBox}.input 2>>${inBox}.errors\n${script}`, {
      ...where,
      runId,
    });
    return { status, stdout: output, stderr: new OutputFile(`${inBox}.errors`, errors).tail(FILTER_OUTPUT_BYTES) };
  } finally {
    closeSync(errors);
    for (const end of ["input", "errors"]) rmSync(`${onHost}.${end}`, { force: true, recursive: true });
  }
}
