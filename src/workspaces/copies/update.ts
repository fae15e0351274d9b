import { join } from "node:path";
import type { BranchUpdate, BranchUpdateRequest } from "../../protocol/branches.js";
import { LongreinError } from "../../protocol/errors.js";
import { parentsOf } from "../checkpoints/store.js";
import { commitFolder, originOf } from "./begin.js";
import { BRANCH_FOLDER } from "./branch-name.js";
import { commitOf } from "./commit.js";
import { conflictIn } from "./conflict.js";
import type { Copy } from "./copy.js";
import { takeObjects } from "./fill.js";
import { lookAt, workTreeAt } from "./scan.js";
import type { Base } from "./source.js";
import type { StoreCall } from "./store.js";
import { MODE, type TreeChange } from "./store.js";
import { inWorkspace, readWork } from "./work.js";

/** Where the base is now, with its objects in the store. */
async function latestBase(copy: Copy, wanted: string | undefined): Promise<Base> {
  const { workspace, repository, base, baseCommit, submodules } = copy.state;
  const origin = await originOf({ workspace, repository: repository ?? undefined, base: wanted ?? base ?? undefined });
  if (!repository) return { commit: await commitFolder(copy, [baseCommit]), name: null };
  if (!origin) throw new LongreinError("invalid", "unknown_base", `${workspace} is in no commit now. Name a base.`);
  await origin.source.requireFilesOf(origin.base.commit);
  const others = submodules.flatMap((path) => copy.host.repositoryAt(join(repository.top, path)) ?? []);
  for (const { common } of [repository, ...others]) await takeObjects(copy, common);
  return origin.base;
}

/**
 * Merges the base's new commits into the branch, after committing its outstanding work. A conflict changes nothing. If
 * it is cut short, doing it again finishes it. `beforeWriting` is called once nothing stands in the way.
 */
export async function updateCopy(
  copy: Copy,
  { base: wanted, keepConflicts = false }: BranchUpdateRequest,
  { message, author, beforeWriting }: { message: string; author?: StoreCall["env"]; beforeWriting(): Promise<void> },
): Promise<BranchUpdate> {
  const { store, top } = copy;
  const { prefix, branch } = copy.state;
  const { commit: baseCommit, name } = await latestBase(copy, wanted);
  const work = await readWork(copy);
  const base = wanted === undefined ? copy.state.base : name;
  const label = base ?? "the workspace";
  const shared = await store.mergeBase(baseCommit, work.tips.length > 0 ? work.tips : [work.base]);
  if (shared === undefined)
    throw new LongreinError(
      "invalid",
      "unknown_base",
      `${label} shares no history with ${branch}. Choose another base.`,
    );
  if (shared === baseCommit) {
    copy.remember({ base, baseCommit });
    return { baseCommit, files: [], conflicts: [] };
  }

  const head = await commitOf(copy, work, message, author);
  const merge = await store.merge(await store.treeOf(shared), await store.treeOf(head), await store.treeOf(baseCommit));
  const conflicts = merge.conflicts.map((path) => inWorkspace(prefix, path));
  if (conflicts.length > 0 && !keepConflicts) {
    const advice = "Pass keepConflicts to have them marked in the thread's files, and ask the agent to settle them.";
    throw conflictIn("update_conflict", conflicts, `changed both on this branch and in ${label}`, advice);
  }
  const files = await copy.filesOf(merge.tree);
  const changes = await store.changes(work.tree, files);
  refuseLosses(copy, changes);
  const parents = [head, baseCommit];
  const merged =
    head === shared ? baseCommit : await store.commit(merge.tree, parents, `Merge ${label} into ${branch}`, author);

  await beforeWriting();
  // Git refuses if a file has changed since it was read. What lies outside the workspace was not read, and is replaced.
  await store.git(["read-tree", prefix ? "--reset" : "-m", "-u", files], { workTree: workTreeAt(top) });
  const repository = copy.repository();
  if (conflicts.length > 0) await repository.moveTo(head, { tree: merge.tree, merging: baseCommit });
  else await repository.moveTo(merged);
  await moveSubmodules(copy, head, merge.tree);
  await followBase(copy, base, baseCommit);
  copy.remember({ base, baseCommit });
  const inside = changes.filter(({ path }) => prefix === "" || path.startsWith(`${prefix}/`));
  return { baseCommit, files: inside.map(({ path }) => inWorkspace(prefix, path)), conflicts };
}

/** Git would write over an ignored file, of which there is no other copy. */
function refuseLosses({ top, state }: Copy, changes: readonly TreeChange[]): void {
  const stale = changes.find(({ mode, path }) => mode === MODE.submodule && state.submodules.includes(path));
  if (stale) {
    const message = `The workspace lacks the commit that the base now names for the submodule ${stale.path}. Run \`git submodule update\` there first.`;
    throw new LongreinError("conflict", "submodule_missing", message);
  }
  const known = new Set(
    changes.filter(({ oldMode }) => oldMode !== MODE.missing).flatMap(({ path }) => [path, ...parentsOf(path)]),
  );
  const isInTheWay = (path: string): boolean =>
    (!known.has(path) && lookAt(top, path) !== undefined) ||
    parentsOf(path).some((parent) => !known.has(parent) && lookAt(top, parent)?.isDirectory() === false);
  const files = changes.filter(({ oldMode, path }) => oldMode === MODE.missing && isInTheWay(path));
  if (files.length === 0) return;
  const paths = files.map(({ path }) => inWorkspace(state.prefix, path));
  throw conflictIn("update_conflict", paths, "would replace what this thread ignores", "Have the agent move it away.");
}

/** Their files have moved already. This moves each one's own HEAD to the commit that is now named for it. */
async function moveSubmodules(copy: Copy, from: string, to: string): Promise<void> {
  const { store } = copy;
  const named = new Map([["", { from, to }]]);
  for (const path of copy.state.submodules) {
    const [parent = "", commits] = [...named].findLast(([each]) => each === "" || path.startsWith(`${each}/`)) ?? [];
    if (!commits) continue;
    const [old, now] = await Promise.all(
      [commits.from, commits.to].map((tree) => store.entryAt(tree, inWorkspace(parent, path))),
    );
    if (now?.mode !== MODE.submodule || old?.mode !== MODE.submodule) continue;
    named.set(path, { from: old.id, to: now.id });
    if (old.id !== now.id) await copy.repository(path).moveTo(now.id);
  }
}

/** So that the task's own `git diff main` goes on meaning what it did. */
async function followBase(copy: Copy, base: string | null, commit: string): Promise<void> {
  const ref = base === null ? undefined : await copy.source?.refOf(base);
  const repository = copy.repository();
  if (ref !== undefined && ref !== BRANCH_FOLDER && ref !== repository.headRef) repository.setRef(ref, commit);
}
