import { LongreinError } from "../protocol/errors.js";
import { ping } from "../store/statistics.js";
import type { Store } from "../store/store.js";

/** Under the time that a probe or a scrape usually waits. */
export const DATABASE_PATIENCE_MS = 2000;

/** A database that has gone silent gives no error for a long while. */
export function inTime<T>(query: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("The database did not answer in time.")), DATABASE_PATIENCE_MS);
    query.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Anyone may ask, so those who ask together share one query, and a refusal does not say where the database is. */
export function readinessCheck(store: Store): () => Promise<void> {
  let pending: Promise<void> | undefined;
  return async () => {
    pending ??= inTime(ping(store.db)).finally(() => {
      pending = undefined;
    });
    await pending.catch((cause: unknown) => {
      throw new LongreinError("unavailable", "not_ready", "The database does not answer.", { cause });
    });
  };
}
