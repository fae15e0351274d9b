// Longrein works, from outside any box, in folders where a running command can swap any part of a path for a link.
// So a folder is opened once, and then named by its descriptor. Only Linux can do that; elsewhere it is checked first.

import {
  closeSync,
  constants,
  copyFileSync,
  type Dirent,
  fchmodSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  realpathSync,
} from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../protocol/errors.js";

const CAN_PIN = process.platform === "linux";
/** Linux's flag for a descriptor that only names a place, and needs no permission on it. Node has no constant for it. */
const O_PATH = CAN_PIN ? 0o10000000 : constants.O_RDONLY;

export interface Pinned {
  fd: number;
  /** Leads to what was opened, whatever has become of its name. */
  path: string;
  close(): void;
}

function pinnedPath(fd: number, path: string): string {
  return CAN_PIN ? `/proc/self/fd/${fd}` : path;
}

/** Opens whatever is at a real path. It fails with `ELOOP` or `ENOTDIR` if a link is anywhere on the way. */
export function pin(realPath: string, flags = O_PATH): Pinned {
  const fd = openSync(realPath, flags | constants.O_NOFOLLOW);
  const path = pinnedPath(fd, realPath);
  if ((CAN_PIN ? readlinkSync(path) : realpathSync.native(path)) === realPath)
    return { fd, path, close: () => closeSync(fd) };
  closeSync(fd);
  throw Object.assign(new Error(`${realPath} lies behind a link, or has just been moved.`), { code: "ELOOP" });
}

export function pinFolder(realPath: string): Pinned {
  return pin(realPath, O_PATH | constants.O_DIRECTORY);
}

/** Whether `pin` failed since its path leads nowhere without a link. */
export function isOffPath(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"].includes(codeOf(error) ?? "");
}

/** Gives `use` a path to the folder that no link can redirect. It holds only for the names directly in it. */
export function inFolder<T>(realPath: string, use: (folder: string) => T): T {
  const folder = pinFolder(realPath);
  try {
    return use(folder.path);
  } finally {
    folder.close();
  }
}

/** The same for one entry of a folder, which need not exist. `use` must not follow it if it is a link. */
export function atEntry<T>(path: string, use: (entry: string) => T): T {
  return inFolder(dirname(path), (folder) => use(join(folder, basename(path))));
}

export function entriesIn(realPath: string): Dirent[] {
  return inFolder(realPath, (folder) => readdirSync(folder, { withFileTypes: true }));
}

/** The same for a folder that may be large. */
export async function readFolder(realPath: string): Promise<Dirent[]> {
  const { path, close } = pinFolder(realPath);
  return readdir(path, { withFileTypes: true }).finally(close);
}

/** Makes a folder and those above it. */
export function makeFolders(realPath: string): void {
  if (lstatSync(realPath, { throwIfNoEntry: false })) return;
  makeFolders(dirname(realPath));
  try {
    atEntry(realPath, (entry) => mkdirSync(entry));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

/** A copy passes through its source's permissions, so those of a secret must be narrow already. */
export function copyToNewFile(source: string, entry: string, mode: number): void {
  const fd = openSync(entry, "wx", 0o600);
  try {
    copyFileSync(source, pinnedPath(fd, entry), constants.COPYFILE_FICLONE);
    fchmodSync(fd, mode);
  } finally {
    closeSync(fd);
  }
}
