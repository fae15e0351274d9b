import {
  type AndOr,
  type For,
  type Function as FunctionNode,
  forEachChild,
  type ParsedScript,
  type Pipeline,
  type Select,
  type SyntaxNode,
  type Word,
} from "unbash";
import { finding } from "../findings.js";
import { MAX_NESTING, TooComplexError } from "../limits.js";
import { Expander } from "./expand.js";
import type { Line } from "./line.js";
import { allScopes, type Outcome, type Scope, union, withVariable } from "./scope.js";
import { runSimpleCommand, withRedirections } from "./simple-command.js";
import { isKnown, show, UNKNOWN } from "./text.js";

type Scopes = readonly Scope[];

/** Follows a syntax tree down every branch, whether or not its condition could hold. */
export function walk(line: Line, node: SyntaxNode, scopes: Scopes, stdin: string): Outcome {
  switch (node.type) {
    case "Script":
      reportErrors(line, node);
      return sequence(line, node.commands, scopes, stdin);
    case "CompoundList":
      return line.nested(() => sequence(line, node.commands, scopes, stdin));
    case "Statement": {
      const outcome = walk(line, node.command, scopes, stdin);
      return node.background ? { scopes, output: outcome.output } : outcome;
    }
    case "BraceGroup":
      return walk(line, node.body, scopes, stdin);
    case "Coproc":
      line.reportUnresolved("`coproc` starts a command that goes on in the background.");
      return { scopes, output: walk(line, node.body, scopes, UNKNOWN).output };
    case "Subshell":
      return { scopes, output: walk(line, node.body, scopes, stdin).output };
    case "AndOr":
      return chain(line, node, scopes, stdin);
    case "Pipeline":
      return pipeline(line, node, scopes, stdin);
    case "Command":
      return inEach(scopes, (scope) => runSimpleCommand(line, node, scope, stdin));
    case "Redirected":
      return inEach(scopes, (scope) =>
        withRedirections(line, node.redirects, scope, stdin, (input) => walk(line, node.command, [scope], input)),
      );
    case "For":
    case "Select":
      return inEach(scopes, (scope) => forLoop(line, node, scope, stdin));
    case "While":
    case "ArithmeticFor": {
      // A second round shows what the first one's `cd` or assignment does to the commands before it.
      const first = branches(line, node, scopes, stdin);
      const changed = first.scopes.filter((scope) => !scopes.includes(scope));
      if (changed.length === 0) return first;
      return { scopes: union(first.scopes, branches(line, node, changed, stdin).scopes), output: first.output };
    }
    case "Function":
      return defineFunction(line, node, scopes);
    case "Word":
      return inEach(scopes, (scope) => looseWord(line, node, scope, stdin));
    case "ArithmeticWord":
      // Bash evaluates a variable's text here, and that text can hold a substitution.
      if (!/^\d+$/.test(node.value)) line.reportUnresolved(`The value of ${show(node.value)} is evaluated as code.`);
      return branches(line, node, scopes, stdin);
    case "CommandExpansion":
    case "ArithmeticCommandExpansion":
      line.reportUnresolved(`The output of ${show(node.text)} is evaluated as code.`);
      return line.nested(() => branches(line, node, scopes, stdin));
    default:
      return branches(line, node, scopes, stdin);
  }
}

function reportErrors(line: Line, script: ParsedScript): void {
  const errors = script.errors ?? [];
  if (errors.some(({ message }) => /nesting/i.test(message))) {
    throw new TooComplexError(`The command nests more than ${MAX_NESTING} levels deep.`);
  }
  if (errors[0]) line.reportUnresolved(`The command could not be parsed: ${errors[0].message}.`);
}

function inEach(scopes: Scopes, run: (scope: Scope) => Outcome): Outcome {
  const outcomes = scopes.map(run);
  return {
    scopes: union(...outcomes.map((outcome) => outcome.scopes)),
    ifFailed: union(...outcomes.map((outcome) => outcome.ifFailed ?? [])),
    output: [...new Set(outcomes.map((outcome) => outcome.output))].join("\n"),
  };
}

function sequence(line: Line, nodes: readonly SyntaxNode[], scopes: Scopes, stdin: string): Outcome {
  let last: Outcome = { scopes, output: "" };
  let output = "";
  for (const node of nodes) {
    last = walk(line, node, allScopes(last), stdin);
    output += last.output;
  }
  return { ...last, output };
}

