import { words } from "../../wildcard.js";
import { each, type Invocation, type Program, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { hasRisks, MAX_VERB_WORDS, mayTakeValue } from "./risks.js";
import { unwrap, type Wrapper } from "./wrappers.js";

const RUNNER: Wrapper = {
  valued: `-n -p -w -e -C -F --name --prefix --with --with-requirements --with-editable --from --spec --python --project
    --directory --cwd --package --filter --workspace --extra --group --env-file --index --using --node --npm
    --yarn --scope`,
  script: "-c --call",
};
const VERSION = String.raw`( (v?\d\S*|lts\S*|node|stable|latest|default|system|auto))?`;

/** Programs, a regular expression for their own words, and the program that gets the rest if the rest names none. */
const VERBS: readonly (readonly [programs: string, verbs: string, program?: string])[] = [
  ["poetry pipenv pdm hatch rye conda mamba micromamba pixi pipx volta devbox", "run"],
  ["uv", "(tool )?run"],
  ["npm", "exec|x"],
  ["bundle composer lerna nx rbenv pyenv nodenv goenv jenv plenv phpenv asdf fnm opam stack cabal", "exec"],
  ["nvm n", `exec${VERSION}`],
  ["rustup", String.raw`run \S+`],
  ["rvm", String.raw`(\S+ )?(do|exec)`],
  ["direnv", String.raw`exec \S+`],
  ["brew", "bundle exec"],
  ["perf", "stat|record"],
  ["minikube", "kubectl", "kubectl"],
];

/** Version managers, package runners and other tools that start a command after words of their own. */
export const RUNNERS: Programs = {
  ...Object.fromEntries(
    VERBS.flatMap(([programs, verbs, program]) => Object.entries(each(programs, runsAfter(verbs, program)))),
  ),
  ...each("npx pnpx bunx uvx", (call) => unwrap(call, call.args, RUNNER)),
  ...each("yarn pnpm", runsPackage),
  ...each("aws-vault op doppler dotenvx infisical chamber flox tox", runsFrom("--")),
  nix: runsFrom("-c --command"),
  mise: (call) => (call.args.includes("--") ? runsFrom("--") : runsAfter("exec|x"))(call),
  tmux(call) {
    const rest = argsAfter(call.args, /^(new|new-session|new-window|split-window|run-shell)$/);
    if (rest) call.startsScript(new Options(rest, "-s -n -t -c", "leading").operands.join(" "));
    else call.mayRead(call.args);
  },
};

/** The arguments after the longest run of words that `verbs` matches. Options and their values are passed over. */
function argsAfter(args: readonly string[], verbs: RegExp): string[] | undefined {
  let rest: string[] | undefined;
  let earlier = "";
  for (const [index, arg] of args.slice(0, MAX_VERB_WORDS).entries()) {
    if (arg === "--") break;
    if (arg.startsWith("-")) continue;
    const matches = verbs.test(earlier + arg);
    if (matches) rest = args.slice(index + 1);
    else if (rest) break;
    if (matches || !mayTakeValue(args[index - 1])) earlier += `${arg} `;
  }
  return rest;
}

/** A tool that runs a command after a verb of its own, as in `uv run pytest`. */
function runsAfter(verbs: string, program?: string): Program {
  const pattern = new RegExp(`^(?:${verbs})$`);
  return (call) => {
    const rest = argsAfter(call.args, pattern);
    if (!rest) call.mayRead(call.args);
    else if (program) call.launches([program, ...rest.slice(rest[0] === "--" ? 1 : 0)]);
    else unwrap(call, rest, RUNNER);
  };
}

/** A tool whose command follows a marker, as in `doppler run -- npm start`. */
function runsFrom(markerList: string): Program {
  const markers = words(markerList);
  return (call) => {
    const at = call.args.findIndex((arg) => markers.has(arg));
    call.mayRead(at < 0 ? call.args : call.args.slice(0, at));
    if (at >= 0) call.launches(call.args.slice(at + 1));
  };
}

/** Yarn, pnpm and Bun also run a package's program by its bare name, or as if it were a script. */
export function runsPackage(call: Invocation): void {
  const explicit = argsAfter(call.args, /^(workspaces? \S+ )?(exec|dlx|x)$/);
  const rest = argsAfter(call.args, /^(workspace \S+|(workspace \S+ )?run)$/) ?? call.args;
  const command = new Options(rest, "-C -F --cwd --dir --filter", "leading").operands;
  if (hasRisks(command[0] ?? "")) call.launches(command);
  else if (explicit?.[0]?.includes(" ")) call.startsScript(explicit.join(" "));
  else if (explicit) unwrap(call, explicit, RUNNER);
  else call.mayRead(call.args);
}
