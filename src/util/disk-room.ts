import { closeSync, openSync, statSync, writeSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { codeOf } from "../protocol/errors.js";

/** More than Longrein's reserves, so that giving those up does not make a full disk look mended. */
export const MIN_FREE_MB = 2;
const MIN_FREE_FILES = 100;

export function isNoRoom(error: unknown): boolean {
  return codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT";
}

/** Whether the folder's disk is out of space or of inodes. A total of 0 means that it has no such limit. */
export async function isDiskFull(folder: string): Promise<boolean> {
  const { blocks, bavail, bsize, files, ffree } = await statfs(folder);
  return (blocks > 0 && bavail * bsize < MIN_FREE_MB * 1024 ** 2) || (files > 0 && ffree < MIN_FREE_FILES);
}

/** Grows `file` to `bytes`, or as far as there is room, to keep that room for the day when the disk is full. */
export function holdBack(file: string, bytes: number): void {
  const lacking = bytes - (statSync(file, { throwIfNoEntry: false })?.size ?? 0);
  if (lacking <= 0) return;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, "a");
    writeSync(descriptor, Buffer.alloc(lacking));
  } catch {
    // The disk is full already, and reading what was stored must still work.
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
