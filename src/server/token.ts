import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, LongreinError } from "../protocol/errors.js";
import { createOnce } from "../util/create-once.js";
import { decodeText } from "../util/text.js";

export function randomSecret(): string {
  return randomBytes(32).toString("base64url");
}

export function sign(secret: string, text: string): string {
  return createHmac("sha256", secret).update(text).digest("base64url");
}

/** Takes the same time wherever the two differ, and whatever their lengths. */
export function isSameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}

export async function readHomeToken(home: string): Promise<string | undefined> {
  try {
    return decodeText(await readFile(join(home, "token"))).trim();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** The admin token in the home, which is made at the first start. */
export async function ensureHomeToken(home: string): Promise<string> {
  const file = join(home, "token");
  const token = await readHomeToken(home);
  if (token === undefined) {
    await createOnce(file, `lr_${randomSecret()}\n`);
    return ensureHomeToken(home);
  }
  if (/^[\x21-\x7e]+$/.test(token)) return token;
  const message = `${file} must hold one token of printable ASCII with no spaces. Delete it to have a new one made.`;
  throw new LongreinError("invalid", "token_invalid", message);
}
