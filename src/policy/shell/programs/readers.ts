import { isAimedAtSecrets } from "../../secrets.js";
import { hasGlob } from "../../wildcard.js";
import type { Use } from "../file-access.js";
import { each, type Invocation, type Program, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { derivedFrom, show } from "../text.js";

export interface Reader {
  /** What it does with its operands. `none`: they are not paths. */
  use?: Use | "none";
  /** Options whose value is not a path. The value of any other option is treated as one. */
  valued?: string;
  /** Options whose value is a file to read. */
  files?: string;
  /** Options whose value is a file to write. */
  writes?: string;
  /** Options with which it runs a program, follows links or reads files that it is not given. */
  unsafe?: string;
  /** The first operand is a pattern or a script, unless one of these options gives it. */
  patternUnless?: string;
  /** Options whose value selects files by a glob. */
  selects?: string;
  /** The second operand is a file to write. */
  secondIsOutput?: boolean;
  /** Each line that it prints is a line of its input. */
  passesLines?: boolean;
}

const CONTEXT = "-e -m -A -B -C --regexp --max-count --after-context --before-context --context";

export const READERS: Programs = {
  ...each("head tail", reader({ valued: "-n -c --lines --bytes", passesLines: true })),
  ...each("tac nl strings od hexdump cmp comm fold fmt expand unexpand zcat bzcat xzcat", reader({})),
  wc: reader({ unsafe: "--files0-from" }),
  ...each("md5sum md5 sha1sum sha256sum sha512sum shasum b2sum cksum", reader({ unsafe: "-c --files0-from --check" })),
  ...each("cut paste join column", reader({ valued: "-d -f -c --delimiter --delimiters --fields --characters" })),
  ...each(
    "grep egrep fgrep zgrep",
    reader({
      use: "search",
      valued: `${CONTEXT} -d -D --include --exclude --exclude-dir`,
      files: "-f --file --exclude-from",
      unsafe: "-R --dereference-recursive",
      patternUnless: "-e -f --regexp --file",
      selects: "--include",
    }),
  ),
  rg: reader({
    use: "search",
    valued: `${CONTEXT} -g -t -T -r -j -M --glob --iglob --type --type-not --replace --max-depth --sort --color`,
    files: "-f --file --ignore-file",
    unsafe: "-L -z --follow --pre --search-zip --hostname-bin",
    patternUnless: "-e -f --regexp --file --files",
    selects: "-g --glob --iglob",
  }),
  diff: reader({ use: "search", valued: "-x -I -U --exclude --label", files: "-X", unsafe: "-r --recursive" }),
  sort: reader({
    valued: "-k -t -S --key --field-separator",
    writes: "-o --output",
    unsafe: "-T --compress-program --files0-from --temporary-directory",
    passesLines: true,
  }),
  uniq: reader({ valued: "-f -s -w", secondIsOutput: true, passesLines: true }),
  ls(call) {
    const options = judgeReader(call, { use: "list", valued: "-I -w --ignore --sort", unsafe: "-L --dereference" });
    const names = options.operands.map((path) => (options.has("-d") || hasGlob(path) ? path : "*"));
    if (options.given.every(({ name }) => /^-[1aAd]$/.test(name))) call.prints(`${names.join("\n") || "*"}\n`);
  },
  tree: reader({ use: "list", valued: "-L -I -P", writes: "-o", unsafe: "-l -R --fromfile" }),
  du: reader({
    use: "list",
    valued: "-d --max-depth --exclude",
    files: "-X",
    unsafe: "-L --dereference --files0-from",
  }),
  stat: reader({ use: "list", valued: "-c --format --printf" }),
  file: reader({ use: "list", unsafe: "-f -m -C --files-from --compile --magic-file" }),
  ...each("df readlink", reader({ use: "list" })),
  ...each("tr seq sleep uname whoami id groups nproc tty expr cal wait", reader({ use: "none" })),
  jq(call) {
    const patternUnless = "-f --from-file";
    // --arg takes two values, and neither is a path.
    const isArg = (index: number): boolean => /^--arg(json)?$/.test(call.args[index] ?? "");
    const args = call.args.filter((_, index) => !isArg(index) && !isArg(index - 1) && !isArg(index - 2));
    judgeReader(
      call,
      { valued: "--indent", files: "-L", unsafe: "-f --from-file --rawfile --slurpfile", patternUnless },
      args,
    );
    if (args.some((arg) => /(?<![.\w"])(env|import|include)\b|\$ENV/.test(arg))) call.nature = "opaque";
  },
  date(call) {
    const options = judgeReader(call, { use: "none", valued: "-d --date", files: "-f -r --file", unsafe: "-s --set" });
    if (options.operands.some((operand) => !operand.startsWith("+"))) call.nature = "opaque";
  },
};

function reader(spec: Reader): Program {
  return (call) => {
    judgeReader(call, spec);
  };
}

/** Judges a program that reads the files that it is given. The options returned hold those files as their operands. */
export function judgeReader(call: Invocation, spec: Reader, args = call.args): Options {
  const { use = "read", valued = "", files = "", writes = "", unsafe = "", patternUnless, selects = "" } = spec;
  const options = new Options(args, `${valued} ${files} ${writes}`);
  if (patternUnless !== undefined && !options.has(patternUnless)) options.operands.shift();
  const { operands } = options;

  for (const path of options.values(writes)) call.touch("write", path);
  if (spec.secondIsOutput) for (const path of operands.splice(1)) call.touch("write", path);
  for (const { name, value } of options.given) {
    if (value !== undefined && !` ${valued} ${writes} `.includes(` ${name} `)) call.touch("read", value);
  }
  if (use !== "none") {
    const searchesHere =
      use === "list" || (use === "search" && (call.stdin === "" || options.has("-r -R --recursive")));
    for (const path of operands.length === 0 && searchesHere ? ["."] : operands)
      if (path !== "-") call.touch(use, path);
  }
  const aimed = options.values(selects).find((glob) => !glob.startsWith("!") && isAimedAtSecrets(glob));
  if (aimed) call.report("secret-file", `selects ${show(aimed)}, which may hold secrets`);

  if (!options.has(unsafe)) call.onlyReads();
  const inputs = use === "none" || operands.length === 0 ? [call.stdin] : operands.map((path) => call.input(path));
  call.prints(
    spec.passesLines && operands.length === 0 && options.given.length === 0 ? call.stdin : derivedFrom(...inputs),
  );
  return options;
}
