import { each, type Invocation, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { withVariable } from "../scope.js";
import { DOWNLOADED, UNKNOWN } from "../text.js";
import { checkScriptName } from "./risks.js";

export const SHELLS: Programs = {
  ...each("sh bash dash ash rbash", (call) => shell(call, true)),
  // These are read as Bash too, which finds dangers but cannot show that there are none.
  ...each("zsh ksh mksh csh tcsh fish yash nu xonsh pwsh powershell", (call) => shell(call, false)),
  ...each("source .", (call) => {
    const [path = "", ...args] = new Options(call.args, "", "leading").operands;
    call.touch("read", path);
    call.outcome = call.startsScript(call.input(path), args);
  }),
  ...each("at batch", (call) => {
    call.report("system-change", "schedules a command to run later");
    call.startsScript(call.stdin);
  }),
};

function shell(call: Invocation, speaksBash: boolean): void {
  // `+x` is an option like `-x`, and is read as one here.
  const args = call.args.map((arg) => (/^\+[a-zA-Z]+$/.test(arg) ? `-${arg.slice(1)}` : arg));
  const options = new Options(args, "-o -O --rcfile --init-file", "leading");
  const [first, ...rest] = options.operands;

  if (options.has("-c --command")) {
    const [zero = call.name, ...positional] = rest;
    const text = options.value("--command") ?? first ?? "";
    call.startsScript(text, positional, withVariable(call.scope, "0", zero));
    if (speaksBash && options.given.every(({ name }) => /^-[ceuxo]$/.test(name))) call.nature = "wrapper";
  } else if (options.has("--version --help") || (options.has("-n") && !call.args.includes("+n"))) {
    call.mayRead(options.operands);
  } else if (first === undefined || first === "-" || options.has("-s")) {
    checkPiped(call, call.stdin);
    call.startsScript(call.stdin || UNKNOWN, options.operands);
  } else {
    checkScriptName(call, first);
    if (/^\/dev\/(stdin|fd\/)/.test(first)) checkPiped(call, call.input(first));
    call.mayRead(options.operands);
    call.startsScript(call.input(first), rest);
  }
}

/** A script that only passes through a pipe is in no file, so nobody could read afterwards what was run. */
function checkPiped(call: Invocation, script: string): void {
  if (script.split("\n").some((row) => row.trimStart().startsWith(UNKNOWN))) {
    call.report("hidden-script", "is fed commands that cannot be worked out in advance");
  }
}

/** Judges a file that is started by its path, as far as this line has shown what is in it. */
export function runFile(call: Invocation, path: string, args: readonly string[]): void {
  call.touch("list", path);
  const content = call.contentOf(path);
  if (content.startsWith(DOWNLOADED)) call.report("download-and-run", "runs what it has just downloaded");
  else if (content !== UNKNOWN && !/^#!(?!.*sh\b)/.test(content)) call.startsScript(content, args);
}
