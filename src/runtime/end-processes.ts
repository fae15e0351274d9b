import { setTimeout as sleep } from "node:timers/promises";
import { LongreinError } from "../protocol/errors.js";
import { askToEndBox, BOX_RECORD_SECONDS } from "../store/boxes.js";
import type { Context } from "./context.js";
import { isKnownDead } from "./dispatch/thread-hold.js";
import type { Worker } from "./dispatch/worker.js";

const POLL_MS = 50;
/** Long enough for a dead holder's record to lapse. */
const PATIENCE_MS = 2 * BOX_RECORD_SECONDS * 1000;

type Host = Context & { worker: Worker | undefined };

/** The engine goes first, or it would begin a turn to tell of the commands that have ended. */
export async function endProcessesHere({ worker, observers }: Host, threadId: string, cause: string): Promise<void> {
  await worker?.pool.dropThread(threadId);
  await worker?.boxes.release(threadId, cause);
  await observers.end(threadId);
}

/**
 * Ends what an idle thread has left running, in whichever process holds its box. `cause` completes "Processes were
 * lost because". True if its files may have changed until then.
 */
export async function endProcesses(context: Host, threadId: string, cause: string): Promise<boolean> {
  const { store, settings, processId, observers } = context;
  const wasObserved = observers.has(threadId);
  await endProcessesHere(context, threadId, cause);
  const isHeldElsewhere = async (): Promise<boolean> => {
    const holder = await askToEndBox(store.db, threadId, processId, cause);
    return holder !== undefined && !isKnownDead(settings.home, holder);
  };
  if (!(await isHeldElsewhere())) return wasObserved;
  store.signals.publish({ kind: "thread", threadId });
  for (const dueAt = Date.now() + PATIENCE_MS; Date.now() < dueAt; await sleep(POLL_MS))
    if (!(await isHeldElsewhere())) return true;
  const message =
    "The worker that holds this thread's box has not ended its processes. Nothing was changed. Try again, or stop that worker.";
  throw new LongreinError("unavailable", "worker_unreachable", message);
}
