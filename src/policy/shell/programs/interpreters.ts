import { each, type Invocation, type Program, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { DOWNLOADED, decodeEscapes } from "../text.js";
import { checkScriptName } from "./risks.js";

const STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;
const LONG_STRING = String.raw`"""[^]*?"""|'''[^]*?'''|\x60[^\x60]*\x60`;
const STARTS_COMMAND = String.raw`system|popen|Popen|exec|execSync|spawn|spawnSync|execFileSync|shell_exec|passthru|getoutput|os\.execute|subprocess\.\w+`;
const DELETES_TREE = "rmtree|rmSync|rm_rf|rm_r|remove_tree";
const ARGUMENTS = String.raw`(?:(?:${STRING})[\s,[\]]*)+`;

/** A call with literal arguments. Comments and strings match too, so that a call that they only mention is passed over. */
const LITERAL_CALL = new RegExp(
  String.raw`\b(?:(${STARTS_COMMAND})|(${DELETES_TREE}))[ (][ [(]{0,4}(${ARGUMENTS})|#.*|${LONG_STRING}|${STRING}`,
  "g",
);
const FETCHES = /\b(urlopen|requests\.get|fetch\(\s*["']http|file_get_contents\(\s*["']http|URI\.open|LWP::Simple)/;
const RUNS_FETCHED = /\b(exec|eval)\s*\([^;\n]{0,80}\b(urlopen|requests\.get|fetch|file_get_contents|URI\.open)\s*\(/;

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
      call.starts(call.args.slice(moduleAt + 1));
      return;
    }
    const options = new Options(call.args, `${inline} ${valued}`, "leading");
    const [script = "-"] = options.operands;
    const code = options.values(inline);
    if (call.args.length === 1 && /^(--version|-V)$/.test(call.args[0] ?? "")) return;
    if (code.length === 0) checkScriptName(call, script);
    if (/^(perl|ruby)/.test(call.name) && options.has("-i"))
      for (const path of options.operands) call.touch("write", path);
    call.mayRead(options.operands);
    checkCode(call, code.length > 0 ? code.join("\n") : options.has("-m") ? "" : call.input(script));
  };
}

/** Another language cannot be followed, but a literal command or path in a well-known call can be. */
export function checkCode(call: Invocation, code: string): void {
  call.line.spend(0, code.length);
  const runsInput = call.stdin.includes(DOWNLOADED) && /\b(exec|eval)\b[^;\n]{0,40}stdin/i.test(code);
  if (code.trimStart().startsWith(DOWNLOADED) || runsInput || (RUNS_FETCHED.test(code) && !code.includes("\n"))) {
    call.report("download-and-run", "runs what it has just downloaded");
  }
  const { outcome } = call;
  for (const [, starts, deletes, list] of code.matchAll(LITERAL_CALL)) {
    const literals = [...(list ?? "").matchAll(new RegExp(STRING, "g"))].map(([text]) =>
      decodeEscapes(text.slice(1, -1)),
    );
    const [first] = literals;
    if (first === undefined) continue;
    if (deletes) call.touch("delete-tree", first);
    else if (starts && literals.length > 1) call.starts(literals);
    else call.startsScript(first);
  }
  call.outcome = FETCHES.test(code) ? { ...outcome, output: DOWNLOADED } : outcome;
}
