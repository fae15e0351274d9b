import { constants, fstatSync, lstatSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { copyFile, lutimes } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../protocol/errors.js";
import { atEntry, entriesIn, isOffPath, pin, pinFolder } from "./pinned.js";

async function copyPlainFile(from: string, to: string): Promise<void> {
  const source = pin(from, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(source.fd);
    if (!stats.isFile()) return;
    const folder = pinFolder(dirname(to));
    const target = join(folder.path, basename(to));
    await copyFile(source.path, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE)
      .then(() => lutimes(target, stats.atime, stats.mtime))
      .finally(folder.close);
  } finally {
    source.close();
  }
}

/**
 * Copies the files, links and folders at a real path to one that is free. Commands may be at work on either side: no
 * link is followed, and what vanishes from `from` meanwhile is left out.
 */
export async function copyTree(from: string, to: string, isWanted = (_path: string): boolean => true): Promise<void> {
  if (!isWanted(from)) return;
  let names: string[] = [];
  try {
    const stats = atEntry(from, (entry) => lstatSync(entry));
    if (stats.isFile()) await copyPlainFile(from, to);
    else if (stats.isSymbolicLink()) {
      const target = atEntry(from, (entry) => readlinkSync(entry));
      atEntry(to, (entry) => symlinkSync(target, entry));
    } else if (stats.isDirectory()) {
      names = entriesIn(from).map(({ name }) => name);
      atEntry(to, (entry) => mkdirSync(entry, (stats.mode & 0o777) | 0o700));
    }
  } catch (error) {
    const isNoLongerLink = codeOf(error) === "EINVAL";
    if (!isOffPath(error) && !isNoLongerLink) throw error;
    // A fault on the side of the copy must not pass for a file that has gone.
    pinFolder(dirname(to)).close();
    return;
  }
  for (const name of names) await copyTree(join(from, name), join(to, name), isWanted);
}
