import type { EventDraft } from "../../protocol/events.js";
import type { RunResult } from "../../store/records.js";
import { saveResult, updateRun } from "../../store/runs.js";
import { now } from "../../store/schema.js";
import { readSteers } from "../../store/steers.js";
import { updateThread } from "../../store/threads.js";
import { saveCheckpoint, UNSAVED } from "./checkpoint.js";
import type { Ending, Job, Pause } from "./job.js";

function finalEvent({ thread, journal }: Job, ending: Ending): EventDraft {
  if (ending.kind === "cancelled") return { type: "run.cancelled", payload: journal.spent };
  if (ending.kind === "failed")
    return { type: "run.failed", payload: { code: ending.code, message: ending.message, ...journal.spent } };
  const { text, output, context } = ending;
  return { type: "run.completed", payload: { threadId: thread.id, text, output, ...journal.spent, context } };
}

function resultOf({ ledger }: Job, ending: Ending): RunResult {
  const { context } = ending;
  if (ending.kind === "completed") return { text: ending.text, output: ending.output, context };
  const text = [...ledger.latestMessages.values()].filter(Boolean).join("\n\n");
  return {
    text,
    context,
    error: ending.kind === "failed" ? { code: ending.code, message: ending.message } : undefined,
  };
}

/** Someone was told that their message had joined this run, so it must not vanish without a word. */
async function reportUnreadSteers({ context, run, ledger, journal }: Job): Promise<void> {
  await updateRun(context.store.db, run.id, { steerable: 0 });
  for (const { id, text } of await readSteers(context.store.db, run.id, ledger.steerIds.size)) {
    journal.emit({ type: "ui.message.user", payload: { text, steerId: id } });
    journal.notice("The run ended before the agent read that message.");
  }
}

export async function closeOpenCalls({ ledger, calls }: Job, ending: Ending): Promise<void> {
  const reason = `The run ${ending.kind === "cancelled" ? "was cancelled" : "ended"} before this call could start.`;
  // A subagent's calls close before the call that holds them.
  for (const call of ledger.openCalls.reverse()) await calls.abandon(call, reason);
}

/** Closes what is still open, and writes the run's one last event. */
export async function finishRun(job: Job, ending: Ending): Promise<void> {
  const { context, run, thread, journal } = job;
  await closeOpenCalls(job, ending);
  if (ending.kind !== "completed") await reportUnreadSteers(job);
  if (run.checkpoint_before !== null && run.checkpoint_before !== UNSAVED) await saveCheckpoint(job, "after");

  const result: RunResult = JSON.parse(context.redact(JSON.stringify(resultOf(job, ending))));
  journal.emit(finalEvent(job, ending));
  journal.setStatus(ending.kind);
  journal.update({ ended_at: now(), active: 0, steerable: 0 });
  journal.write(async (trx) => {
    await saveResult(trx, run.id, result);
    await updateThread(trx, thread.id, {
      updated_at: now(),
      ...(ending.context && { context: JSON.stringify(ending.context) }),
    });
  });
  await journal.flush();
}

/** Lets go of a run that will go on later, in this process or another. */
export async function pauseRun({ run, journal }: Job, pause: Pause): Promise<void> {
  journal.update({
    active: 0,
    pause_reason: JSON.stringify(pause.reason),
    crashes: run.crashes + (pause.crashed ? 1 : 0),
  });
  // A waiting run is parked by default; after a crash or a restart, some of its calls may first need closing.
  if (journal.ledger.openCalls.some(({ started }) => started)) journal.update({ wake: 1 });
  await journal.flush();
}
