import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../protocol/errors.js";
import { STORAGE_UNREACHABLE } from "./store.js";

const RETRY_MS = 500;

/** Does `work`, again and again while the database server is out of reach, until `signal` aborts. */
export async function whenReachable<T>(signal: AbortSignal, work: (retried: boolean) => Promise<T>): Promise<T> {
  for (let retried = false; ; retried = true) {
    try {
      return await work(retried);
    } catch (error) {
      if (codeOf(error) !== STORAGE_UNREACHABLE) throw error;
      await sleep(RETRY_MS, undefined, { signal });
    }
  }
}
