// Flow files as people name them, with no runtime at hand.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Flow } from "../../protocol/flows.js";
import { TOOLS } from "../../runtime/tools/index.js";
import { type ReadFlow, readFlowFile, SHIPPED } from "./catalogue.js";
import { FLOW_KEY } from "./schema.js";

/** Whether a person's word means a flow by its key: it could be one, and no file has that name. */
export function isFlowKey(word: string): boolean {
  return FLOW_KEY.test(word) && !statSync(word, { throwIfNoEntry: false })?.isFile();
}

/** Reads and checks a flow file, or a shipped flow by its key. A fault is thrown as `FILE:LINE: what is wrong`. */
export function loadFlow(fileOrKey: string): Flow {
  return readFlow(fileOrKey).flow;
}

export function readFlow(fileOrKey: string): ReadFlow {
  const shipped = join(SHIPPED, `${fileOrKey}.yaml`);
  return readFlowFile(isFlowKey(fileOrKey) && existsSync(shipped) ? shipped : fileOrKey, TOOLS);
}
