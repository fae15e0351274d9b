import type { Approvers, Tier, Verdict } from "../../protocol/tiers.js";
import { expandBraces } from "../../util/braces.js";
import type { Action } from "../findings.js";
import type { ToolName } from "../tool-names.js";
import type { FileUse } from "../tools.js";
import { matchesWildcard } from "../wildcard.js";
import { type Match, strongest, weakest } from "./match.js";
import { globsIn, pathTest } from "./path-globs.js";
import { type Target, targetsOf } from "./targets.js";

export interface RuleSource {
  pattern: string | string[];
  command?: string | string[] | undefined;
  path?: string | string[] | undefined;
  tier: Tier;
  reason?: string | undefined;
  approvers?: Approvers | undefined;
}

/** A rule of a policy file, ready to be tried. */
export interface FileRule {
  verdict: Verdict;
  match(tool: ToolName, action: Action): Match;
}

type Test = (action: Action) => Match;

const OUTCOMES: Record<Tier, string> = {
  autonomous: "allows",
  notify: "allows and flags",
  confirm: "asks a person about",
  forbidden: "forbids",
};

/** As in Claude Code, `Edit(PATH)` stands for every tool that writes files, and `Read(PATH)` for the other file tools. */
const FAMILIES: Record<FileUse["use"], string> = { write: "Edit", read: "Read", list: "Read", search: "Read" };

/** `name` says where the rule stands, as `FILE:LINE`. */
export function compileRule({ pattern, command, path, tier, reason, approvers }: RuleSource, name: string): FileRule {
  if (approvers && tier !== "confirm")
    throw new Error(`approvers: nobody is asked at the tier ${tier}. Make the tier confirm, or leave approvers out.`);
  const targets = [pattern].flat().flatMap(targetsOf).map(targetTest);
  const conditions = [command ? commandTest([command].flat()) : [], path ? pathsTest(globsIn(path)) : []].flat();
  const subject = [pattern, command, path].flatMap((each) => (each ? [each].flat().join(", ") : [])).join(" ");
  return {
    verdict: {
      tier,
      reason: reason || `The policy ${OUTCOMES[tier]} \`${subject}\`.`,
      rule: name,
      ...(approvers && { approvers: [approvers] }),
    },
    match(tool: ToolName, action: Action): Match {
      const named = strongest(targets.map((test) => test(tool, action)));
      return named === "none" ? named : weakest([named, ...conditions.map((test) => test(action))]);
    },
  };
}

export function matchName({ name, inside }: Target, { full, bare, thirdParty, spec }: ToolName): Match {
  const family = inside !== undefined && spec?.file ? [FAMILIES[spec.file.use]] : [];
  const proven = thirdParty ? [full] : [full, bare, ...(spec?.aliases ?? []), ...family];
  if (proven.some((each) => matchesWildcard(name, each))) return "exact";
  return [...proven, bare].some((each) => matchesWildcard(name.toLowerCase(), each.toLowerCase())) ? "similar" : "none";
}

function targetTest(target: Target): FileRule["match"] {
  const { name, inside } = target;
  if (inside === undefined) return (tool) => matchName(target, tool);
  const asCommand = commandTest([inside]);
  const asPath = pathsTest(name === "Bash" ? [] : [inside]);
  const asSubject = subjectTest(inside);
  return (tool, action) => {
    const named = matchName(target, tool);
    const test = tool.spec?.file ? asPath : tool.spec?.subjectOf ? asSubject : asCommand;
    return named === "none" ? named : weakest([named, test(action)]);
  };
}

/** `make migrate *` and Claude Code's `make migrate:*` also cover a bare `make migrate`. */
function wildcardsOf(pattern: string): string[] {
  return expandBraces(pattern.replace(/\s+/g, " "))
    .flatMap((each) => [each, each.replace(/ ?:\*$/, " *")])
    .flatMap((each) => [each, each.replace(/ \*$/, "")]);
}

function commandTest(patterns: readonly string[]): Test {
  // A command is compared once the shell has taken its quotes off.
  const readings = patterns.flatMap((each) => [each, each.replace(/(["'])(.*?)\1/g, "$2")]);
  const wildcards = [...new Set(readings.flatMap(wildcardsOf))];
  const test = (text: string): boolean => wildcards.some((wildcard) => matchesWildcard(wildcard, text));
  return ({ command }) => {
    if (!command) return "none";
    return test(command.exact) ? "exact" : command.similar.some(test) ? "similar" : "none";
  };
}

/** Only a rule that covers every path of an action can loosen it. */
function pathsTest(globs: readonly string[]): Test {
  const test = pathTest(globs);
  return ({ paths = [] }) => {
    const matches = paths.map(test);
    if (strongest(matches) === "none") return "none";
    return weakest(matches) === "exact" ? "exact" : "similar";
  };
}

function subjectTest(pattern: string): Test {
  const wildcards = wildcardsOf(pattern.toLowerCase().replace(/^domain:\s*/, ""));
  return ({ subject }) =>
    subject !== undefined && wildcards.some((each) => matchesWildcard(each, subject.toLowerCase())) ? "exact" : "none";
}
