import { createContext, Script } from "node:vm";
import { codeOf } from "../../protocol/errors.js";
import { MAX_ANALYSIS_MS, TooComplexError } from "../limits.js";

let runner: { script: Script; context: { work?: () => void } } | undefined;

/**
 * Stops synchronous work at a deadline, which only `vm` can do. The parser has no limit of its own, and takes half a
 * minute over some lines that are well within ours. `startedAt` is a time from `performance.now()`.
 */
export function beforeDeadline<T>(startedAt: number, work: () => T): T {
  runner ??= { script: new Script("work()"), context: createContext({}) };
  const timeout = Math.max(1, Math.ceil(startedAt + MAX_ANALYSIS_MS - performance.now()));
  runner.context.work = work;
  try {
    return runner.script.runInContext(runner.context, { timeout });
  } catch (error) {
    if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw tookTooLong();
  } finally {
    runner.context.work = undefined;
  }
}

export function tookTooLong(): TooComplexError {
  return new TooComplexError(`The command takes more than ${MAX_ANALYSIS_MS} ms to analyse.`);
}
