import type { z } from "zod";
import type { Branches } from "../../protocol/api.js";
import {
  applyRequestSchema,
  type BranchStatus,
  type BranchUpdate,
  type BranchUpdateRequest,
  branchUpdateRequestSchema,
  undoApplyRequestSchema,
} from "../../protocol/branches.js";
import { parseRequest } from "../../protocol/parse.js";
import { setBase, type ThreadRow, threadsIn } from "../../store/threads.js";
import type { Copy } from "../../workspaces/copies/copy.js";
import { updateCopy } from "../../workspaces/copies/update.js";
import { isUnsaved, standingOf } from "../../workspaces/copies/work.js";
import type { Actor } from "../actor.js";
import { applyWork, undoLastApply } from "../copies/apply.js";
import { commitMessageOf } from "../copies/push.js";
import { requireCopyIdle, withCopy } from "../copies/threads.js";
import { endProcesses } from "../end-processes.js";
import { authorOfThread } from "../people/authors.js";
import { copyOf, requireWorkspaceInPlace } from "../plan/folder.js";
import { threadFor } from "./access.js";
import type { ApiContext } from "./context.js";
import { whileIdle } from "./history.js";

async function commitsBehind({ source, state }: Copy, merged: string): Promise<number> {
  const latest = await source?.find(state.base ?? "HEAD");
  return source && latest ? source.countBetween(merged, latest.commit) : 0;
}

async function branchStatus(context: ApiContext, actor: Actor, threadId: string): Promise<BranchStatus> {
  const thread = await threadFor(context, actor, "read", threadId);
  return withCopy(context, thread, async (copy) => {
    const standing = await standingOf(copy);
    const { baseCommit, files, applied, pushed } = standing;
    const { branch, base, repository, applies = [] } = copy.state;
    return {
      branch,
      base,
      baseCommit,
      repository: repository !== null,
      changedFiles: files.length,
      behind: await commitsBehind(copy, baseCommit),
      applied,
      pushed,
      unsaved: isUnsaved(standing),
      canUndoApply: applies.length > 0,
    };
  });
}

async function updateBranch(
  context: ApiContext,
  thread: ThreadRow,
  copy: Copy,
  request: BranchUpdateRequest,
): Promise<BranchUpdate> {
  const { settings, store } = context;
  requireWorkspaceInPlace(settings, copy);
  // A process that was left running could swap a folder for a link while the files are written.
  const beforeWriting = async (): Promise<void> => {
    for (const id of await threadsIn(store.db, copy.cwd))
      await endProcesses(context, id, "its branch was brought up to date");
  };
  const author = await authorOfThread(store.db, thread);
  const update = await updateCopy(copy, request, { message: commitMessageOf(thread), author, beforeWriting });
  await setBase(store.db, copy.cwd, copy.state.base);
  return update;
}

export function branchesApi(context: ApiContext, actor: Actor): Branches {
  /** Checks the request, and does `work` while no run is at work on the branch. */
  async function atRest<Request, Answer>(
    threadId: string,
    [schema, input]: [z.ZodType<Request>, unknown],
    work: (copy: Copy, request: Request, thread: ThreadRow) => Promise<Answer>,
  ): Promise<Answer> {
    copyOf(context.settings, await threadFor(context, actor, "run", threadId));
    const request = parseRequest(schema, input);
    return whileIdle(context, threadId, (thread) =>
      withCopy(context, thread, async (copy) => {
        await requireCopyIdle(context, thread);
        return work(copy, request, thread);
      }),
    );
  }

  return {
    branch: (threadId) => branchStatus(context, actor, threadId),
    apply: (threadId) => atRest(threadId, [applyRequestSchema, {}], (copy) => applyWork(context, actor, copy)),
    undoApply: (threadId, input = {}) =>
      atRest(threadId, [undoApplyRequestSchema, input], (copy, { force = false }) =>
        undoLastApply(context, actor, copy, force),
      ),
    updateBranch: (threadId, input = {}) =>
      atRest(threadId, [branchUpdateRequestSchema, input], (copy, request, thread) =>
        updateBranch(context, thread, copy, request),
      ),
  };
}
