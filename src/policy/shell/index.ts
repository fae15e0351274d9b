import { type Action, finding, quote } from "../findings.js";
import type { Places } from "../places.js";

/** Until shell lines are analysed, each one counts as unresolved. */
export function shellActions(line: string, _places: Places, _sandboxed: boolean): Action[] {
  return [{ findings: [finding("unresolved-command", `${quote(line)} was not analysed.`)] }];
}
