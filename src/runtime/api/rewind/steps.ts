import { codeOf, LongreinError } from "../../../protocol/errors.js";
import { parseRequest } from "../../../protocol/parse.js";
import { type Rewind, type RewindRequest, rewindRequestSchema } from "../../../protocol/runs.js";
import type { RunRow } from "../../../store/runs.js";
import type { ThreadRow } from "../../../store/threads.js";
import type { OwnEdit } from "../../../workspaces/changes/changes.js";
import { identityOf } from "../../../workspaces/checkpoints/identity.js";
import type { Actor } from "../../actor.js";
import { NOTHING_TO_RESTORE, planRestore, type Restore } from "../../changes/plan-restore.js";
import type { Context } from "../../context.js";
import { checkedFolderOf } from "../../plan/folder.js";
import { runFor } from "../access.js";
import { whileIdle } from "../history.js";

/** Edits, and each folder in which some were made. */
export interface Made {
  edits: readonly OwnEdit[];
  identities: ReadonlySet<string>;
}

const ALONE = "Nothing was changed. Pass force: true to change the conversation alone.";

/** Checks the request, and does `work` while no run of the thread can start. A dry run holds nothing up. */
export async function onIdleThread(
  context: Context,
  actor: Actor,
  [runId, input]: [string, RewindRequest],
  work: (run: RunRow, thread: ThreadRow, request: RewindRequest) => Promise<Rewind>,
): Promise<Rewind> {
  const { run, thread: found } = await runFor(context, actor, "run", runId);
  const request = parseRequest(rewindRequestSchema, input);
  if (request.dryRun) return work(run, found, request);
  return whileIdle(context, run.thread_id, (thread) => work(run, thread, request));
}

/** How what was `made` would be taken back. Where no file can be, that is refused, or with `force` left out. */
export async function restoreOf(
  { settings, checkpoints }: Context,
  thread: ThreadRow,
  request: RewindRequest,
  made: () => Promise<Made>,
): Promise<Restore> {
  const refuse = (code: string, cause: string): Restore => {
    if (request.force) return NOTHING_TO_RESTORE;
    throw new LongreinError("conflict", code, `${cause}, so the files cannot be put back. ${ALONE}`);
  };
  try {
    const { edits, identities } = await made();
    if (edits.length === 0) return NOTHING_TO_RESTORE;
    const folder = checkedFolderOf(settings, thread);
    if ([...identities].some((identity) => identity !== identityOf(folder)))
      return refuse("workspace_replaced", `The folder at ${folder} is another than the one that was changed`);
    await checkpoints.untilWhole(folder);
    return await planRestore(checkpoints, folder, edits, request);
  } catch (error) {
    if (codeOf(error) !== "checkpoint_missing") throw error;
    return refuse("checkpoint_missing", "A checkpoint is missing");
  }
}

export function answerOf(runIds: string[], { edits, conflicts, kept }: Restore): Rewind {
  const files = edits.map(({ path }) => path);
  return { runIds, files, ...(conflicts.length > 0 && { conflicts }), ...(kept.length > 0 && { kept }) };
}
