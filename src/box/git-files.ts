// Git's own small files, read without starting git. A command may have written any of them.
import { type BigIntStats, lstatSync } from "node:fs";
import { join } from "node:path";
import { openRegularFile, readStart, realPathIfExists, realPathSoFar } from "../util/paths.js";

const MAX_POINTER_BYTES = 64 * 1024;

/** Undefined for whatever cannot be looked at. Links are not followed. */
export function statsOf(path: string): BigIntStats | undefined {
  try {
    return lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Tells a file or folder from a later one of the same name. */
export function identityOf(path: string): string | undefined {
  const stats = statsOf(path);
  return stats && `${stats.ino}:${stats.birthtimeNs}`;
}

export function isRealFolder(path: string): boolean {
  return statsOf(path)?.isDirectory() === true && realPathIfExists(path) === path;
}

export function bytesOf(file: string, maxBytes: number): Buffer | undefined {
  try {
    return readStart(openRegularFile(file), maxBytes);
  } catch {
    return undefined;
  }
}

/** The start of a regular file. */
export function textOf(file: string): string | undefined {
  return bytesOf(file, MAX_POINTER_BYTES)?.toString();
}

/** Where a path in one of git's files really leads. As for git, `link/..` is the parent of the link's target. */
export function destination(folder: string, path: string): string {
  const whole = path.startsWith("/") ? path : `${folder}/${path}`;
  return realPathIfExists(whole) ?? whole.split("/").reduce((reached, name) => realPathSoFar(join(reached, name)), "/");
}

/** Where the text of a `.git`, `commondir` or `gitdir` file in `folder` points. */
export function pointedAt(folder: string, text: string | undefined, prefix = ""): string | undefined {
  const path = text?.startsWith(prefix) ? text.slice(prefix.length).replace(/(?<![\r\n])[\r\n]+$/, "") : "";
  return /^[^\0\uFFFD]{1,4096}$/.test(path) ? destination(folder, path) : undefined;
}

/** What a repository's settings give as `core.worktree`. */
export function worktreeIn(config: string): string | undefined {
  return /^[ \t]*worktree[ \t]*=(.*)$/m.exec(config)?.[1]?.trim().replace(/^"|"$/g, "");
}

/** The nearest folder at or above `folder` that has a `.git` of any kind. */
export function topOf(folder: string): string | undefined {
  if (statsOf(join(folder, ".git"))) return folder;
  return folder === "/" ? undefined : topOf(join(folder, ".."));
}
