import type { Run } from "../../../src/client/index.js";
import { isFinished } from "../../../src/protocol/endings.js";

/** It was stopped with no events but its start, its prompt and its end. */
export function neverBegan({ status, eventCount }: Run): boolean {
  return status === "cancelled" && eventCount <= 3;
}

/** A run that has ended, and is not folded away. */
export function isShownWhole(run: Run): boolean {
  return isFinished(run.status) && !run.rewound && !neverBegan(run);
}
