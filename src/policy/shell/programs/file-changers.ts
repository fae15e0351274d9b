import { basename, dirname, resolve } from "node:path";
import type { Use } from "../file-access.js";
import { each, type Invocation, type Program, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { derivedFrom, UNKNOWN } from "../text.js";
import { checkMode } from "./system.js";

const RECURSIVE = "-r -R --recursive";

export const FILE_CHANGERS: Programs = {
  ...each("rm grm srm", remove),
  ...each("rimraf trash trash-put del-cli", changes("delete-tree")),
  ...each("rmdir unlink", changes("delete")),
  shred: changes("delete", "-n -s --iterations --size"),
  truncate: changes("delete", "-s -r --size --reference"),
  touch: changes("write", "-d -r -t --date --reference"),
  ...each("mkdir mkfifo", changes("write", "-m --mode")),
  ...each("vi vim nvim nano ed ex emacs patch", changes("write", "-c --cmd")),
  // A virtual environment is often named `.env`, and holds no secret.
  ...each("venv virtualenv", changes("alter")),
  ...each("tee sponge", tee),
  ...each("cp mv install ln", transfer),
  ...each("tar bsdtar gtar", tar),
  ...each("gzip gunzip bzip2 xz", (call) => {
    const options = new Options(call.args);
    for (const path of options.operands) call.touch(options.has("-c -l -t --stdout") ? "read" : "write", path);
    call.prints(derivedFrom(call.stdin, ...options.operands.map((path) => call.input(path))));
  }),
  yq(call) {
    const options = new Options(call.args);
    call.mayRead(options.operands.slice(1));
    if (options.has("-i --inplace --in-place")) for (const path of options.operands) call.mayChange(path);
  },
  zip(call) {
    // Every word after -x is a pattern for files to leave out.
    const patternsAt = call.args.findIndex((arg) => arg === "-x" || arg === "--exclude");
    const options = new Options(patternsAt < 0 ? call.args : call.args.slice(0, patternsAt));
    const [archive = "", ...paths] = options.operands;
    call.touch("write", archive);
    for (const path of paths) call.touch(options.has("-m --move") ? "delete-tree" : "search", path);
  },
  unzip(call) {
    const options = new Options(call.args, "-d");
    call.mayRead(options.operands);
    if (!options.has("-l -p -t")) call.touch("write", options.value("-d") ?? ".");
  },
  dd(call) {
    const operand = (name: string): string | undefined =>
      call.args.findLast((arg) => arg.startsWith(name))?.slice(name.length);
    const [source = "-", target] = [operand("if="), operand("of=")];
    if (source !== "-") call.touch("read", source);
    call.prints(call.input(source));
    if (target === undefined) return;
    call.touch("write", target);
    call.store(target, call.input(source));
  },
};

function changes(use: Use, valued = ""): Program {
  return (call) => {
    const options = new Options(call.args, valued);
    for (const mode of options.values("-m --mode")) checkMode(call, mode);
    for (const path of options.operands) call.touch(use, path);
  };
}

function remove(call: Invocation): void {
  const options = new Options(call.args);
  for (const path of options.operands) call.touch(options.has(RECURSIVE) ? "delete-tree" : "delete", path);
  if (options.has("--no-preserve-root")) call.report("wipe-system", "turns off the guard against wiping the root");
}

function tee(call: Invocation): void {
  for (const path of new Options(call.args).operands) {
    call.touch("write", path);
    call.store(path, call.stdin);
  }
  call.prints(call.stdin);
}

function transfer(call: Invocation): void {
  const valued = `-t -S --target-directory --suffix ${call.name === "install" ? "-m -o -g --mode --owner --group" : ""}`;
  const options = new Options(call.args, valued);
  const sources = options.operands;
  const target = options.value("-t --target-directory") ?? (sources.length > 1 ? sources.pop() : undefined) ?? ".";
  const isSymlink = call.name === "ln" && options.has("-s --symbolic");
  for (const mode of options.values("-m --mode")) checkMode(call, mode);

  call.touch("write", target);
  for (const source of sources) {
    if (!isSymlink) call.touch(options.has(`${RECURSIVE} -a`) ? "search" : "read", source);
    if (call.name === "mv") call.touch("delete-tree", source);
    // The target may be a folder, and then the file keeps its name.
    const inFolder = `${target}/${basename(source)}`;
    if (!target.startsWith("/dev/")) call.touch("write", inFolder);
    else if (call.name === "mv") call.touch("delete", target);
    const content = call.contentOf(source);
    if (content !== UNKNOWN) for (const path of [target, inFolder]) call.store(path, content);
  }
  const [source] = sources;
  if (isSymlink && source !== undefined) {
    const link = call.locate(/(^|\/)\.?$/.test(target) ? `${target}/${basename(source)}` : target);
    const destination = resolve(dirname(link), source);
    call.touch("list", destination);
    call.line.links.set(link, destination);
  }
}

function tar(call: Invocation): void {
  // The first word may be options without their dash.
  const args = call.args.map((arg, index) => (index === 0 && /^[a-zA-Z]+$/.test(arg) ? `-${arg}` : arg));
  const options = new Options(args, "-f -C -T -X -I --file --directory --exclude --to-command --use-compress-program");
  const folder = options.value("-C --directory") ?? ".";
  const archive = options.value("-f --file") ?? "-";
  const creates = options.has("-c -r -u --create --append --update");
  if (archive !== "-") call.touch(creates ? "write" : "read", archive);
  if (options.has("-x --extract --get")) call.touch("write", folder);
  for (const path of creates ? options.operands : []) {
    call.touch(
      options.has("--remove-files") ? "delete-tree" : "search",
      path.startsWith("/") ? path : `${folder}/${path}`,
    );
  }
  const hooks = options.values("--checkpoint-action").map((action) => action.replace(/^exec=/, ""));
  for (const script of [...hooks, ...options.values("-I --to-command --use-compress-program")])
    call.startsScript(script);
}
