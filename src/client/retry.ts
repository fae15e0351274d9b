import { LongreinError } from "../protocol/errors.js";

const FIRST_DELAY_MS = 200;
const MAX_DELAY_MS = 5000;
const MAX_REQUEST_ATTEMPTS = 6;

/** Whether the same request may well succeed later. */
export function isPassing(error: unknown): boolean {
  return error instanceof LongreinError && (error.status >= 500 || error.kind === "rate_limited");
}

/** Waits longer after each failure, with jitter so that clients do not all return at once. An abort ends it early. */
export function backOff(failures: number, signal?: AbortSignal): Promise<void> {
  const delay = Math.min(FIRST_DELAY_MS * 2 ** failures, MAX_DELAY_MS) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, signal?.aborted ? 0 : delay);
    signal?.addEventListener("abort", finish);
  });
}

/** Tries again for a few seconds while the server is away. Only for requests that are safe to repeat. */
export async function withRetries<T>(request: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await request();
    } catch (error) {
      const isAway = error instanceof LongreinError && error.kind === "unavailable";
      if (!isAway || attempt === MAX_REQUEST_ATTEMPTS) throw error;
      await backOff(attempt - 1, signal);
    }
  }
}

/** For an answer that must not be lost: it is offered until the server is back, or `signal` aborts. */
export async function untilServed(request: () => Promise<unknown>, signal: AbortSignal): Promise<void> {
  for (let failures = 0; !signal.aborted; await backOff(failures++, signal)) {
    try {
      return void (await request());
    } catch (error) {
      if (!isPassing(error)) throw error;
    }
  }
}
