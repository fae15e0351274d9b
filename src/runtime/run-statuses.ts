import { isFinished } from "../protocol/endings.js";
import type { Run, RunStatus } from "../protocol/runs.js";
import { describeRun } from "../store/runs.js";
import type { Store } from "../store/store.js";

export interface StatusChange {
  runId: string;
  threadId: string;
  status: RunStatus;
  /** How it ended, unless it has been deleted meanwhile. */
  ended?: Run | undefined;
}

export function watchStatuses(store: Store, listener: (change: StatusChange) => void): () => void {
  return store.signals.subscribe(async (signal, fromElsewhere) => {
    if (signal.kind !== "run" || fromElsewhere) return;
    const { runId, threadId, status } = signal;
    const ended = isFinished(status) ? await describeRun(store.db, runId).catch(() => undefined) : undefined;
    listener({ runId, threadId, status, ended });
  });
}
