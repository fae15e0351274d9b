import { codeOf } from "../../protocol/errors.js";
import { conflictIn } from "./conflict.js";
import type { Copy } from "./copy.js";
import { isFile, readFiles, scanFiles, workTreeAt } from "./scan.js";
import { type CopyStore, MODE, type TreeChange } from "./store.js";
import { appliedTree, inWorkspace, type PresentWork } from "./work.js";

export interface WorkspaceMerge {
  /** What the workspace's files would be, as git stores them. */
  tree: string;
  /** What they were when they were read. */
  ours: string;
  changes: TreeChange[];
}

/** Merges the task's files with the workspace's own as they are on disk, committed or not. It writes none of them. */
export async function mergeIntoWorkspace(copy: Copy, work: PresentWork): Promise<WorkspaceMerge> {
  const { store } = copy;
  const { prefix } = copy.state;
  const { baseTree, tree: theirs } = work;
  const given = (await appliedTree(copy, work)) ?? baseTree;
  const touched = [...(await store.changes(baseTree, theirs)), ...(await store.changes(given, theirs))];
  const leftOut = await copy.source?.leftOut();
  const absent = [...new Set(touched.flatMap(({ path }) => (leftOut?.has(path) ? inWorkspace(prefix, path) : [])))];
  if (absent.length > 0)
    throw conflictIn(
      "apply_conflict",
      absent,
      "would be outside the workspace's sparse checkout",
      "Widen it with `git sparse-checkout add`.",
    );
  const ours = await workspaceTree(copy, baseTree, [...new Set(touched.map(({ path }) => path))]);

  // What is new since the last apply. Then whatever of that apply the workspace has lost since, as to a `git restore`.
  const news = await store.merge(given, ours, theirs);
  const edited = new Set((await store.changes(baseTree, ours)).map(({ path }) => path));
  const conflicts = given === baseTree ? news.conflicts : news.conflicts.filter((path) => edited.has(path));
  if (conflicts.length > 0) {
    const files = conflicts.map((path) => inWorkspace(prefix, path));
    const advice = "Commit or set aside the workspace's edits, bring the branch up to date, and apply again.";
    throw conflictIn("apply_conflict", files, "changed both on this branch and in the workspace", advice);
  }
  const first = await keeping(store, ours, news);
  const tree = given === baseTree ? first : await keeping(store, first, await store.merge(baseTree, first, theirs));
  const changes = await store.changes(ours, tree);
  return { tree, ours, changes: changes.filter((change) => isFile(change) || isFile({ mode: change.oldMode })) };
}

/** A merge's result, with each file that conflicts as it is in `ours`. */
async function keeping(
  store: CopyStore,
  ours: string,
  { tree, conflicts }: { tree: string; conflicts: string[] },
): Promise<string> {
  if (conflicts.length === 0) return tree;
  const changes = await store.changes(tree, ours);
  // Where a file meets a folder, git has moved the file to NAME~SIDE.
  const isInConflict = ({ path }: TreeChange): boolean =>
    conflicts.some(
      (name) => path === name || path.startsWith(`${name}/`) || path.replace(/~(ours|theirs)$/, "") === name,
    );
  return store.withEntries(tree, changes.filter(isInConflict));
}

/** Those files of a merge that the workspace has changed since it was read. */
export async function changedSince(copy: Copy, { ours, changes }: WorkspaceMerge): Promise<string[]> {
  const { tree } = await readWorkspace(
    copy,
    ours,
    changes.map(({ path }) => path),
  );
  return (await copy.store.changes(ours, tree)).map(({ path }) => inWorkspace(copy.state.prefix, path));
}

/** `base`, with the workspace's own version of each of `paths`. */
async function readWorkspace(
  { store, state, host }: Copy,
  base: string,
  paths: readonly string[],
): Promise<{ tree: string; index: string; top: string }> {
  const [top, index] = [state.repository?.top ?? state.workspace, store.scratch()];
  await store.git(["read-tree", base], { index });
  await readFiles(store, workTreeAt(top, host.hidden), index, paths);
  return { tree: await store.id(["write-tree"], { index }), index, top };
}

async function workspaceTree(copy: Copy, base: string, paths: readonly string[]): Promise<string> {
  const { store, host } = copy;
  const { prefix } = copy.state;
  const { tree, index, top } = await readWorkspace(copy, base, paths);
  if ((await store.changes(base, tree)).every(({ mode }) => mode !== MODE.missing)) return tree;
  // A file that has gone may have been renamed, and only the rest of the folder can tell.
  return scanFiles(store, { top, prefix, hidden: host.hidden }, index).catch((error: unknown) => {
    if (["copy_too_large", "file_name_unreadable", "file_unreadable"].includes(codeOf(error) ?? "")) return tree;
    throw error;
  });
}
