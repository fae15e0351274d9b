import { basename } from "node:path";
import type { RuleName } from "../../findings.js";
import type { Invocation } from "../invocation.js";
import { NAMING_OPTIONS, RISKS, RISKY_TEXT } from "./risk-table.js";

/** A program's verbs come early. Words past this many are not searched for one. */
export const MAX_VERB_WORDS = 32;
/** Options that take no value in any program that has them. */
const SWITCH = /^--(force\S*|no-\S+|allow-dirty|debug|verbose|recursive|yes)$/;

interface Risk {
  rule: RuleName;
  does: string;
  pattern: RegExp;
  /** The pattern is for the whole text, not for the verbs. */
  anywhere: boolean;
}

const BY_PROGRAM = new Map<string, Risk[]>();

function register(programs: string, risk: Risk): void {
  for (const name of programs.split(" ")) BY_PROGRAM.set(name, [...(BY_PROGRAM.get(name) ?? []), risk]);
}

for (const { rule, does, rows } of RISKS) {
  for (const [programs, verbs] of rows) {
    register(programs, { rule, does, pattern: new RegExp(`^(?:${verbs})(?: |$)`), anywhere: false });
  }
}
for (const [programs, pattern, rule, does] of RISKY_TEXT) register(programs, { rule, does, pattern, anywhere: true });

export function mayTakeValue(arg = ""): boolean {
  return /^-[^=]+$/.test(arg) && !SWITCH.test(arg);
}

/**
 * The arguments without their options. A word after an option may be its value or the verb, as in
 * `kubectl -n prod delete` and `npm -s publish`, so there is one reading for each place where the verb could be.
 */
export function verbReadings(args: readonly string[]): string[] {
  const operands = args.flatMap((word, index) =>
    /^[-+]/.test(word) ? [] : [{ word, mayBeValue: mayTakeValue(args[index - 1]) }],
  );
  const leading = operands.slice(0, MAX_VERB_WORDS);
  const firstCertain = leading.findIndex(({ mayBeValue }) => !mayBeValue);
  const starts = firstCertain < 0 ? leading.length : firstCertain;
  const join = (list: typeof operands): string => list.map(({ word }) => word.slice(0, 256)).join(" ");
  const readings = Array.from({ length: starts + 1 }, (_, start) => join(leading.slice(start)));
  return [...new Set([...readings, join(leading.filter(({ mayBeValue }) => !mayBeValue))])];
}

/** Drops the options that name a folder, a file or a package, so that `make -C deploy test` is read as `make test`. */
function withoutNames(program: string, args: readonly string[]): readonly string[] {
  const naming = NAMING_OPTIONS.get(program);
  return naming ? args.filter((arg, index) => !naming.has(arg) && !naming.has(args[index - 1] ?? "")) : args;
}

/** Whether the command only shows its help, or what it would do. An option before the flag could take it as a value. */
export function isRehearsal(args: readonly string[]): boolean {
  const flags = args.filter((arg) => /dry-?run|^--(help|version|syntax-check)$/.test(arg));
  const [flag = ""] = flags;
  if (flags.length !== 1 || !/^--(dry-?run(=(client|server|true))?|help|version|syntax-check)$/.test(flag))
    return false;
  const before = args.slice(0, args.indexOf(flag));
  if (flag === "--version") return args.length === 1;
  return !before.includes("--") && !mayTakeValue(before.at(-1));
}

export function hasRisks(program: string): boolean {
  return BY_PROGRAM.has(program);
}

/** Reports what leaves the machine or is hard to undo. */
export function checkRisks(call: Invocation): void {
  if (isRehearsal(call.args)) return;
  checkScriptName(call, call.name);
  const risks = BY_PROGRAM.get(call.name);
  if (!risks) return;
  const readings = verbReadings(withoutNames(call.name, call.args));
  const text = `${call.args.join(" ")} ${call.stdin}`;
  for (const { rule, does, pattern, anywhere } of risks) {
    if (anywhere ? pattern.test(text) : readings.some((reading) => pattern.test(reading))) call.report(rule, does);
  }
}

/** What a script does cannot be seen, but one that is named `deploy.sh` says so itself. */
export function checkScriptName(call: Invocation, path: string): void {
  const [, verb] =
    /^(deploy|publish)(?:[-_](?:to[-_])?(?:prod|production|staging|app|site))?(?:\.\w+)?$/.exec(basename(path)) ?? [];
  if (verb === "deploy" || verb === "publish") call.report(verb, `runs a script that, by its name, would ${verb}`);
}
