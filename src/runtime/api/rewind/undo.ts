import { LongreinError } from "../../../protocol/errors.js";
import type { Rewind, RewindRequest } from "../../../protocol/runs.js";
import { findStep } from "../../../store/file-steps.js";
import type { RewindRecord } from "../../../store/records.js";
import { removeRewind, rewindsOf } from "../../../store/rewinds.js";
import { runsFrom } from "../../../store/runs.js";
import { type ThreadRow, updateThread } from "../../../store/threads.js";
import { inTurn } from "../../../workspaces/changes/changes.js";
import type { Edit } from "../../../workspaces/checkpoints/versions.js";
import type { Actor } from "../../actor.js";
import { changeFiles } from "../../changes/change-files.js";
import { checkpointLabel } from "../../changes/labels.js";
import { rewindConflict } from "../../changes/plan-restore.js";
import type { Context } from "../../context.js";
import { endProcesses } from "../../end-processes.js";
import { checkedFolderOf, folderOf } from "../../plan/folder.js";
import type { ApiContext } from "../context.js";
import { answerOf, type Made, onIdleThread, restoreOf } from "./steps.js";

/** The rewind that took this run, and then each that took the runs before it, in the order in which they were made. */
async function rewindsToUndo({ store }: Context, threadId: string, runId: string): Promise<RewindRecord[]> {
  const records = await rewindsOf(store.db, threadId);
  const standing = (await runsFrom(store.db, threadId, 1)).findLast(({ rewound }) => !rewound);
  const chain: RewindRecord[] = [];
  let record = records.find(({ runIds }) => runIds.includes(runId));
  if (!record) throw new LongreinError("conflict", "not_rewound", `Run ${runId} has not been rewound.`);
  while (record) {
    chain.push(record);
    const follows: string | undefined = record.followsRunId;
    if (follows === standing?.id) return chain;
    record = records.find(({ runIds }) => runIds.at(-1) === follows);
  }
  const message = "The thread has changed since that rewind. First rewind the runs that came after it.";
  throw new LongreinError("conflict", "thread_moved_on", message);
}

/** The first release kept a checkpoint from before a rewind, and one from after it unless it was cut short. */
async function editsOfReleased(context: Context, thread: ThreadRow, record: RewindRecord): Promise<Edit[]> {
  const { checkpointBefore, checkpointAfter, files, runIds } = record;
  if (checkpointBefore === undefined || files.length === 0) return [];
  const folder = checkedFolderOf(context.settings, thread);
  const after = checkpointAfter ?? (await context.checkpoints.snapshot(folder, checkpointLabel(`${runIds[0]}`, "now")));
  const restored = new Set(files);
  return (await context.checkpoints.editsBetween(folder, checkpointBefore, after)).filter(({ path }) =>
    restored.has(path),
  );
}

async function madeBy(context: Context, thread: ThreadRow, records: readonly RewindRecord[]): Promise<Made> {
  const steps: { edits?: Edit[] }[] = [];
  const identities = new Set<string>();
  for (const record of records) {
    const { step } = (record.stepId && (await findStep(context.store.db, record.stepId))) || {};
    if (step?.edits?.length) identities.add(step.identity);
    steps.push(step ?? { edits: await editsOfReleased(context, thread, record) });
  }
  return { edits: inTurn(steps).edits, identities };
}

/** Brings back a run, with those that were rewound together with it and those that it follows. */
export function undoRewind(
  context: ApiContext,
  actor: Actor,
  runId: string,
  input: RewindRequest = {},
): Promise<Rewind> {
  return onIdleThread(context, actor, [runId, input], async (_run, thread, request) => {
    const records = await rewindsToUndo(context, thread.id, runId);
    const restore = await restoreOf(context, thread, request, () => madeBy(context, thread, records));
    const answer = answerOf(
      records.toReversed().flatMap(({ runIds }) => runIds),
      restore,
    );
    if (request.dryRun) return answer;
    if (restore.conflicts.length > 0 && !request.force) throw rewindConflict(restore.conflicts, []);
    await endProcesses(context, thread.id, "a rewind was undone");
    await changeFiles(context, { threadId: thread.id, folder: folderOf(thread), edits: restore.edits }, async (trx) => {
      await updateThread(trx, thread.id, { session_id: records[0]?.sessionId, engine_id: null });
      for (const record of records) await removeRewind(trx, `${record.runIds[0]}`, record);
    });
    return answer;
  });
}
