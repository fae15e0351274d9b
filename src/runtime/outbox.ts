import type { IncomingMessage } from "node:http";
import { retryAfterOf } from "../network/retry-after.js";
import type { OutboxTable, Pending } from "../store/outbox.js";
import type { Signal } from "../store/signals.js";
import { Routine } from "../util/routine.js";
import type { Context } from "./context.js";

export const SEND_TIMEOUT_MS = 15_000;
const MAX_IN_FLIGHT = 16;
const POLL_MS = 1000;

/** A receiver answered, but did not take the message. */
export class Declined extends Error {
  constructor(
    readonly status: number,
    readonly retryAfterMs = 0,
  ) {
    super(`it answered ${status}`);
  }
}

/** Throws unless the receiver took the message. The answer's body is not read. */
export function requireTaken(response: IncomingMessage): void {
  const { statusCode = 0 } = response.destroy();
  if (statusCode < 200 || statusCode >= 300) throw new Declined(statusCode, retryAfterOf(response.headers));
}

/** `retrySeconds` has the wait after each failed try. Undefined to give up. By 410 a receiver says that it wants no more. */
export function waitAfter(retrySeconds: readonly number[], attempts: number, error: unknown): number | undefined {
  const seconds = retrySeconds[attempts - 1];
  const { status, retryAfterMs = 0 } = error instanceof Declined ? error : {};
  if (seconds === undefined || status === 410) return undefined;
  const askedMs = Math.min(retryAfterMs, Math.max(...retrySeconds) * 1000);
  // Chance keeps messages that failed together from coming back together.
  return Math.max(seconds * 1000, askedMs) * (1 + Math.random() / 10);
}

/** A table of messages that were committed with their cause, and have yet to be sent. */
export interface Outbox<Message extends Pending> {
  table: OutboxTable<Message>;
  due(limit: number): Promise<Message[]>;
  /** Whether a message may have been added with this signal, and should not wait for the next look. */
  isCause(signal: Signal): boolean;
  /** `message` counts this try. Gives the wait until the next, or nothing when it is done with. If it throws, it is tried again. */
  send(message: Message): Promise<number | undefined>;
}

/** A run has ended or waits, or an approval has been answered. */
export function isRunAtRest(signal: Signal): boolean {
  return signal.kind === "approval" || (signal.kind === "run" && !["queued", "running"].includes(signal.status));
}

/** Sends each message at least once, from whichever process comes first. Returns the function that stops it. */
export function startOutbox<Message extends Pending>(
  { store, onError }: Context,
  outbox: Outbox<Message>,
): () => Promise<void> {
  const inFlight = new Set<Promise<void>>();
  const report = (error: unknown): void => onError(error, {});

  const deliver = async (message: Message): Promise<void> => {
    const waitMs = await outbox.send(message);
    if (waitMs === undefined) await outbox.table.take(store.db, message);
    else await outbox.table.reschedule(store.db, message, message.attempts, waitMs);
  };
  const sendDue = async (): Promise<void> => {
    for (const due of await outbox.due(MAX_IN_FLIGHT - inFlight.size)) {
      const attempts = due.attempts + 1;
      // Counting the try first keeps other processes off it, and brings it back if this one dies.
      if (!(await outbox.table.reschedule(store.db, due, attempts, SEND_TIMEOUT_MS + POLL_MS))) continue;
      const sending: Promise<void> = deliver({ ...due, attempts })
        .catch(report)
        .finally(() => {
          inFlight.delete(sending);
          routine.trigger();
        });
      inFlight.add(sending);
    }
  };
  const routine = new Routine(sendDue, report, POLL_MS);
  const unsubscribe = store.signals.subscribeLater((signal) => outbox.isCause(signal) && routine.trigger());
  return async () => {
    unsubscribe();
    await routine.stop();
    // A short-lived process would otherwise leave with its run's end unsent.
    await sendDue().catch(report);
    await Promise.all(inFlight);
  };
}
