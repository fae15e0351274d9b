import { LongreinError } from "../../protocol/errors.js";
import { someOf } from "../checkpoints/put.js";
import { records } from "../git.js";
import { conflictIn } from "./conflict.js";
import type { Copy } from "./copy.js";
import { shareLargeFiles } from "./objects.js";
import { MODE, type StoreCall } from "./store.js";
import { inWorkspace, type PresentWork, readWork, takeInCommit } from "./work.js";

/** Commits the copy's outstanding work, on its branch in the store and in the task's own git. The caller has the turn. */
export async function commitWork(
  copy: Copy,
  message: string,
  author?: StoreCall["env"],
): Promise<{ commit: string; baseCommit: string; isEmpty: boolean }> {
  const repository = copy.repository();
  const { head } = repository;
  const work = await readWork(copy);
  const commit = await commitOf(copy, work, message, author);
  await copy.store.git(["update-ref", `refs/heads/${copy.state.branch}`, commit]);
  // A commit that the task has made meanwhile must not be dropped, nor one that could not be read.
  if (commit !== head && work.tips[0] === head && repository.head === head) await repository.moveTo(commit);
  return { commit, baseCommit: work.base, isEmpty: work.tree === work.baseTree };
}

/**
 * A commit that has exactly the copy's files, on top of the task's own commits and of whatever was pushed before, so
 * that pushing it never needs force. Only the store gains it. The caller has the turn.
 */
export async function commitOf(
  copy: Copy,
  work: PresentWork,
  message: string,
  author?: StoreCall["env"],
): Promise<string> {
  const { store } = copy;
  const { isRebasing, folder } = copy.repository();
  if (isRebasing) {
    const advice = "The thread's git is in the middle of a rebase. Have the agent finish or abort it first.";
    throw new LongreinError("conflict", "branch_unfinished", advice);
  }
  const parents = work.tips.length > 0 ? [...work.tips] : [work.base];
  if (parents.length === 1) await requireInsideWorkspace(copy, work.base, parents[0] ?? work.base);
  else await requireSettled(copy, work);
  const tree = await withSubmodulesNamed(copy, work.tree, parents);
  const { pushed } = copy.state;
  if (pushed && (await store.mergeBase(pushed.commit, parents)) !== pushed.commit) parents.push(pushed.commit);
  // Its earlier commits may name large files that have changed since.
  await shareLargeFiles(folder, store.folder, { apart: true });
  const [only] = parents.length === 1 ? parents : [];
  return only !== undefined && (await store.treeOf(only)) === tree
    ? only
    : store.commit(tree, parents, message, author);
}

async function requireSettled({ store, state }: Copy, { tree }: PresentWork): Promise<void> {
  const marked = await store.git(["grep", "-l", "-z", "-I", "-E", "^<{7} ours.?$", tree], { alsoSuccess: 1 });
  const files = records(marked).map((name) => inWorkspace(state.prefix, name.slice(tree.length + 1)));
  if (files.length > 0)
    throw conflictIn("branch_unfinished", files, "still has conflict markers", "Have the agent settle them.");
}

/** What lies outside the workspace is in no diff, so nobody has reviewed it. */
async function requireInsideWorkspace({ store, state }: Copy, base: string, head: string): Promise<void> {
  if (state.prefix === "") return;
  const files = (await store.changes(base, head))
    .map(({ path }) => path)
    .filter((path) => !path.startsWith(`${state.prefix}/`));
  if (files.length === 0) return;
  const message = `The thread's commits change ${someOf(files)}, outside its workspace ${state.prefix}. Have the agent take that back.`;
  throw new LongreinError("conflict", "changed_outside_workspace", message, { details: { files } });
}

/** The opposite of `filesOf`. A commit can only name a submodule's commit, so the files there must be that commit's. */
async function withSubmodulesNamed(copy: Copy, files: string, parents: readonly string[]): Promise<string> {
  const { store } = copy;
  const { submodules } = copy.state;
  let tree = files;
  for (const path of submodules.filter((each) => !submodules.some((other) => each.startsWith(`${other}/`)))) {
    const named = await Promise.all(parents.map((parent) => store.entryAt(parent, path)));
    const links = named.flatMap((entry) => (entry?.mode === MODE.submodule ? [entry] : []));
    const present = await store.entryAt(files, path);
    if (links.length === 0 || present?.mode !== MODE.tree) continue;
    let fitting: string | undefined;
    for (const link of links) {
      await takeInCommit(copy, link.id, path);
      const candidate = await store.graft(tree, path, link);
      if ((await store.entryAt(await copy.filesOf(candidate), path))?.id === present.id) fitting ??= candidate;
    }
    if (fitting === undefined) {
      const message = `Files in the submodule ${path} have changed, and a commit of this repository cannot carry them. Apply the work to the workspace, or have the agent commit them there and then commit the submodule's new state.`;
      throw new LongreinError("conflict", "submodule_changed", message, { details: { submodule: path } });
    }
    tree = fitting;
  }
  return tree;
}
