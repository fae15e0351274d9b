import { randomUUID } from "node:crypto";
import type { UnseenChange } from "../../../protocol/changes.js";
import { LongreinError } from "../../../protocol/errors.js";
import type { Rewind, RewindRequest } from "../../../protocol/runs.js";
import { othersWorkSince, saveRewind } from "../../../store/rewinds.js";
import { type RunRow, runsFrom } from "../../../store/runs.js";
import { type ThreadRow, updateThread } from "../../../store/threads.js";
import { isInside } from "../../../util/paths.js";
import type { Actor } from "../../actor.js";
import { changeFiles } from "../../changes/change-files.js";
import { type Restore, rewindConflict } from "../../changes/plan-restore.js";
import { changesOf, requireCheckpoints } from "../../changes/run-changes.js";
import type { Context } from "../../context.js";
import { endProcesses } from "../../end-processes.js";
import { folderOf } from "../../plan/folder.js";
import type { ApiContext } from "../context.js";
import { cutConversation } from "../history.js";
import { answerOf, onIdleThread, restoreOf } from "./steps.js";

async function othersHere({ store }: Context, actor: Actor, thread: ThreadRow, since: string): Promise<string[]> {
  const folder = folderOf(thread);
  const others = await othersWorkSince(store.db, thread.id, since, actor);
  return others.flatMap(({ id, workspace }) =>
    isInside(folder, workspace) || isInside(workspace, folder) ? [id] : [],
  );
}

async function planRewind(
  context: Context,
  actor: Actor,
  thread: ThreadRow,
  runs: readonly RunRow[],
  request: RewindRequest,
): Promise<Restore & { unseen: UnseenChange[] }> {
  let unseen: UnseenChange[] = [];
  const restore = await restoreOf(context, thread, request, async () => {
    requireCheckpoints(runs);
    const changes = await changesOf(context, thread, runs, { late: true });
    unseen = changes.unseen;
    return changes;
  });
  if (restore.conflicts.length === 0 || request.force || request.dryRun) return { ...restore, unseen };
  throw rewindConflict(restore.conflicts, await othersHere(context, actor, thread, runs[0]?.created_at ?? ""));
}

export function rewindRun(
  context: ApiContext,
  actor: Actor,
  runId: string,
  input: RewindRequest = {},
): Promise<Rewind> {
  return onIdleThread(context, actor, [runId, input], async (run, thread, request) => {
    const standing = (await runsFrom(context.store.db, thread.id, 1)).filter(({ rewound }) => !rewound);
    const runs = standing.filter(({ position }) => position >= run.position);
    if (runs[0]?.id !== runId)
      throw new LongreinError("conflict", "already_rewound", `Run ${runId} has already been rewound.`);

    // A refusal ends no process. But what one does until it is ended counts too, so the plan is then made again.
    let plan = await planRewind(context, actor, thread, runs, request);
    if (!request.dryRun) {
      // One that went on running would change the files again, or swap a folder for a link as they are written.
      const mayChange = await endProcesses(context, thread.id, "the thread was rewound");
      if (mayChange) plan = await planRewind(context, actor, thread, runs, request);
    }
    const runIds = runs.map(({ id }) => id);
    const answer = { ...answerOf(runIds, plan), ...(plan.unseen.length > 0 && { unseen: plan.unseen }) };
    if (request.dryRun) return answer;

    const [stepId, followsRunId] = [randomUUID(), standing.at(-runs.length - 1)?.id];
    const order = { id: stepId, threadId: thread.id, folder: folderOf(thread), edits: plan.edits };
    await changeFiles(context, order, async (trx) => {
      const session_id = await cutConversation(trx, thread, runIds);
      await updateThread(trx, thread.id, { session_id, engine_id: null, context: null });
      await saveRewind(trx, run, { runIds, files: answer.files, stepId, sessionId: thread.session_id, followsRunId });
    });
    return answer;
  });
}
