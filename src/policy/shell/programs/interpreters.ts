import { each, type Program, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { checkCode } from "./embedded-code.js";
import { checkScriptName } from "./risks.js";

export const INTERPRETERS: Programs = {
  ...each("python pypy", interpreter("-c", "-m -W -X")),
  ...each("node nodejs tsx ts-node", interpreter("-e -p --eval --print", "-r --require --import --input-type")),
  ...each("perl ruby", interpreter("-e -E", "-I -M -r")),
  ...each("lua rscript osascript", interpreter("-e", "-l")),
  php: interpreter("-r", "-d -c"),
};

/** `inline` names the options that hold code. */
function interpreter(inline: string, valued: string): Program {
  return (call) => {
    const moduleAt = call.name.startsWith("py") ? call.args.indexOf("-m") : -1;
    if (moduleAt >= 0 && call.args.slice(0, moduleAt).every((arg) => /^-[^c]$/.test(arg))) {
      call.launches(call.args.slice(moduleAt + 1));
      return;
    }
    const options = new Options(call.args, `${inline} ${valued}`, "leading");
    const [script = "-"] = options.operands;
    const code = options.values(inline);
    if (call.args.length === 1 && call.args[0] === "--version") call.onlyReads();
    if (code.length === 0) checkScriptName(call, script);
    if (/^(perl|ruby)/.test(call.name) && options.has("-i"))
      for (const path of options.operands) call.touch("write", path);
    call.mayRead(options.operands);
    checkCode(call, code.length > 0 ? code.join("\n") : options.has("-m") ? "" : call.input(script));
  };
}
