import { each, type Invocation, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { checkCode } from "./embedded-code.js";
import { judgeReader } from "./readers.js";

/** Readers that take a script, which can also write files and run commands. */
export const STREAM_EDITORS: Programs = { ...each("sed gsed", sed), ...each("awk gawk mawk nawk", awk) };

const SED_SUBSTITUTION = /s([/|#,:@!])(?:\\.|(?!\1)[^\\\n])*\1(?:\\.|(?!\1)[^\\\n])*\1[gpiI\d]*/;
const SED_ADDRESS = /\/(?:\\.|[^/\\\n])*\/I?/;
/** One piece of a sed script that can only select, change and print lines. */
const HARMLESS_SED = new RegExp(
  `${SED_SUBSTITUTION.source}|${SED_ADDRESS.source}|[\\s\\d,$;{}!+~=pPdDqQnNhHgGxl]`,
  "gy",
);
const AWK_REACHES_OUT = /system|getline|ENVIRON|ARGV|@|(?<!\|)\|(?!\|)/;

function sed(call: Invocation): void {
  // BSD's `-i ''` gives the suffix as a word of its own.
  const args = call.args
    .filter((arg, index) => arg !== "" || call.args[index - 1] !== "-i")
    .map((arg) => arg.replace(/^-i\W.*/s, "-i"));
  const spec = { valued: "-e -l --expression", files: "-f --file", patternUnless: "-e -f --expression --file" };
  const all = new Options(args, `${spec.valued} ${spec.files}`);
  const script = all.has(spec.patternUnless) ? all.values("-e --expression").join("\n") : (all.operands[0] ?? "");
  const { operands } = judgeReader(call, { ...spec, unsafe: spec.files }, args);
  if (all.has("-i -I --in-place")) for (const path of operands) call.touch("write", path);
  // A delimiter inside brackets does not end a pattern, so where one might be, the pieces cannot be trusted.
  const isAmbiguous = /\[[^\][]{0,200}[/|#,:@!]/.test(script) && /[wWerR]/.test(script);
  if (isAmbiguous || script.replace(HARMLESS_SED, "") !== "") call.nature = "opaque";
  const [, command] = /^\d*e\s+(.+)/.exec(script) ?? [];
  if (command) call.startsScript(command);
}

function awk(call: Invocation): void {
  const valued = "-F -v --field-separator --assign";
  const all = new Options(call.args, `${valued} -f -i`);
  const [script = ""] = all.has("-f") ? [] : all.operands;
  const { operands } = judgeReader(call, { valued: `${valued} -i`, files: "-f", patternUnless: "-f" });
  if (all.value("-i") === "inplace") for (const path of operands) call.touch("write", path);
  const printsAt = script.indexOf("print");
  const mayRedirect = printsAt >= 0 && script.includes(">", printsAt);
  if (AWK_REACHES_OUT.test(script) || mayRedirect || all.given.some(({ name }) => !valued.split(" ").includes(name))) {
    call.nature = "opaque";
    checkCode(call, script);
  }
}
