import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import type { Boundary } from "../../util/paths.js";
import { atEntry, copyToNewFile, entriesIn, inFolder, isOffPath, makeFolders } from "../../util/pinned.js";
import { nulTerminated } from "../git.js";
import { look, lookInside, stampOf } from "./files.js";
import { forEachPausing } from "./pausing.js";
import { type CheckpointStore, parentsOf } from "./store.js";
import { type Edit, isSaved, LINK_MODE, partsOf } from "./versions.js";

const MAX_NAMED_FILES = 10;

export function someOf(names: readonly string[]): string {
  const more = names.length - MAX_NAMED_FILES;
  return names.slice(0, MAX_NAMED_FILES).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export function filesChanged(files: string[]): LongreinError {
  const message = `These files changed while they were being worked on: ${someOf(files)}. Nothing was changed. Try again.`;
  return new LongreinError("conflict", "files_changed", message, { details: { files } });
}

export function requireWithin(workspace: Boundary, path: string): void {
  const isPlain = path.split("/").every((part) => !["", ".", "..", ".git"].includes(part.toLowerCase()));
  if (isPlain && !path.includes("\0") && workspace.holds(join(workspace.folder, path))) return;
  throw new LongreinError("invalid", "path_outside_workspace", `${path} is not a path that a checkpoint can hold.`);
}

/** Every file and link at or under `path`. */
function* filesAt(root: string, path: string): Generator<string> {
  if (!look(root, path)?.isDirectory()) return yield path;
  for (const name of readdirSync(join(root, path))) yield* filesAt(root, `${path}/${name}`);
}

/** What keeps a file from being written at `path`: a parent that is a link or a file, or a folder's content. */
export function obstacleTo(root: string, path: string, toDelete: ReadonlySet<string>): string | undefined {
  const falseParent = parentsOf(path).find((parent) => look(root, parent)?.isDirectory() === false);
  for (const file of filesAt(root, falseParent ?? path)) if (file !== path && !toDelete.has(file)) return file;
  return undefined;
}

export function requireClearWay(root: string, path: string, toDelete: ReadonlySet<string>): void {
  const obstacle = obstacleTo(root, path, toDelete);
  if (obstacle === undefined) return;
  const message = `${path} cannot be written, because ${obstacle} is in its way. Nothing was changed. Move that, and try again.`;
  throw new LongreinError("conflict", "restore_blocked", message, { details: { paths: [obstacle] } });
}

export function deletionsIn(edits: readonly Edit[]): Set<string> {
  return new Set(edits.flatMap(({ path, after }) => (after === null ? [path] : [])));
}

/** Writes the bytes of these versions into `scratch`, each under its id. */
export async function unpack(store: CheckpointStore, edits: readonly Edit[], scratch: string): Promise<string> {
  const ids = [...new Set(edits.flatMap(({ after }) => (isSaved(after) ? [partsOf(after).id] : [])))];
  const folder = join(scratch, "files");
  mkdirSync(folder);
  if (ids.length === 0) return folder;
  const options = { cwd: folder, env: { GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(scratch, "index") } };
  const input = nulTerminated(ids.map((id) => `100644 ${id}\t${id}`));
  await store.git(["update-index", "-z", "--index-info"], { ...options, input });
  await store.git(["checkout-index", "--all"], options);
  return folder;
}

export interface Putting {
  root: string;
  /** From `unpack`. */
  unpacked: string;
  /** What a file is called while it is being written. */
  draftName: string;
  /** Each path as it was when its bytes were saved. One that has changed since is not overwritten. */
  stamps: ReadonlyMap<string, string>;
}

export async function putFiles(edits: readonly Edit[], putting: Putting): Promise<void> {
  const toWrite = edits.flatMap(({ path, after }) => (isSaved(after) ? [{ path, after }] : []));
  const inUse = new Set(toWrite.flatMap(({ path }) => parentsOf(path)));
  await forEachPausing(deletionsIn(edits), (path) => {
    if (requireUnchanged(putting, path)) unlessMoved(path, () => atEntry(join(putting.root, path), unlinkSync));
    removeEmptyParents(putting.root, path, inUse);
  });
  await forEachPausing(toWrite, ({ path, after }) => unlessMoved(path, () => putFile(path, after, putting)));
}

function unlessMoved(path: string, change: () => void): void {
  try {
    change();
  } catch (error) {
    throw isOffPath(error) ? filesChanged([path]) : error;
  }
}

/** Says whether a file is there. */
function requireUnchanged({ root, stamps }: Putting, path: string): boolean {
  const stats = lookInside(root, path);
  if (!stats || stats.isDirectory()) return false;
  if (stampOf(stats) !== stamps.get(path)) throw filesChanged([path]);
  return true;
}

export function removeEmptyParents(root: string, path: string, inUse: ReadonlySet<string> = new Set()): void {
  for (const parent of parentsOf(path).reverse()) {
    if (inUse.has(parent) || !lookInside(root, parent)?.isDirectory()) return;
    try {
      atEntry(join(root, parent), rmdirSync);
    } catch {
      return; // It holds something else.
    }
  }
}

function removeEmptyFolder(folder: string): void {
  for (const entry of entriesIn(folder)) if (entry.isDirectory()) removeEmptyFolder(join(folder, entry.name));
  atEntry(folder, rmdirSync);
}

/** Replaces by a rename, which neither follows a link nor writes to a file's other hard links. */
function putFile(path: string, version: string, putting: Putting): void {
  const { root, unpacked, draftName } = putting;
  const { mode, id } = partsOf(version);
  const [source, target] = [join(unpacked, id), join(root, path)];
  requireClearWay(root, path, new Set());
  if (look(root, path)?.isDirectory()) removeEmptyFolder(target);
  makeFolders(dirname(target));
  inFolder(dirname(target), (folder) => {
    const draft = join(folder, draftName);
    try {
      if (mode === LINK_MODE) symlinkSync(readFileSync(source), draft);
      else {
        chmodSync(source, 0o600);
        copyToNewFile(source, draft, Number.parseInt(mode, 8) & 0o777);
      }
      requireUnchanged(putting, path);
      renameSync(draft, join(folder, basename(target)));
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  });
}
