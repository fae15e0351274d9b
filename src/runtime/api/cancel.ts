import { codeOf } from "../../protocol/errors.js";
import { findRun, updateRun } from "../../store/runs.js";
import type { Context } from "../context.js";
import { claimJob } from "../run/job.js";
import { RUN_TAKEN_OVER } from "../run/journal.js";

/** Tells the process that is working on the run to stop. A run that nobody is working on is ended here and now. */
export async function cancelRun(context: Context, runId: string): Promise<void> {
  const { store, dispatcher } = context;
  await store.transaction((trx) => updateRun(trx, runId, { cancel_requested: 1, wake: 1, steerable: 0 }), {
    durable: true,
  });
  const run = await findRun(store.db, runId);
  if (!run || run.ended_at !== null) return;
  store.signals.publish({ kind: "control", runId });
  try {
    const job = run.active ? undefined : (await claimJob(context, run))?.job;
    if (job) await (await import("../run/execute.js")).endRun(job, { kind: "cancelled" });
  } catch (error) {
    if (codeOf(error) !== RUN_TAKEN_OVER) throw error;
  }
  dispatcher.wake(run.thread_id);
}

/** Resolves when the run has ended, or when one of `signals` aborts. */
export async function untilEnded(context: Context, runId: string, signals: readonly AbortSignal[]): Promise<void> {
  const run = await findRun(context.store.db, runId);
  for await (const _ of context.hub.watch(runId, (run?.next_seq ?? 0) - 1, signals));
}
