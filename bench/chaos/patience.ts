import { setTimeout as sleep } from "node:timers/promises";

// These tell "never" from "late on a loaded machine". Nothing waits them out unless it is about to report a fault.

/** For what should follow at once, such as the end of a dead process's children. */
export const SOON_MS = 30_000;
/** For what takes restarts and new engines, such as a run's next event. */
export const STALL_MS = 180_000;

const POLL_MS = { first: 10, longest: 250 };

/** Looks again and again until `isRight`, for `ms` at most. Returns the last that it saw, right or not. */
export async function settled<T>(look: () => T | Promise<T>, isRight: (seen: T) => boolean, ms = SOON_MS): Promise<T> {
  const dueAt = Date.now() + ms;
  for (let pause = POLL_MS.first; ; pause = Math.min(pause * 1.5, POLL_MS.longest)) {
    const isLate = Date.now() >= dueAt;
    const seen = await look();
    if (isRight(seen) || isLate) return seen;
    await sleep(pause);
  }
}
