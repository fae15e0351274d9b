import { createContext, Script } from "node:vm";
import { codeOf } from "../protocol/errors.js";

/** For matching a pattern that a user wrote. Ordinary ones take microseconds, and some would take years. */
export const MAX_MATCH_MS = 1000;

let runner: { script: Script; context: { work?: () => void } } | undefined;

/** Stops synchronous work after `ms`, which only `vm` can do, and then gives what `ifLate` does. It costs a thread. */
export function withinTime<T>(ms: number, work: () => T, ifLate: () => T): T {
  runner ??= { script: new Script("work()"), context: createContext({}) };
  runner.context.work = work;
  try {
    return runner.script.runInContext(runner.context, { timeout: Math.max(1, Math.ceil(ms)) });
  } catch (error) {
    if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    return ifLate();
  } finally {
    runner.context.work = undefined;
  }
}
