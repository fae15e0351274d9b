import { isFinished } from "../protocol/endings.js";
import type { Run, RunStatus } from "../protocol/runs.js";
import { describeRun } from "../store/runs.js";
import type { Store } from "../store/store.js";
import type { Log } from "./log.js";

export interface RunChange {
  runId: string;
  threadId: string;
  status: RunStatus;
  /** How it ended, unless it has been deleted meanwhile. */
  ended?: Run | undefined;
}

/** Tells of the changes that this process makes, so that across all processes each is told once. */
export function watchRunChanges(store: Store, listener: (change: RunChange) => void): () => void {
  return store.signals.subscribe(async (signal, fromElsewhere) => {
    if (signal.kind !== "run" || fromElsewhere) return;
    const { runId, threadId, status } = signal;
    const ended = isFinished(status) ? await describeRun(store.db, runId).catch(() => undefined) : undefined;
    listener({ runId, threadId, status, ended });
  });
}

/** Prompts, answers and tool input stay out of the log: they are the users' own, and may hold their secrets. */
export function logRuns(store: Store, log: Log): void {
  watchRunChanges(store, ({ runId, threadId, status, ended }) => {
    const facts = { startedBy: ended?.startedBy, costUsd: ended?.costUsd, code: ended?.error?.code };
    log[status === "failed" ? "warn" : "info"]({ runId, threadId, ...facts }, `run ${status}`);
  });
}
