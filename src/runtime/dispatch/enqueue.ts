import { LongreinError } from "../../protocol/errors.js";
import type { Image, Run } from "../../protocol/runs.js";
import type { StoredRequest } from "../../store/records.js";
import { findRun, insertRun, readRequest, runsFrom, unfinishedRuns } from "../../store/runs.js";
import type { Db } from "../../store/schema.js";
import { startersOf } from "../../store/steers.js";
import { type ThreadRow, titleColumns, touchThread, updateThread } from "../../store/threads.js";
import { namedAfter } from "../../workspaces/copies/branch-name.js";
import type { Context } from "../context.js";
import { Recap } from "../run/recap.js";
import { isHeld } from "./thread-hold.js";

const TITLE_LENGTH = 80;

export function titleFrom(prompt: string): string {
  const characters = [
    ...prompt
      .slice(0, 1000)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
  ];
  return characters.length > TITLE_LENGTH ? `${characters.slice(0, TITLE_LENGTH - 1).join("")}…` : characters.join("");
}

/** Locks the thread until the transaction ends. It refuses one that is being rewound. */
export async function lockThread(trx: Db, threadId: string, home: string): Promise<ThreadRow> {
  const thread = await touchThread(trx, threadId);
  if (!thread) throw new LongreinError("not_found", "thread_not_found", `There is no thread ${threadId}.`);
  if (!isHeld(home, thread)) return thread;
  throw new LongreinError(
    "conflict",
    "thread_busy",
    "The thread is being rewound, merged or deleted. Try again in a moment.",
  );
}

/** Puts a run at the end of a locked thread's queue. */
export async function appendRun(
  trx: Db,
  thread: ThreadRow,
  run: { id?: string; request: StoredRequest; images?: Image[]; started_by: string; owner: string | null },
): Promise<Run> {
  const position = thread.run_count + 1;
  const title = thread.title === null ? titleFrom(run.request.prompt) : undefined;
  const names = title !== undefined && {
    ...titleColumns(title, thread.workspace),
    branch: thread.branch && namedAfter(thread.branch, title),
  };
  await updateThread(trx, thread.id, { run_count: position, ...names });
  return insertRun(trx, {
    images: undefined,
    ...run,
    thread_id: thread.id,
    position,
    held_back: thread.tenant ? 1 : 0,
  });
}

export function announceQueued({ store, dispatcher }: Context, { runId, threadId }: Run): void {
  store.signals.publish({ kind: "run", runId, threadId, status: "queued" });
  dispatcher.wake(threadId);
}

/** Gives a turn that the engine began by itself a run, under the last run's limits. A run that is queued takes it instead. */
export async function enqueueUnpromptedRun(
  context: Context,
  threadId: string,
  summary: string,
  promptId: string | undefined,
): Promise<void> {
  const run = await context.store.transaction(async (trx) => {
    const thread = await lockThread(trx, threadId, context.settings.home);
    const [last] = await runsFrom(trx, threadId, thread.run_count);
    // The run that has just let go of the engine may not have written its end yet.
    if (!last || (await unfinishedRuns(trx, threadId)).some(({ status }) => status === "queued")) return undefined;
    const { outputSchema, imageCount, needs, mode, ...limits } = (await readRequest(trx, last.id)).request;
    const request = {
      ...limits,
      mode: mode && (await Recap.read(trx, last.id, last.next_seq)).plan?.accepted ? undefined : mode,
      prompt: summary || "A background command ended.",
      needs: { ...needs, alsoStartedBy: await startersOf(trx, last), work: { kind: "reaction" } as const },
    };
    // Like every run, it has its prompt's id, which is how a rewind finds it in the transcript.
    const id = promptId !== undefined && !(await findRun(trx, promptId)) ? promptId : undefined;
    return appendRun(trx, thread, { id, request, started_by: last.started_by, owner: context.processId });
  });
  if (run) announceQueued(context, run);
}
