import { LongreinError } from "../protocol/errors.js";
import type { Core } from "../runtime/core.js";
import { abortable } from "../util/abort.js";

/** Under the time that a probe or a scrape usually waits. */
const DATABASE_PATIENCE_MS = 2000;

/** A database that has gone silent gives no error for a long while. */
export function inTime<T>(query: Promise<T>): Promise<T> {
  return abortable(query, AbortSignal.timeout(DATABASE_PATIENCE_MS));
}

/** Anyone may ask, so those who ask together share one query, and a refusal does not say where the database is. */
export function readinessCheck(core: Core): () => Promise<void> {
  let pending: Promise<string | undefined> | undefined;
  return async () => {
    if (core.draining) throw new LongreinError("unavailable", "not_ready", "This process is stopping.");
    pending ??= inTime(core.ping().then(() => core.fullDisk())).finally(() => {
      pending = undefined;
    });
    const fullDisk = await pending.catch((cause: unknown) => {
      throw new LongreinError("unavailable", "not_ready", "The database does not answer.", { cause });
    });
    if (fullDisk) throw new LongreinError("unavailable", "not_ready", fullDisk);
  };
}
