import { FileAccess } from "./file-access.js";
import type { Line } from "./line.js";
import { type Outcome, type Scope, withArguments } from "./scope.js";
import { derivedFrom, isKnown, show } from "./text.js";

/** The rules for one program: they say what a call of it does, by calling the invocation's methods. */
export type Program = (call: Invocation) => void;
export type Programs = Record<string, Program>;

/** Gives several programs, named with spaces between them, the same rules. */
export function each(names: string, program: Program): Programs {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, program]));
}

/** One program with its arguments. Until its rules say otherwise, it may do anything and print anything. */
export class Invocation extends FileAccess {
  /** `wrapper`: it only starts another command, which is judged in its place. */
  nature: "opaque" | "read-only" | "wrapper" = "opaque";
  outcome: Outcome;

  constructor(
    override readonly line: Line,
    readonly name: string,
    readonly args: readonly string[],
    readonly scope: Scope,
    readonly stdin: string,
  ) {
    super(line, scope.cwd, show([name, ...args].join(" ")));
    this.outcome = { scopes: [scope], output: derivedFrom(stdin) };
  }

  prints(output: string): void {
    this.outcome = { ...this.outcome, output };
  }

  /** An argument that is not known could be any option, so it takes the promise back. */
  onlyReads(): void {
    if (this.args.every(isKnown)) this.nature = "read-only";
    else this.unresolved();
  }

  /** What a file argument holds, where `-` is the standard input. */
  input(path: string): string {
    return /^(-|\/dev\/stdin|\/dev\/fd\/0|\/proc\/self\/fd\/0)$/.test(path) ? this.stdin : this.contentOf(path);
  }

  /** Counts anything that looks like a path as read, for a program whose arguments we cannot tell apart. */
  mayRead(args: readonly string[]): void {
    for (const [index, arg] of args.entries()) {
      if (arg.includes("://") && !arg.startsWith("file://")) continue;
      // `--config=PATH`, `@PATH`, `-fPATH`, `HEAD:PATH`, `PATH:/mount`
      const pieces = arg.length > 1024 ? [] : arg.replace(/^-[a-zA-Z](?=[/.])|^file:\/\//, "").split(/[=:@]/);
      if (/^--?(exclude|ignore)/.test(arg) || /^--(exclude|ignore)(-pattern)?$/.test(args[index - 1] ?? "")) continue;
      for (const piece of pieces) if (/^(\/|[^\s-]\S*$)/.test(piece)) this.touch("read", piece);
    }
  }

  /** Judges a command that this one starts, and takes its output. */
  starts(argv: readonly string[], scope = this.scope, stdin = this.stdin): Outcome {
    const outcome = this.line.nested(() => this.line.run.command(this.line, argv, scope, stdin));
    this.prints(outcome.output);
    return outcome;
  }

  /** Like `starts`, for `npx vitest` and its kind: a rule that allows the whole needs no second one for `vitest`. */
  launches(argv: readonly string[]): void {
    const index = this.line.actions.length;
    this.starts(argv);
    const inner = this.line.actions[index];
    if (inner) inner.findings = inner.findings.filter(({ kind }) => !kind.startsWith("shell-"));
  }

  /** Judges shell text that this command runs, and takes its output. */
  startsScript(text: string, args?: readonly string[], scope = this.scope): Outcome {
    const inner = args ? withArguments(scope, args) : scope;
    // A script that came from the standard input has used it up.
    const outcome = this.line.run.script(this.line, text, inner, text === this.stdin ? "" : this.stdin);
    this.prints(outcome.output);
    return outcome;
  }

  /** The scope of a command that starts in another folder. */
  scopeIn(folder: string | undefined): Scope {
    return folder === undefined ? this.scope : { ...this.scope, cwd: this.locate(folder) };
  }
}
