import { createReadStream, type Stats } from "node:fs";
import { lstat } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import type { Readable } from "node:stream";
import { codeOf, LongreinError } from "../protocol/errors.js";
import type { FileContent, FolderEntry, FolderListing } from "../protocol/workspaces.js";
import { type Boundary, readStart } from "../util/paths.js";
import { readFolder } from "../util/pinned.js";
import { decodeText } from "../util/text.js";

export const MAX_LISTED_ENTRIES = 5000;
export const MAX_TEXT_BYTES = 1024 * 1024;

export interface OpenedFile {
  name: string;
  size: number;
  /** Exactly `size` bytes, unless the file shrinks meanwhile. Read it to its end, or destroy it. */
  stream: Readable;
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;

export async function listFolder(workspace: Boundary, path: string): Promise<FolderListing> {
  const folder = workspace.require(path);
  const entries = await readFolder(folder).catch((error: unknown) => {
    throw explained(error, path);
  });
  const shown = entries
    .filter(({ name }) => workspace.holds(join(folder, name)))
    .sort((a, b) => Number(b.isDirectory()) - Number(a.isDirectory()) || byName(a.name, b.name));
  const items = await Promise.all(
    shown.slice(0, MAX_LISTED_ENTRIES).map(({ name }) => describe(workspace, join(folder, name))),
  );
  return {
    path: relative(workspace.folder, folder) || ".",
    items: items.filter((item) => item !== undefined),
    truncated: shown.length > MAX_LISTED_ENTRIES,
  };
}

async function describe(workspace: Boundary, path: string): Promise<FolderEntry | undefined> {
  const look = (at: string): Promise<Stats | undefined> => lstat(at).catch(() => undefined);
  const own = await look(path);
  const stats = own?.isSymbolicLink() ? await look(workspace.locate(path) ?? path) : own;
  if (!stats) return undefined;
  return {
    name: basename(path),
    path: relative(workspace.folder, path),
    type: stats.isDirectory() ? "directory" : stats.isFile() ? "file" : "other",
    size: stats.isFile() ? stats.size : 0,
    modifiedAt: stats.mtime.toISOString(),
  };
}

export function readTextFile(workspace: Boundary, path: string): FileContent {
  const file = open(workspace, path);
  const text = decodeText(readStart(file, MAX_TEXT_BYTES));
  const binary = text.includes("\0");
  return { path, size: file.size, binary, truncated: !binary && file.size > MAX_TEXT_BYTES, text: binary ? "" : text };
}

export function streamFile(workspace: Boundary, path: string): OpenedFile {
  const { fd, size } = open(workspace, path);
  return { name: basename(path), size, stream: createReadStream("", { fd, start: 0, end: Math.max(size - 1, 0) }) };
}

function open(workspace: Boundary, path: string): { fd: number; size: number } {
  try {
    return workspace.open(path);
  } catch (error) {
    throw explained(error, path);
  }
}

function explained(cause: unknown, path: string): unknown {
  switch (codeOf(cause)) {
    case "ENOENT":
    case "ELOOP":
    case "ENAMETOOLONG":
      return new LongreinError("not_found", "file_missing", `There is no ${path} in the workspace.`, { cause });
    case "ENOTDIR":
      return new LongreinError("invalid", "not_a_folder", `${path} uses a file as if it were a folder.`, { cause });
    case "EACCES":
    case "ENXIO":
      return new LongreinError("forbidden", "file_unreadable", `Longrein cannot read ${path}.`, { cause });
    default:
      return cause;
  }
}
