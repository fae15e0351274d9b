import { homedir } from "node:os";
import picomatch from "picomatch";
import type { Tier, Verdict } from "../protocol/tiers.js";
import { expandBraces } from "./braces.js";
import type { Action, Spellings } from "./findings.js";
import type { ToolName } from "./tool-names.js";
import { matchesWildcard } from "./wildcard.js";

export interface RuleSource {
  pattern: string;
  command?: string | undefined;
  path?: string | undefined;
  tier: Tier;
  reason?: string | undefined;
}

/** A `similar` match may tighten a verdict but never loosen it. */
export type Match = "exact" | "similar" | "none";

/** A rule of a policy file, ready to be tried. */
export interface FileRule {
  verdict: Verdict;
  match(tool: ToolName, action: Action): Match;
}

type Test = (text: string) => boolean;

const OUTCOMES: Record<Tier, string> = {
  autonomous: "allows",
  notify: "allows and flags",
  confirm: "asks a person about",
  forbidden: "forbids",
};

/** `name` says where the rule stands, as `FILE:LINE`. */
export function compileRule(source: RuleSource, name: string): FileRule {
  const isTool = wildcardTest(expandBraces(source.pattern));
  const isToolInAnyCase = wildcardTest(expandBraces(source.pattern.toLowerCase()));
  const isCommand = source.command === undefined ? undefined : commandTest(source.command);
  const isPath = source.path === undefined ? undefined : pathTest(source.path);
  const subject = [source.pattern, source.command, source.path].filter(Boolean).join(" ");

  const matchTool = (tool: ToolName): Match => {
    if (isTool(tool.full) || (!tool.thirdParty && isTool(tool.bare))) return "exact";
    return [tool.full, tool.bare].some((each) => isToolInAnyCase(each.toLowerCase())) ? "similar" : "none";
  };
  return {
    verdict: {
      tier: source.tier,
      reason: source.reason || `The policy ${OUTCOMES[source.tier]} \`${subject}\`.`,
      rule: name,
    },
    match(tool: ToolName, action: Action): Match {
      const toolMatch = matchTool(tool);
      if (toolMatch === "none") return "none";
      const matches = [toolMatch, matchField(isCommand, action.command), matchField(isPath, action.paths)];
      return matches.includes("none") ? "none" : matches.includes("similar") ? "similar" : "exact";
    },
  };
}

function matchField(test: Test | undefined, spellings: Spellings | undefined): Match {
  if (!test) return "exact";
  if (!spellings) return "none";
  if (spellings.exact.length > 0 && spellings.exact.every(test)) return "exact";
  return spellings.exact.some(test) || spellings.similar.some(test) ? "similar" : "none";
}

function wildcardTest(patterns: string[]): Test {
  return (text) => patterns.some((pattern) => matchesWildcard(pattern, text));
}

/** `make migrate *` also covers a bare `make migrate`. */
function commandTest(pattern: string): Test {
  const patterns = expandBraces(pattern.replace(/\s+/g, " "));
  return wildcardTest(patterns.flatMap((each) => [each, each.replace(/ \*$/, "")]));
}

/** As in .gitignore, a glob with no slash matches at any depth, and a folder covers what is in it. */
function pathTest(pattern: string): Test {
  const glob = pattern.replace(/^~(?=\/)/, () => homedir()).replace(/(?<=.)\/$/, "");
  const anchored = glob.includes("/") || glob.startsWith("!") ? glob.replace(/^\.\//, "") : `**/${glob}`;
  const isMatch = picomatch(glob.startsWith("!") ? anchored : [anchored, `${anchored}/**`], { dot: true });
  return (path) => isMatch(path);
}