/** Any construct whose parts may each run or be skipped: `if`, `case`, a loop's body, a test. */
function branches(line: Line, node: SyntaxNode, scopes: Scopes, stdin: string): Outcome {
  let possible = scopes;
  let output = "";
  line.spend(1);
  forEachChild(node, (child) => {
    const outcome = walk(line, child, possible, stdin);
    possible = union(possible, allScopes(outcome));
    output += outcome.output;
  });
  return { scopes: possible, output };
}

function chain(line: Line, node: AndOr, scopes: Scopes, stdin: string): Outcome {
  let succeeded = scopes;
  let stopped: Scopes = [];
  let output = "";
  node.commands.forEach((command, index) => {
    const isFallback = node.operators[index - 1] === "||";
    const outcome = walk(line, command, isFallback ? union(stopped, succeeded) : succeeded, stdin);
    stopped = union(stopped, outcome.ifFailed ?? [], index > 0 ? succeeded : []);
    succeeded = isFallback ? union(succeeded, outcome.scopes) : outcome.scopes;
    output += outcome.output;
  });
  return { scopes: succeeded, ifFailed: stopped, output };
}

function pipeline(line: Line, node: Pipeline, scopes: Scopes, stdin: string): Outcome {
  let last: Outcome = { scopes, output: stdin };
  for (const command of node.commands) last = walk(line, command, scopes, last.output);
  // Each stage of a real pipeline is a subshell; `time cd x` and `! cd x` are not.
  return { scopes: node.commands.length > 1 ? scopes : allScopes(last), output: last.output };
}

function forLoop(line: Line, node: For | Select, scope: Scope, stdin: string): Outcome {
  const expander = new Expander(line, scope, stdin);
  const values = node.wordlist?.flatMap((word) => expander.fields(word)) ?? [];
  let scopes = [scope];
  let output = "";
  for (const value of values.length > 0 ? values : [UNKNOWN]) {
    const entering = scopes.map((each) => withVariable(each, node.name.value, value));
    const outcome = walk(line, node.body, entering, stdin);
    scopes = allScopes(outcome);
    output += outcome.output;
  }
  if (/^[A-Z_]{3,}$/.test(node.name.value)) line.reportUnresolved(`The loop sets ${node.name.value}.`);
  return { scopes, output };
}

/** A word outside any command: the subject of a `case`, or an operand of `[[ ]]`. */
function looseWord(line: Line, word: Word, scope: Scope, stdin: string): Outcome {
  const text = new Expander(line, scope, stdin).text(word);
  if (!isKnown(text) || /\$\(|`/.test(text)) line.reportUnresolved(`${show(word.text)} may be evaluated as code.`);
  else if (/^\/|\.\./.test(text)) line.reportUnresolved(`${show(word.text)} may be a path outside the workspace.`);
  return { scopes: [scope], output: "" };
}

function defineFunction(line: Line, node: FunctionNode, scopes: Scopes): Outcome {
  const name = node.name.value;
  line.functions.set(name, node.body);
  line.reportUnresolved(`The command defines the function ${show(name)}.`);
  if (forksItself(name, node.body, false)) {
    line.actions.push({ findings: [finding("fork-bomb", `${show(name)} starts copies of itself without end.`)] });
  }
  // The body is judged even if this line never calls it.
  line.expanding.add(name);
  const withoutArguments = scopes.map((scope) => withVariable(scope, "@", UNKNOWN));
  walk(line, node.body, withoutArguments, UNKNOWN);
  line.expanding.delete(name);
  return { scopes, output: "" };
}

/** Whether a function calls itself in the background, or twice in one pipeline. */
function forksItself(name: string, node: SyntaxNode, inBackground: boolean): boolean {
  const isCall = (each: SyntaxNode): boolean => each.type === "Command" && each.name?.value === name;
  if (node.type === "Command") return inBackground && isCall(node);
  if (node.type === "Pipeline" && node.commands.filter(isCall).length > 1) return true;
  let found = false;
  forEachChild(node, (child) => {
    found ||= forksItself(name, child, inBackground || (node.type === "Statement" && node.background === true));
  });
  return found;
}
