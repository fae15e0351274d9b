import { expandBraces } from "../../util/braces.js";
import { quote } from "../findings.js";
import { OWN_TOOLS_SERVER, parseToolName, type ToolName } from "../tool-names.js";
import type { Toolbox } from "../tools.js";
import { matchesWildcard } from "../wildcard.js";
import { matchName, type RuleSource } from "./compile.js";
import { globsIn } from "./path-globs.js";
import { type Target, targetsOf } from "./targets.js";

/** What a policy's rules could be about. */
export interface KnownTools {
  tools: Toolbox;
  /** The third-party MCP servers. Undefined if there may be any. */
  servers?: readonly string[] | undefined;
  /** The names of the agents' client tools. */
  clientTools?: readonly string[];
}

/** A part of a rule that does not do what it seems to. */
export interface Doubt {
  key: "pattern" | "command" | "path";
  message: string;
}

type Faults = readonly (readonly [RegExp, string])[];

const REGULAR_EXPRESSION = "it is not a regular expression. Use *, ? and {a,b}.";
const COMMAND_FAULTS: Faults = [
  [/&&|\||;(?: |$)(?<!\\; ?)/, "each command of a line is judged by itself. Name one, or give a list."],
  [/(?:^| )\d?(?:>>?|<)(?: |$|[&/*])/, "a redirection is no part of a command. Name its file with `path`."],
  [/^\w+=/, "the variables that are set before a command are no part of it. Leave them out."],
  [/^\^|\\[sbdw]|\w \.[*+]$|^\.[*+]/, REGULAR_EXPRESSION],
  [/^Bash\(/i, "that form belongs in `pattern`."],
  [/[“”‘’]|(?:^| )[–—]/, "it has typographic quotes or dashes. Use plain ones."],
];
const PATH_FAULTS: Faults = [
  [/^\^|.\$$|\\\./, REGULAR_EXPRESSION],
  [/\\[\w*]{2}/, "folders are parted by /, not \\."],
  [/(?:^|\/)\.\.(?:\/|$)/, "paths are compared once `..` is resolved. Begin at the workspace, or at //."],
  [/^\$|^%\w+%/, "variables are not filled in. Begin at the workspace, at ~/ or at //."],
  [/^[^{(]*(?:,|\||\*\S* +\S*[*/])/, "it is read as one path. Give several as a list."],
  [/^\w+\(.*\)$/, "that form belongs in `pattern`."],
];

/** Compile the rule first: that refuses an overlong path, over which the patterns above would take quadratic time. */
export function doubtsAbout(rule: RuleSource, known: KnownTools): Doubt[] {
  const targets = [rule.pattern].flat().flatMap(targetsOf);
  const messages: Record<Doubt["key"], (string | undefined)[]> = {
    pattern: targets.length === 0 ? ["it names no tool."] : targets.map((target) => targetFault(target, rule, known)),
    command: [rule.command ?? []].flat().map(commandFault),
    path: globsIn(rule.path ?? []).map((glob) => faultOf(PATH_FAULTS, glob)),
  };
  return (["pattern", "command", "path"] as const).flatMap((key) =>
    [...new Set(messages[key])].flatMap((message) => (message ? { key, message } : [])),
  );
}

function matchesNothing(text: string, why: string): string {
  return `${quote(text)} matches nothing: ${why}`;
}

function faultOf(faults: Faults, text: string, tried = text): string | undefined {
  const [, why] = faults.find(([sign]) => sign.test(tried)) ?? [];
  return why && matchesNothing(text, why);
}

function commandFault(command: string): string | undefined {
  return faultOf(COMMAND_FAULTS, command, expandBraces(command.replace(/(["']).*?\1/g, "x")).join(" "));
}

function namesOf({ tools, clientTools = [] }: KnownTools): ToolName[] {
  const builtIn = tools.all.map((spec) => {
    const full = spec.server ? `mcp__${spec.server}__${spec.name}` : spec.name;
    return { full, bare: spec.name, thirdParty: false, spec };
  });
  return [...builtIn, ...clientTools.map((name) => parseToolName(name, { clientTools }))];
}

function targetFault(target: Target, rule: RuleSource, known: KnownTools): string | undefined {
  const { name, inside } = target;
  const all = namesOf(known);
  const named = all.filter((tool) => matchName(target, tool) !== "none");
  const loosens = rule.tier === "autonomous";
  if (named.length === 0) {
    const fault = nameFault(name, known);
    if (fault) return matchesNothing(name, fault);
    if (loosens && !/^(mcp__|\*)/.test(name))
      return `${quote(name)} allows nothing: another party's tool is allowed by its full name, mcp__SERVER__${name}.`;
  } else if (loosens && !named.some((tool) => matchName(target, tool) === "exact")) {
    return `${quote(name)} allows nothing in this letter case. Write ${named[0]?.bare}.`;
  }

  const hasCommand = named.some(({ bare }) => bare === "Bash") || name === "Monitor";
  const hasFile = named.some(({ spec }) => spec?.file);
  if (rule.command && !hasCommand) return matchesNothing(name, "only Bash has a `command`.");
  if (rule.path && !hasCommand && !hasFile) return matchesNothing(name, "only Bash and file tools have a `path`.");
  if (inside === undefined) return undefined;
  if (hasCommand) return commandFault(inside);
  if (hasFile) return faultOf(PATH_FAULTS, inside);
  if (!named.some(({ spec }) => spec?.subjectOf))
    return matchesNothing(`${name}(${inside})`, "this tool takes nothing in brackets.");
  const isAddress = named.some(({ bare }) => bare === "WebFetch") && inside.includes("/");
  return isAddress ? matchesNothing(inside, "name a host, as in WebFetch(domain:example.org).") : undefined;
}

/** For a name that none of Longrein's own tools has. */
function nameFault(name: string, { tools, servers }: KnownTools): string | undefined {
  if (/[^\w*?.-]/.test(name)) return "no tool has such a name. Write Bash(git push *), or Write|Edit for several.";
  const [, server, bare = name] = /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
  const own = [OWN_TOOLS_SERVER, ...tools.servers];
  if (server === undefined || own.includes(server)) {
    const meant = tools.nearest(bare);
    if (meant) return `there is no such tool. Did you mean ${meant}?`;
    return server !== undefined || servers?.length === 0 ? "no agent has such a tool." : undefined;
  }
  if (!servers || servers.some((each) => matchesWildcard(server.toLowerCase(), each.toLowerCase()))) return undefined;
  return `no agent has that MCP server. The servers are ${[...tools.servers, ...servers].join(", ")}.`;
}
