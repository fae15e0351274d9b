import { each, type Invocation, type Program, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { checkCode } from "./embedded-code.js";
import { checkRemoteScript, launch } from "./packages.js";
import { checkScriptName } from "./risks.js";
import { runsPackage } from "./runners.js";

const PRELOADS = "-r --require --import --preload --loader";

export const INTERPRETERS: Programs = {
  ...each("python pypy", python),
  ...each("node nodejs tsx ts-node", interpreter("-e -p --eval --print", `${PRELOADS} --input-type`)),
  ...each("perl ruby", interpreter("-e -E", "-I -M -r")),
  ...each("lua rscript osascript julia elixir groovy tclsh jbang", interpreter("-e", "-l")),
  php: interpreter("-r", "-d -c"),
  deno: runtime,
  bun(call) {
    runtime(call);
    runsPackage(call);
  },
};

/** `inline` names the options that hold code. */
function interpreter(inline: string, valued: string): Program {
  return (call) => {
    const options = new Options(call.args, `${inline} ${valued}`, "leading");
    const code = options.values(inline);
    if (call.args.length === 1 && call.args[0] === "--version") call.onlyReads();
    if (/^(perl|ruby)/.test(call.name) && options.has("-i"))
      for (const path of options.operands) call.touch("write", path);
    call.mayRead(options.operands);
    for (const module of options.values(PRELOADS)) checkRemoteScript(call, module);
    if (code.length > 0) checkCode(call, code.join("\n"));
    else checkScript(call, options.operands[0] ?? "-");
  };
}

function checkScript(call: Invocation, script: string): void {
  checkScriptName(call, script);
  checkRemoteScript(call, script);
  // In `php -- --quiet` the option is for the script, which comes from the standard input.
  checkCode(call, call.input(script.startsWith("-") ? "-" : script));
}

function python(call: Invocation): void {
  const moduleOption = /^-[bBdEiIOPqsSuv]*m/;
  const at = call.args.findIndex((arg) => moduleOption.test(arg));
  const own = new Options(call.args.slice(0, Math.max(0, at)), "-c -W -X", "leading");
  if (at < 0 || own.operands.length > 0 || own.has("-c")) {
    interpreter("-c", "-W -X")(call);
    return;
  }
  const [option = "", ...rest] = call.args.slice(at);
  const attached = option.replace(moduleOption, "");
  launch(call, attached ? [attached, ...rest] : rest);
}

/** Deno and Bun, which take a script with or without a verb before it. */
function runtime(call: Invocation): void {
  const valued = `-e --eval --print ${call.name === "bun" ? `-p ${PRELOADS}` : "-c --config --import-map --cert --port"}`;
  const outer = new Options(call.args, valued, "leading");
  const [verb = "", ...afterVerb] = outer.operands;
  const hasVerb = /^(run|serve|eval|x)$/.test(verb);
  const [script = "", ...args] = hasVerb ? new Options(afterVerb, valued, "leading").operands : outer.operands;
  const code = verb === "eval" ? [script] : outer.values("-e -p --eval --print");

  if (code.length > 0) checkCode(call, code.join("\n"));
  else if (call.name === "deno" && (verb === "x" || script.startsWith("npm:")))
    launch(call, [script.replace(/^npm:/, ""), ...args]);
  else if (/^-$|[./]/.test(script)) checkScript(call, script);
  if (code.length === 0) call.mayRead(call.args);
}
