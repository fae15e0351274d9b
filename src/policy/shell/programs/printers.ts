import { basename, dirname } from "node:path";
import { hasGlob } from "../../wildcard.js";
import { assign } from "../environment.js";
import { each, type Invocation, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { lookUp } from "../parameters.js";
import { decodeEscapes, isKnown, UNKNOWN } from "../text.js";
import { judgeReader, type Reader } from "./readers.js";

/** Programs whose output can be worked out, so that it can be followed into a shell, a variable or a file. */
export const PRINTERS: Programs = {
  ...each("true false : exit return break continue shift", (call) => justPrints(call, "")),
  ...each("which type", (call) =>
    justPrints(call, new Options(call.args).operands.map((name) => `/usr/bin/${name}\n`).join("")),
  ),
  ...each("test [", test),
  printenv: (call) => call.prints(call.args.map((name) => `${lookUp(call.scope, name) ?? UNKNOWN}\n`).join("")),
  pwd: (call) => justPrints(call, `${call.scope.cwd}\n`),
  basename: (call) => justPrints(call, `${call.args.length === 1 ? basename(call.args.join("")) : UNKNOWN}\n`),
  dirname: (call) =>
    justPrints(
      call,
      `${call.args.length === 1 && isKnown(call.args.join("")) ? dirname(call.args.join("")) : UNKNOWN}\n`,
    ),
  mktemp(call) {
    if (new Options(call.args).operands.length === 0) call.prints(`/tmp/tmp.${UNKNOWN}\n`);
  },
  realpath(call) {
    const { operands } = judgeReader(call, { use: "list" });
    call.prints(operands.map((path) => `${call.locate(path)}\n`).join(""));
  },
  echo(call) {
    const start = call.args.findIndex((arg) => !/^-[neE]+$/.test(arg));
    const flags = call.args.slice(0, Math.max(0, start)).join("");
    const text = start < 0 ? "" : call.args.slice(start).join(" ");
    justPrints(call, (flags.includes("e") ? decodeEscapes(text) : text) + (flags.includes("n") ? "" : "\n"));
  },
  printf,
  cat: (call) => converts(call, {}, (text, options) => (options.given.length === 0 ? text : undefined)),
  rev: (call) => converts(call, {}, (text) => text.replace(/.+/g, (row) => [...row].reverse().join(""))),
  base64: (call) =>
    converts(call, { valued: "-w --wrap", writes: "-o" }, (text, options) =>
      options.has("-d -D --decode") && isKnown(text) ? Buffer.from(text, "base64").toString() : undefined,
    ),
  xxd: (call) =>
    converts(call, { valued: "-l -s -c -g", secondIsOutput: true }, (text, options) =>
      options.has("-r") && isKnown(text) ? Buffer.from(text.replace(/\s/g, ""), "hex").toString() : undefined,
    ),
};

function justPrints(call: Invocation, output: string): void {
  // A glob lists a folder, whichever program it is given to.
  for (const arg of call.args) if (/^(\/|\.\.)\S*$/.test(arg) && hasGlob(arg)) call.touch("list", arg);
  call.nature = "read-only";
  call.prints(output);
}

/** A reader whose output follows from its input. `convert` gives undefined where it cannot tell. */
function converts(
  call: Invocation,
  spec: Reader,
  convert: (text: string, options: Options) => string | undefined,
): void {
  const options = judgeReader(call, spec);
  const inputs = (options.operands.length > 0 ? options.operands : ["-"]).map((path) => call.input(path));
  for (const input of inputs) call.line.spend(0, input.length);
  call.prints(convert(inputs.join(""), options) ?? call.outcome.output);
}

function test(call: Invocation): void {
  // -v evaluates an array subscript, which can hold a substitution.
  if (!call.args.includes("-v")) call.onlyReads();
  call.args.forEach((arg, index) => {
    if (/^-[a-hkprsuwxLS]$/.test(arg) && arg !== "-a") call.touch("list", call.args[index + 1] ?? "");
  });
  call.prints("");
}

function printf(call: Invocation): void {
  const options = new Options(call.args, "-v", "leading");
  const [format = "", ...values] = options.operands;
  const pending = values.toReversed();
  let output = "";
  let before: number;
  do {
    before = pending.length;
    call.line.spend(0, format.length);
    output += decodeEscapes(format).replace(/%[-+ #\d.]{0,12}([a-zA-Z%])/g, (_, letter: string) => {
      if (letter === "%") return "%";
      return letter === "b" ? decodeEscapes(pending.pop() ?? "") : (pending.pop() ?? "");
    });
  } while (pending.length > 0 && pending.length < before);

  const variable = options.value("-v");
  if (variable !== undefined)
    call.outcome = { scopes: [assign(call.line, call.scope, variable, output, "local")], output: "" };
  else if (isKnown(format.slice(0, 1))) justPrints(call, output);
  else call.prints(output);
}
