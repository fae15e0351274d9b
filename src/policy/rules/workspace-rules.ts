import { BOX_TOOLS } from "../../protocol/box-tools.js";
import type { Tier, Verdict } from "../../protocol/tiers.js";
import { expandBraces, MAX_EXPANSIONS } from "../../util/braces.js";
import type { Action } from "../findings.js";
import type { ToolName } from "../tool-names.js";
import { compileRule, type FileRule } from "./compile.js";
import { alternatives, targetsOf } from "./targets.js";

/** The rule of every verdict by which a workspace wants a person to decide. Such an approval is never remembered. */
export const WORKSPACE_ASK = "workspace-ask";
const WORKSPACE_DENY = "workspace-deny";
const MAX_RULES = 5000;
const MAX_RULE_LENGTH = 4096;

/** What a workspace's `permissions` add to a policy. */
export interface WorkspaceRules {
  /** Any match makes a verdict at least as strict as the rule's. */
  tighten: readonly FileRule[];
  /** They yield to the policy's own rules, and to whatever it forbids. */
  loosen: readonly FileRule[];
  /** Those that hold a rule that tightens. No call may change them. */
  files: readonly string[];
}

const TIER_OF = { deny: "forbidden", ask: "confirm", allow: "autonomous" } as const satisfies Record<string, Tier>;

/** For the rules of one workspace, whose braces could otherwise make millions. It throws for those past the limits. */
export function workspaceRuleCompiler(): typeof compileWorkspaceRule {
  let room = MAX_RULES;
  const spend = (text: string): void => {
    if (room <= 0) throw new Error(`a workspace may have ${MAX_RULES} rules, counting each that braces make.`);
    // Braces that make too many throw, and have then cost this much.
    room -= MAX_EXPANSIONS;
    const { length } = expandBraces(text);
    room += MAX_EXPANSIONS - length;
  };
  return (effect, pattern, source) => {
    if (pattern.length > MAX_RULE_LENGTH) throw new Error(`it is over ${MAX_RULE_LENGTH} characters.`);
    for (const each of alternatives(pattern)) spend(each);
    return compileWorkspaceRule(effect, pattern, source);
  };
}

/** `source` says where it stands, as `FILE:LINE`. Throws for a pattern that cannot be compiled. */
export function compileWorkspaceRule(effect: keyof typeof TIER_OF, pattern: string, source: string): FileRule {
  const tier = TIER_OF[effect];
  const says = { deny: "forbid", ask: "ask about", allow: "allow" }[effect];
  const reason = `This workspace's settings ${says} \`${pattern}\` (permissions.${effect}, ${source}).`;
  const name = { deny: WORKSPACE_DENY, ask: WORKSPACE_ASK, allow: "workspace-allow" }[effect];
  const rule = compileRule({ pattern, tier, reason }, name);
  if (effect === "allow") {
    // What the sandbox asks, and a question to a person, are not a workspace's to answer.
    const isForPerson = ({ bare }: ToolName): boolean => BOX_TOOLS.has(bare) || bare === "AskUserQuestion";
    return { ...rule, match: (tool, action) => (isForPerson(tool) ? "none" : rule.match(tool, action)) };
  }
  // A file that may not be read may not be edited either, and a command that names it is no way round.
  const guards = targetsOf(pattern).flatMap(({ name: family, inside: path }) => {
    if (path === undefined || !["Read", "Edit", "Write"].includes(family)) return [];
    const guard = compileRule({ pattern: "Bash|Edit(**)", path, tier }, name);
    return (tool: ToolName, action: Action): boolean =>
      (family === "Read" || !onlyReads(action)) && guard.match(tool, action) !== "none";
  });
  return {
    ...rule,
    match: (tool, action) => (guards.some((guard) => guard(tool, action)) ? "exact" : rule.match(tool, action)),
  };
}

function onlyReads({ findings }: Action): boolean {
  return findings.every(({ kind }) => kind === "shell-read" || kind === "read" || kind === "secret");
}

/** The verdict of the strictest rule that tightens the call, if any does. */
export function tightening(rules: WorkspaceRules, tool: ToolName, actions: readonly Action[]): Verdict | undefined {
  const matched = rules.tighten.filter((rule) => actions.some((action) => rule.match(tool, action) !== "none"));
  return (matched.find(({ verdict }) => verdict.tier === "forbidden") ?? matched[0])?.verdict;
}
