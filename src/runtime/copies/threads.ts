import type { Isolation } from "../../protocol/branches.js";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import { type ThreadRow, threadsIn, unfinishedRunIn } from "../../store/threads.js";
import { someOf } from "../../workspaces/checkpoints/put.js";
import type { CopyOrder } from "../../workspaces/copies/begin.js";
import { namedAfter } from "../../workspaces/copies/branch-name.js";
import type { Copy } from "../../workspaces/copies/copy.js";
import { isUnsaved, standingOf } from "../../workspaces/copies/work.js";
import type { Context } from "../context.js";
import { hasOwnFolder, inOwnFolder, ownFolderAt } from "../own-folders.js";
import { agentOf } from "../plan/agents.js";
import { checkedFolderOf, copyOf, noBranchWithoutWorkspace } from "../plan/folder.js";
import { needsFilesAtOnce } from "../plan/own-copy.js";
import { visibleRepository } from "../plan/sight.js";
import type { PlannedThread } from "../plan/types.js";
import type { Agent, Settings } from "../settings/types.js";
import { settleApply } from "./apply-record.js";
import { copyAt } from "./host.js";

export type CopyColumns = Pick<ThreadRow, "cwd" | "branch" | "base">;

export interface WantedPlace {
  agent: Agent;
  workspace: string;
  title: string | null;
  isolation?: Isolation;
  base?: string;
  /** For a fork: whose files it starts with, unless it names a base. */
  parent?: ThreadRow;
}

export function copyOrderOf(settings: Settings, agent: Agent, workspace: string, base?: string): CopyOrder {
  const repository = visibleRepository(settings, agent.environment.view, workspace);
  return { workspace, repository, base, ignored: agent.copyIgnored };
}

function makeCopy({ settings, copies }: Context, { agent, workspace, base, parent }: WantedPlace): Promise<Copy> {
  if (parent?.cwd && base === undefined) return copies.fork(copyOf(settings, parent));
  const order = copyOrderOf(settings, agent, checkedFolderOf(settings, { workspace }), base);
  return parent && base === undefined ? copies.fork(order) : copies.begin(order);
}

/** Makes a copy or a folder for a new thread if it is to have one, and has `insert` store the thread. A failure leaves nothing. */
export async function inItsPlace(
  context: Context,
  wanted: WantedPlace,
  insert: (columns: CopyColumns) => Promise<ThreadRow>,
): Promise<ThreadRow> {
  const { copies } = context;
  if (hasOwnFolder(wanted)) {
    if (wanted.isolation === "branch" || wanted.base !== undefined) throw noBranchWithoutWorkspace("invalid");
    return inOwnFolder(context.settings, wanted.parent, (cwd) => insert({ cwd, branch: null, base: null }));
  }
  // A conversation that was kept out of the workspace must not land in it by default.
  if ((wanted.isolation ?? (wanted.parent?.cwd ? "branch" : wanted.agent.isolation)) === "none") {
    if (wanted.base === undefined) return insert({ cwd: null, branch: null, base: null });
    const message = 'Only a thread with its own branch can have a base. Add isolation: "branch", or leave out base.';
    throw new LongreinError("invalid", "base_needs_branch", message);
  }
  const copy = await makeCopy(context, wanted);
  try {
    copy.rename(namedAfter(copy.state.branch, wanted.title ?? ""));
    const { branch, base } = copy.state;
    const thread = await insert({ cwd: copy.cwd, branch, base });
    // A fault here meets whatever next needs the files, which tries again.
    copies.whenReady(copy).catch(() => {});
    return thread;
  } catch (error) {
    await copies.remove(copy);
    throw error;
  }
}

/** A thread like this one that is yet to be made, in a copy that is begun for it, so that its engine can start ahead. */
export async function nextCopyAfter(
  { settings, copies }: Context,
  thread: ThreadRow,
): Promise<PlannedThread | undefined> {
  const { workspace, setup, user_id, tenant, preamble } = thread;
  const [agent, copy] = [agentOf(settings, thread), copyOf(settings, thread)];
  await copies.whenReady(copy, thread.branch ?? undefined);
  if (needsFilesAtOnce(settings, agent, copy)) return undefined;
  const next = await copies.prepareSpare(copyOrderOf(settings, agent, checkedFolderOf(settings, { workspace })));
  return next && { workspace, cwd: next.cwd, agent: agent.name, setup, user_id, tenant, preamble };
}

/** Does `work` on a thread's copy once that is whole, while no other process does. */
export function withCopy<T>(context: Context, thread: ThreadRow, work: (copy: Copy) => Promise<T>): Promise<T> {
  const copy = copyOf(context.settings, thread);
  return context.copies.work(copy, async () => {
    await settleApply(context, copy);
    copy.rename(thread.branch ?? copy.state.branch);
    return work(copy);
  });
}

/** For work that no run may overlap, in any thread of the copy. */
export async function requireCopyIdle({ store }: Context, { cwd }: ThreadRow): Promise<void> {
  const runId = cwd === null ? undefined : await unfinishedRunIn(store.db, cwd);
  if (runId !== undefined)
    throw new LongreinError(
      "conflict",
      "thread_busy",
      `Run ${runId} is at work on this branch. Wait for it, or cancel it.`,
    );
}

/** Throws if deleting the thread would lose work, or if that cannot be told. */
export async function requireSaved(context: Context, thread: ThreadRow): Promise<void> {
  if (thread.cwd === null || hasOwnFolder(thread)) return;
  const [owner, ...others] = await threadsIn(context.store.db, thread.cwd);
  if (owner !== thread.id) return;
  if (others.length > 0) await requireCopyIdle(context, thread);
  const refusal = (cause: string, files: string[]): LongreinError =>
    new LongreinError(
      "conflict",
      "unsaved_work",
      `${cause} Apply it, push it or take its patch; or pass force to lose it.`,
      {
        details: { files },
      },
    );
  const copy = copyAt(context.settings, thread.cwd);
  // No call runs before a copy is whole.
  if (copy?.exists && !copy.state.ready) return;
  const standing = await withCopy(context, thread, standingOf).catch((error: unknown) => {
    throw refusal(`This thread may have work that is nowhere else, and it could not be read: ${messageOf(error)}`, []);
  });
  if (!isUnsaved(standing)) return;
  const { files, applied, pushed } = standing;
  if (files.length > 0 && !applied && !pushed)
    throw refusal(`This thread's work on ${someOf(files)} is neither applied nor pushed.`, files);
  throw refusal(`This thread has work in its git stash or on another branch, in ${thread.cwd}.`, []);
}

/** For a thread that has been deleted. Its copy or folder goes with the last thread that works there. */
export async function removeCopyOf(context: Context, cwd: string | null): Promise<void> {
  const { settings, copies, checkpoints, store } = context;
  if (cwd === null || (await threadsIn(store.db, cwd)).length > 0) return;
  const copy = copyAt(settings, cwd);
  if (copy) await copies.remove(copy);
  await ownFolderAt(settings, cwd)?.remove();
  // Nothing would ever prune them again. Last, since a link in the folder's place could name another's checkpoints.
  await checkpoints.discard(cwd);
}
