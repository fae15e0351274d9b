import { withinTime } from "../../util/deadline.js";
import { MAX_ANALYSIS_MS, TooComplexError } from "../limits.js";

/**
 * The parser has no limit of its own, and takes half a minute over some lines that are well within ours.
 * `startedAt` is a time from `performance.now()`.
 */
export function beforeDeadline<T>(startedAt: number, work: () => T): T {
  return withinTime(startedAt + MAX_ANALYSIS_MS - performance.now(), work, () => {
    throw tookTooLong();
  });
}

export function tookTooLong(): TooComplexError {
  return new TooComplexError(`The command takes more than ${MAX_ANALYSIS_MS} ms to analyse.`);
}
