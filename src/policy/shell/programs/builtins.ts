import { resolve } from "node:path";
import { asAssignment, assign } from "../environment.js";
import { each, type Invocation, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { lookUp } from "../parameters.js";
import { type Scope, withArguments, withVariable } from "../scope.js";
import { derivedFrom, isKnown, UNKNOWN } from "../text.js";

/** The shell's own commands that change its state. */
export const BUILTINS: Programs = {
  ...each("cd pushd popd chdir", changeFolder),
  ...each("export declare typeset local readonly", declare),
  ...each("read mapfile readarray", read),
  unset(call) {
    const names = new Options(call.args).operands;
    const emptied = (scope: Scope, name: string): Scope => assign(call.line, scope, name, "", "local");
    if (names.every(isName)) leaves(call, [names.reduce(emptied, call.scope)]);
  },
  set(call) {
    const { operands } = new Options(call.args, "-o", "leading");
    // With no arguments it prints the environment, and -a and -k export variables.
    if (call.args.length === 0 || call.args.some((arg) => /^-\w*[ak]|^(allexport|keyword)$/.test(arg))) return;
    leaves(call, [
      operands.length > 0 && !operands[0]?.startsWith("+") ? withArguments(call.scope, operands) : call.scope,
    ]);
  },
  alias(call) {
    for (const { name, value } of call.args.flatMap((arg) => asAssignment(arg) ?? []))
      call.line.aliases.set(name, value);
  },
  trap(call) {
    call.startsScript(new Options(call.args).operands[0] ?? "");
  },
  eval(call) {
    call.nature = "wrapper";
    call.outcome = call.startsScript(call.args.slice(call.args[0] === "--" ? 1 : 0).join(" "));
  },
};

function isName(text: string): boolean {
  return /^\w+$/.test(text);
}

function leaves(call: Invocation, scopes: Scope[]): void {
  call.nature = "read-only";
  call.outcome = { scopes, output: "" };
}

function changeFolder(call: Invocation): void {
  const { scope, line } = call;
  const [given] = new Options(call.args).operands;
  const goesBack = given === "-" || call.name === "popd" || (call.name === "pushd" && given === undefined);
  const folder = (goesBack ? lookUp(scope, "OLDPWD") : (given ?? lookUp(scope, "HOME"))) ?? UNKNOWN;
  call.touch("list", folder);
  // The shell drops `..` by the path as written; the kernel, which `cd -P` asks, follows links first.
  const asWritten = isKnown(scope.cwd + folder) ? resolve(scope.cwd, folder) : folder;
  const destinations = new Set([call.locate(asWritten), call.locate(folder)]);
  const left = withVariable(scope, "OLDPWD", scope.cwd);
  const scopes = [...destinations].map((cwd) => ({ ...left, cwd }));
  leaves(call, scopes);
  // After a failed `cd x; …` the rest runs where it was, which is harmless only in a sandboxed workspace.
  if (!line.sandboxed || !line.places.isOpenTo("write", scope.cwd)) call.outcome.ifFailed = [scope];
}

function declare(call: Invocation): void {
  const options = new Options(call.args);
  const reach = call.name === "export" || options.has("-x") ? "exported" : "local";
  let scope = call.scope;
  for (const operand of options.operands) {
    const { name, value } = asAssignment(operand) ?? { name: operand, value: lookUp(scope, operand) ?? UNKNOWN };
    scope = assign(call.line, scope, name, value, reach);
  }
  leaves(call, [scope]);
  // With no assignment it prints the environment; -i and -n make the shell evaluate a value.
  if (options.operands.length === 0 || !options.operands.every(asAssignment) || options.has("-i -n -p"))
    call.nature = "opaque";
}

function read(call: Invocation): void {
  const options = new Options(call.args, call.name === "read" ? "-d -i -n -N -p -t -u" : "-d -n -O -s -u -C -c");
  const names = options.operands.length > 0 ? options.operands : ["REPLY"];
  const isPlain = call.name === "read" && isKnown(call.stdin);
  const rows = isPlain ? [...new Set(call.stdin.trim().split("\n"))] : [derivedFrom(call.stdin)];
  const scopes = rows.map((row) => {
    const fields = row.trim().split(/\s+/);
    // The last name takes the rest of the row.
    const valueAt = (index: number): string =>
      isPlain ? fields.slice(index, index === names.length - 1 ? undefined : index + 1).join(" ") : row;
    return names.reduce((scope, name, index) => assign(call.line, scope, name, valueAt(index), "local"), call.scope);
  });
  call.outcome = { scopes, output: "" };
}
