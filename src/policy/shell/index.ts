import { parse } from "unbash";
import { type Action, finding } from "../findings.js";
import { MAX_COMMAND_LENGTH, MAX_NESTING, TooComplexError } from "../limits.js";
import type { Places } from "../places.js";
import { runCommand } from "./command.js";
import { beforeDeadline } from "./deadline.js";
import { Line, type Runner } from "./line.js";
import { initialScope, type Outcome, type Scope } from "./scope.js";
import { isKnown } from "./text.js";
import { walk } from "./walk.js";

const LONG_TEXT = 4096;

const runner: Runner = { node: walk, script: runScript, command: runCommand };

/** The commands and redirections of a shell line, each with what is known about it. */
export function shellActions(text: string, places: Places, sandboxed: boolean): Action[] {
  if (text.length > MAX_COMMAND_LENGTH) {
    throw new TooComplexError(`The command is longer than ${MAX_COMMAND_LENGTH} characters.`);
  }
  const line = new Line(places, sandboxed, runner);
  // Shells drop NUL from a script, so it must not split a word here.
  runScript(line, text.replaceAll("\0", ""), initialScope(places), "");
  if (line.actions.some(({ findings }) => findings.length > 0)) return line.actions;
  return [...line.actions, { findings: [finding("read-only-command", "The command starts no program.")] }];
}

function runScript(line: Line, text: string, scope: Scope, stdin: string): Outcome {
  line.spend(1, text.length);
  refuseRunawayNesting(text);
  if (!isKnown(text)) line.reportUnresolved("The command runs shell text that is not known in advance.");
  const analyse = (): Outcome => line.nested(() => walk(line, parse(text), [scope], stdin));
  // A deadline costs a thread, which short or plain text is not worth.
  if (text.length < LONG_TEXT && text.split("(").length < MAX_NESTING) return analyse();
  return beforeDeadline(line.startedAt, analyse);
}

/**
 * Nested substitutions are what the parser is slow at, so they are counted first, for a refusal at once.
 * The count knows nothing of quoting, hence the wide margin; the exact limit is held during the walk.
 */
function refuseRunawayNesting(text: string): void {
  let depth = 0;
  for (const [token] of text.matchAll(/[$<>]\(|\$\{|[)}]/g)) {
    depth = token.length === 2 ? depth + 1 : Math.max(0, depth - 1);
    if (depth > 2 * MAX_NESTING) throw new TooComplexError(`The command nests more than ${MAX_NESTING} levels deep.`);
  }
}
