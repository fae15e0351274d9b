import { lstatSync, type Stats } from "node:fs";
import { mkdir } from "node:fs/promises";
import { relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import { Boundary } from "../../util/paths.js";
import { CHECKPOINT_LIMITS } from "../checkpoints/snapshot.js";
import { parentsOf } from "../checkpoints/store.js";
import type { GitReach } from "../confined-git.js";
import { nulTerminated, records } from "../git.js";
import { isMountPoint } from "../sandbox-litter.js";
import { type CopyStore, MODE } from "./store.js";

const MAX_NESTED_REPOSITORY_DEPTH = 32;
const FILES_BETWEEN_PAUSES = 500;

export interface Folder {
  /** The top of a checkout. */
  top: string;
  /** Only what lies below this is looked at. */
  prefix: string;
  hidden: readonly string[];
}

/** `top` is a real path, and stays as it is: a link that has taken its place must not be followed. */
export function workTreeAt(top: string, hidden: readonly string[] = []): GitReach["workTree"] {
  return { folder: top, hidden: new Boundary(top, hidden).hidden };
}

/** What is at a path, if the way there leads through real folders only. */
export function lookAt(top: string, path: string): Stats | undefined {
  const look = (at: string): Stats | undefined => lstatSync(`${top}/${at}`, { throwIfNoEntry: false });
  return parentsOf(path).every((parent) => look(parent)?.isDirectory()) ? look(path) : undefined;
}

/**
 * Brings `index` into line with a folder's files, and returns its tree. Ignored files stay out unless `also` names them.
 * A repository inside counts as plain files. `git add` and `git status` will not do: they start git in such a repository,
 * which then runs what its settings name.
 */
export async function scanFiles(
  store: CopyStore,
  { top, prefix, hidden }: Folder,
  index: string,
  also: readonly string[] = [],
): Promise<string> {
  const workTree = workTreeAt(top, hidden);
  const git = async (...args: string[]): Promise<string[]> =>
    records(await store.git([...args, "--", prefix || "."], { workTree, index }));
  const secret = workTree.hidden.map((folder) => `${relative(top, folder)}/`);
  const isShown = (path: string): boolean => !secret.some((folder) => path.startsWith(folder));
  for (let depth = 0; depth <= MAX_NESTED_REPOSITORY_DEPTH; depth++) {
    const [changed, untracked] = await Promise.all([
      git("diff-files", "--name-only", "-z", "--ignore-submodules=all"),
      git("ls-files", "-z", "--others", "--exclude-standard"),
    ]);
    const replaced = changed.filter((path) => lookAt(top, path)?.isDirectory()).map((path) => `${path}/`);
    const unentered = [...untracked.filter((path) => path.endsWith("/")), ...replaced].filter(isShown);
    if (unentered.length === 0) {
      await readFiles(store, workTree, index, [...changed, ...untracked, ...also].filter(isShown));
      return store.id(["write-tree"], { index });
    }
    // Git enters a repository only if the index has a file in it. This one is not on disk, so it goes again.
    const id = await store.id(["hash-object", "-w", "--stdin"]);
    await store.setEntries(
      index,
      unentered.map((folder) => ({ mode: "100644", id, path: `${folder}.longrein-placeholder` })),
    );
  }
  throw tooLarge(top, `repositories nested more than ${MAX_NESTED_REPOSITORY_DEPTH} deep`);
}

/** Makes the index say what is at each of these paths now. What is no file or link there is taken out. */
export async function readFiles(
  store: CopyStore,
  workTree: GitReach["workTree"],
  index: string,
  paths: readonly string[],
): Promise<void> {
  const top = workTree.folder;
  const { maxFiles, maxNewBytes } = CHECKPOINT_LIMITS;
  if (paths.length > maxFiles) throw tooLarge(top, `more than ${maxFiles} new files`);
  const present: string[] = [];
  const gone: string[] = [];
  let bytes = 0;
  for (const [count, path] of paths.entries()) {
    if (count % FILES_BETWEEN_PAUSES === 0) await setImmediate();
    const stats = lookAt(top, path);
    if (!stats && path.includes("\uFFFD")) {
      throw new LongreinError("conflict", "file_name_unreadable", `The name of ${path} is not UTF-8. Rename the file.`);
    }
    const isKept = stats && (stats.isSymbolicLink() || (stats.isFile() && !isMountPoint(path, stats)));
    (isKept ? present : gone).push(path);
    if (isKept) bytes += stats.size;
  }
  if (bytes > maxNewBytes) throw tooLarge(top, `more than ${maxNewBytes / 1024 ** 3} GiB of new files`);
  const update = async (list: string[], ...options: string[]): Promise<void> => {
    if (list.length === 0) return;
    await store.git(["update-index", ...options, "-z", "--stdin"], { workTree, index, input: nulTerminated(list) });
  };
  await update(gone, "--force-remove");
  await update(present, "--add", "--remove", "--replace").catch(explainUnreadable);
}

function explainUnreadable(cause: unknown): never {
  const path = /open\("(.*?)"\): Permission denied/.exec(messageOf(cause))?.[1];
  if (path === undefined) throw cause;
  const message = `Longrein may not read ${path}. Change its permissions, or name it in a .gitignore.`;
  throw new LongreinError("conflict", "file_unreadable", message, { cause });
}

/** Writes the files of `tree` that `paths` name in a scratch folder, as a checkout would: with their line endings, and whole if in LFS. */
export async function writeFiles(store: CopyStore, tree: string, paths: readonly string[]): Promise<string> {
  const [index, into] = [store.scratch(), store.scratch()];
  await mkdir(into);
  await store.git(["read-tree", tree], { index });
  await store.git(["checkout-index", "-f", "-z", "--stdin"], { files: into, index, input: nulTerminated(paths) });
  return into;
}

export function isFile({ mode }: { mode: string }): boolean {
  return mode !== MODE.missing && mode !== MODE.submodule;
}

function tooLarge(folder: string, what: string): LongreinError {
  const message = `${folder} has ${what}. Name what is no part of the project in a .gitignore.`;
  return new LongreinError("too_large", "copy_too_large", message);
}
