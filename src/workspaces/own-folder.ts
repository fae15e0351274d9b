import { randomUUID } from "node:crypto";
import { renameSync, rmSync, unlinkSync } from "node:fs";
import { lstat, mkdir, opendir, writeFile } from "node:fs/promises";
import { basename, dirname, join, posix } from "node:path";
import { codeOf, LongreinError } from "../protocol/errors.js";
import { OWN_PATHS, type OwnPart } from "../protocol/own-folder.js";
import type { FileContent, FolderEntry, FolderListing } from "../protocol/workspaces.js";
import { copyTree } from "../util/copy-tree.js";
import { Boundary, isInside, realPathIfExists } from "../util/paths.js";
import { atEntry, makeFolders } from "../util/pinned.js";
import { removeFolder } from "../util/remove-folder.js";
import { byName, listFolder, MAX_LISTED_ENTRIES, type OpenedFile, readTextFile, streamFile } from "./files.js";

export const OWN_PARTS: readonly OwnPart[] = ["workspace", "uploads", "outputs", "user"];
const MAX_NAME_BYTES = 255;
const MAX_DEPTH = 64;
/** Folders count too, so that a tree of empty ones cannot keep a listing going. */
const MAX_WALKED_ENTRIES = 10 * MAX_LISTED_ENTRIES;

interface Located {
  part: OwnPart;
  /** Within the part. Empty for the part itself. */
  inside: string;
}

function locate(path: string): Located {
  const absolute = posix.resolve(OWN_PATHS.workspace, path);
  const part = OWN_PARTS.find((each) => isInside(OWN_PATHS[each], absolute));
  if (part) return { part, inside: posix.relative(OWN_PATHS[part], absolute) };
  const message = `${path} is not among the thread's files. Choose a path in ${Object.values(OWN_PATHS).join(", ")}.`;
  throw new LongreinError("invalid", "path_outside_workspace", message);
}

function namesOf(path: string, inside: string): string[] {
  const names = inside.split("/");
  if (inside === "" || path.endsWith("/"))
    throw new LongreinError("invalid", "not_a_file", `${path} is a folder. Name a file in it.`);
  if (names.length <= MAX_DEPTH && names.every((name) => Buffer.byteLength(name) <= MAX_NAME_BYTES)) return names;
  const message = `A path may be ${MAX_DEPTH} folders deep, with names of up to ${MAX_NAME_BYTES} bytes.`;
  throw new LongreinError("invalid", "path_too_long", message);
}

function explained(cause: unknown, path: string): unknown {
  const refusal = (code: string, message: string): LongreinError =>
    new LongreinError("invalid", code, message, { cause });
  switch (codeOf(cause)) {
    case "ENOTDIR":
    case "ELOOP":
      return refusal("not_a_folder", `${path} uses a file or a link as if it were a folder.`);
    case "EISDIR":
    case "EPERM":
      return refusal("not_a_file", `${path} is a folder. Name a file in it.`);
    case "EACCES":
      return refusal("file_unwritable", `A command has locked a folder above ${path}.`);
    default:
      return cause;
  }
}

/** The files of a thread that has no workspace. Its agent can change all of them but the uploads. */
export class OwnFolder {
  constructor(readonly top: string) {}

  pathOf(part: OwnPart): string {
    return join(this.top, part);
  }

  get exists(): boolean {
    return OWN_PARTS.every((part) => realPathIfExists(this.pathOf(part)) === this.pathOf(part));
  }

  /** Empty, or with the files that `source` has now. */
  async make(source?: OwnFolder): Promise<void> {
    await mkdir(dirname(this.top), { recursive: true, mode: 0o700 });
    await mkdir(this.top, { recursive: true });
    for (const part of OWN_PARTS)
      await (source ? copyTree(source.pathOf(part), this.pathOf(part)) : mkdir(this.pathOf(part)));
  }

  remove(): Promise<void> {
    return removeFolder(this.top);
  }

  async list(path: string, recursive: boolean): Promise<FolderListing> {
    const { part, inside } = locate(path);
    const boundary = new Boundary(this.pathOf(part));
    const first = await listFolder(boundary, inside || ".");
    const listing = recursive ? await filesBelow(boundary, first.path) : first;
    const named = (each: string): string => posix.join(OWN_PATHS[part], each);
    const items = listing.items.map((item) => ({ ...item, path: named(item.path) }));
    return { ...listing, path: named(listing.path), items };
  }

  read(path: string): FileContent {
    const { part, inside } = locate(path);
    return { ...readTextFile(new Boundary(this.pathOf(part)), inside), path: posix.join(OWN_PATHS[part], inside) };
  }

  open(path: string): OpenedFile {
    const { part, inside } = locate(path);
    return streamFile(new Boundary(this.pathOf(part)), inside);
  }

  async write(path: string, content: Uint8Array): Promise<FolderEntry> {
    const { part, inside } = locate(path);
    const target = join(this.pathOf(part), ...namesOf(path, inside));
    const name = basename(inside);
    // Out of the agent's sight, so that it never sees half a file.
    const draft = join(this.top, `${randomUUID()}.draft`);
    try {
      await writeFile(draft, content, { flush: true });
      const { size, mtime } = await lstat(draft);
      makeFolders(dirname(target));
      atEntry(target, (entry) => renameSync(draft, entry));
      return { name, path: posix.join(OWN_PATHS[part], inside), type: "file", size, modifiedAt: mtime.toISOString() };
    } catch (error) {
      rmSync(draft, { force: true });
      throw explained(error, path);
    }
  }

  delete(path: string): void {
    const { part, inside } = locate(path);
    const target = join(this.pathOf(part), ...namesOf(path, inside));
    try {
      atEntry(target, unlinkSync);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw explained(error, path);
    }
  }
}

async function filesBelow(boundary: Boundary, start: string): Promise<FolderListing> {
  const items: FolderEntry[] = [];
  const folders = [start];
  let walked = 0;
  const listing = (truncated: boolean): FolderListing => ({
    path: start,
    items: items.sort((a, b) => byName(a.path, b.path)),
    truncated,
  });
  for (const folder of folders) {
    const real = boundary.locate(folder);
    const entries = real === undefined ? [] : await opendir(real).catch(() => []);
    for await (const entry of entries) {
      if (++walked > MAX_WALKED_ENTRIES || items.length === MAX_LISTED_ENTRIES) return listing(true);
      const path = join(folder, entry.name);
      if (entry.isDirectory()) folders.push(path);
      const stats = entry.isFile() ? await lstat(join(boundary.folder, path)).catch(() => undefined) : undefined;
      if (stats)
        items.push({ name: entry.name, path, type: "file", size: stats.size, modifiedAt: stats.mtime.toISOString() });
    }
  }
  return listing(false);
}
