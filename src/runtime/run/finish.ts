import { holdsMessage } from "../../engine/transcript.js";
import type { EventDraft } from "../../protocol/events.js";
import type { RunResult } from "../../store/records.js";
import { saveResult, updateRun } from "../../store/runs.js";
import { now } from "../../store/schema.js";
import { readSteers, type Steer } from "../../store/steers.js";
import { findThread, touchThread, updateThread } from "../../store/threads.js";
import { Transcripts, transcriptKey } from "../../store/transcripts.js";
import { deleteUnredacted } from "../../store/unredacted-calls.js";
import { shorten } from "../../util/text.js";
import { appendRun } from "../dispatch/enqueue.js";
import { redacted, withoutSecrets } from "../redact.js";
import { waitKindOf } from "../waits/kinds.js";
import type { Ending, Job, Pause } from "./job.js";
import { announceSteer } from "./steers.js";

const QUOTED_LENGTH = 200;

function finalEvent({ thread, journal }: Job, ending: Ending): EventDraft {
  if (ending.kind === "cancelled") return { type: "run.cancelled", payload: journal.spent };
  if (ending.kind === "failed")
    return { type: "run.failed", payload: { code: ending.code, message: ending.message, ...journal.spent } };
  const { text, output, context } = ending;
  return { type: "run.completed", payload: { threadId: thread.id, text, output, ...journal.spent, context } };
}

function resultOf({ recap }: Job, ending: Ending): RunResult {
  const { context } = ending;
  const { plan } = recap;
  if (ending.kind === "completed") return { text: ending.text, output: ending.output, plan, context };
  const text = [...recap.latestMessages.values()].filter(Boolean).join("\n\n");
  return {
    text,
    plan,
    context,
    error: ending.kind === "failed" ? { code: ending.code, message: ending.message } : undefined,
  };
}

/** Someone was told that their message had joined this run, so it must not vanish without a word. */
async function reportUnreadSteers({ context, run, brief, recap, journal }: Job): Promise<Steer[]> {
  await updateRun(context.store.db, run.id, { steerable: 0 });
  const steers = await readSteers(context.store.db, run.id, 0);
  if (steers.length === 0) return [];
  await journal.flush();
  const sessionId = (await findThread(context.store.db, run.thread_id))?.session_id;
  const entries = sessionId
    ? await new Transcripts(context.store.db).load(transcriptKey(run.thread_id, sessionId))
    : [];
  const unread = steers.filter(({ id }) => !holdsMessage(entries ?? [], id));
  for (const steer of unread.filter(({ kept }) => !kept)) {
    if (!recap.steerIds.has(steer.id)) announceSteer({ run, journal, brief }, steer);
    journal.notice(`The run ended before the agent read this message: ${shorten(steer.text, QUOTED_LENGTH)}`);
  }
  return unread;
}

/** In the transaction that ends the run, so that the thread is never idle in between. */
function queueKept({ run, journal }: Job, unread: readonly Steer[]): void {
  for (const { id, text, images, by = run.started_by, kept } of unread) {
    if (!kept) continue;
    const request = { ...kept, prompt: text, imageCount: images?.length };
    journal.write(async (trx) => {
      const thread = await touchThread(trx, run.thread_id);
      if (thread) await appendRun(trx, thread, { id, request, images, started_by: by, owner: run.owner });
    });
    journal.announce({ kind: "run", runId: id, threadId: run.thread_id, status: "queued" });
  }
}

export async function closeOpenCalls({ recap, calls }: Job, ending: Ending): Promise<void> {
  const reason = `The run ${ending.kind === "cancelled" ? "was cancelled" : "ended"} before this call could start.`;
  // A subagent's calls close before the call that holds them.
  for (const call of recap.openCalls.reverse()) await calls.abandon(call, reason);
}

/** Closes what is still open, and writes the run's one last event. */
export async function finishRun(job: Job, ending: Ending): Promise<void> {
  const { context, run, thread, journal, files } = job;
  await closeOpenCalls(job, ending);
  const unread = ending.kind === "completed" ? [] : await reportUnreadSteers(job);
  await files.leave({ isOver: true });

  const result = redacted(context, withoutSecrets(journal.secrets, resultOf(job, ending)));
  journal.emit(finalEvent(job, ending));
  journal.setStatus(ending.kind);
  journal.update({ ended_at: now(), active: 0, steerable: 0 });
  journal.write(async (trx) => {
    await saveResult(trx, run.id, result);
    if (job.recap.calls.size > 0) await deleteUnredacted(trx, run.id);
    await updateThread(trx, thread.id, {
      updated_at: now(),
      ...(ending.context && { context: JSON.stringify(ending.context) }),
    });
  });
  queueKept(job, unread);
  await journal.flush();
}

/** Lets go of a run that will go on later, in this process or another. */
export async function pauseRun(job: Job, pause: Pause): Promise<void> {
  const { run, journal, recap } = job;
  const cutShort = recap.openCalls.some(({ started, toolName }) => started || !waitKindOf(toolName).outlivesEngine);
  await job.files.leave({ isOver: false });
  journal.update({
    active: 0,
    pause_reason: JSON.stringify(pause.reason),
    resume_at: recap.outage?.retryAt ?? null,
    crashes: run.crashes + (pause.crashed ? 1 : 0),
  });
  // A waiting run is parked by default; after a crash or a restart, some of its calls may first need closing.
  if (cutShort && !pause.parked) journal.update({ wake: 1 });
  await journal.flush();
}
