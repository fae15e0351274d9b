// Reads and replaces files in folders that a running command can change at any moment.

import { randomUUID } from "node:crypto";
import { chmodSync, fstatSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { z } from "zod";
import { codeOf } from "../../protocol/errors.js";
import { openRegularFile, readStart } from "../../util/paths.js";
import { isOffPath, type Pinned, pinFolder } from "../../util/pinned.js";
import { statsOf } from "../git-files.js";

export const MAX_FILE_BYTES = 1024 * 1024;
/** The kernel's clock for files is coarse: a second write within one tick leaves the same times. */
const TICK_MS = 20n;

export const entrySchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("file"), base64: z.string(), mode: z.number() }),
  z.object({ kind: z.literal("link"), target: z.string() }),
  // Too large, unreadable, or no regular file. It cannot be copied, only moved aside.
  z.object({ kind: z.literal("other"), stamp: z.string() }),
]);
export type Entry = z.infer<typeof entrySchema>;

export function fileEntry(content: Buffer, mode = 0o644): Entry {
  return { kind: "file", base64: content.toString("base64"), mode };
}

export function contentOf(entry: Entry | undefined): Buffer | undefined {
  return entry?.kind === "file" ? Buffer.from(entry.base64, "base64") : undefined;
}

/** Differs whenever the file has changed. Undefined when it changed too recently for that to be sure. */
export function stampOf(path: string): string | undefined {
  const stats = statsOf(path);
  if (!stats) return "absent";
  const age = BigInt(Date.now()) - stats.ctimeMs;
  return age > -TICK_MS && age < TICK_MS ? undefined : `${stats.ino}:${stats.size}:${stats.ctimeNs}`;
}

/** Gives `use` a path to `folder` that no link can redirect. Undefined if the folder is gone, or lies behind a link. */
export function ifInFolder<T>(folder: string, use: (pinned: string) => T): T | undefined {
  let pinned: Pinned;
  try {
    pinned = pinFolder(folder);
  } catch (error) {
    if (isOffPath(error) || codeOf(error) === "EACCES") return undefined;
    throw error;
  }
  try {
    return use(pinned.path);
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    // Git can use a folder that its owner may only enter, so that must not keep its files from being seen or put back.
    const { mode } = fstatSync(pinned.fd);
    if ((mode & 0o100) === 0) return undefined;
    chmodSync(pinned.path, mode | 0o700);
    return use(pinned.path);
  } finally {
    pinned.close();
  }
}

export function readEntry(path: string): Entry | undefined {
  return ifInFolder(dirname(path), (folder): Entry | undefined => {
    const pinned = `${folder}/${basename(path)}`;
    const stats = statsOf(pinned);
    if (!stats) return undefined;
    const other: Entry = { kind: "other", stamp: `${stats.ino}:${stats.size}:${stats.ctimeNs}` };
    try {
      if (stats.isSymbolicLink()) return { kind: "link", target: readlinkSync(pinned) };
      if (!stats.isFile()) return other;
      const content = readStart(openRegularFile(pinned), MAX_FILE_BYTES + 1);
      return content.length > MAX_FILE_BYTES ? other : fileEntry(content, Number(stats.mode) & 0o777);
    } catch (error) {
      return codeOf(error) === "ENOENT" ? undefined : other;
    }
  });
}

/** A name beside `path` that git neither reads nor runs. */
export function asideOf(path: string): string {
  return `${dirname(path)}/held-${randomUUID()}.sample`;
}

export function moveEntry(from: string, to: string): void {
  ifInFolder(dirname(from), (folder) => renameSync(`${folder}/${basename(from)}`, `${folder}/${basename(to)}`));
}

/** Replaces the file in one step, or removes it. False if its folder is gone, or `isStillWanted` says no at the last moment. */
export function writeEntry(path: string, entry: Entry | undefined, isStillWanted = (): boolean => true): boolean {
  const written = ifInFolder(dirname(path), (folder) => {
    const pinned = `${folder}/${basename(path)}`;
    if (entry === undefined || entry.kind === "other") {
      rmSync(pinned, { force: true });
      return true;
    }
    const draft = asideOf(pinned);
    if (entry.kind === "link") symlinkSync(entry.target, draft);
    else writeFileSync(draft, Buffer.from(entry.base64, "base64"), { flag: "wx", mode: entry.mode });
    try {
      if (!isStillWanted()) return false;
      renameSync(draft, pinned);
      return true;
    } finally {
      rmSync(draft, { force: true });
    }
  });
  return written === true;
}

export function makeFolder(path: string): void {
  if (!statsOf(path)) ifInFolder(dirname(path), (parent) => mkdirSync(`${parent}/${basename(path)}`));
}
