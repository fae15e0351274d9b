import { DatabaseSync } from "@photostructure/sqlite";
import { messageOf } from "../protocol/errors.js";

/**
 * Locks `file` and returns the function that unlocks it, or undefined if it is held. The system drops the lock when its
 * holder dies, which a process id cannot promise, as ids are reused. SQLite is the portable way to such a lock.
 */
export function tryLock(file: string): (() => void) | undefined {
  const database = new DatabaseSync(file);
  try {
    database.exec("pragma journal_mode = memory; begin exclusive");
    return () => database.close();
  } catch (error) {
    database.close();
    if (/locked|busy/i.test(messageOf(error))) return undefined;
    throw error;
  }
}
