import { TIERS, type Tier, type Verdict } from "../protocol/tiers.js";
import type { Action, Finding } from "./findings.js";
import type { Layers } from "./policy-file.js";
import type { Match } from "./rules/match.js";
import type { ToolName } from "./tool-names.js";

const rank = (tier: Tier): number => TIERS.indexOf(tier);

/** Of equally strict verdicts, the first. */
function strictest(verdicts: readonly (Verdict | undefined)[]): Verdict | undefined {
  return verdicts.reduce(
    (best, next) => (next && (!best || rank(next.tier) > rank(best.tier)) ? next : best),
    undefined,
  );
}

/** The strictest verdict of a call's actions. */
export function decide(layers: Layers, tool: ToolName, actions: readonly Action[]): Verdict {
  // `ls && git push` is best explained by the push, so actions with more to say go first.
  const weight = ({ findings }: Action): number => findings.filter(({ kind }) => kind !== "shell-read").length;
  const ordered = actions.toSorted((a, b) => weight(b) - weight(a));
  const verdicts = ordered.map((action) => decideAction(layers, tool, action));
  const verdict = strictest(verdicts);
  if (!verdict) throw new Error("The call has no action to judge.");
  return withApproversOf(verdicts, verdict);
}

/** One verdict explains a call, but each of the others that asks keeps its say in who may answer. */
export function withApproversOf(others: readonly (Verdict | undefined)[], verdict: Verdict): Verdict {
  const approvers = [...new Set([verdict, ...others].flatMap((each) => each?.approvers ?? []))];
  return verdict.tier === "confirm" && approvers.length > 0 ? { ...verdict, approvers } : verdict;
}

function decideAction(layers: Layers, tool: ToolName, action: Action): Verdict | undefined {
  const tried = layers.rules.map((rules) => rules.map((rule) => ({ rule, match: rule.match(tool, action) })));
  const matches = (wanted: Match): (Verdict | undefined)[] =>
    tried.map((level) => strictest(level.filter(({ match }) => match === wanted).map(({ rule }) => rule.verdict)));

  const builtIn = action.findings.map((found) => explain(layers, found));
  // A default is not a match: even a forbidding one yields to a rule.
  const matched = builtIn.filter((verdict) => verdict.rule !== "default");
  const exact = matches("exact");
  const forbidden = [...exact, ...matched].find((verdict) => verdict?.tier === "forbidden");
  const nearest = exact.findIndex((verdict) => verdict !== undefined);
  const decided = forbidden ?? exact[nearest] ?? strictest(builtIn);
  // A rule that is only similar has the reach of an exact one at its level, and no more.
  const similar = matches("similar").filter(
    (verdict, level) => nearest < 0 || level <= nearest || verdict?.tier === "forbidden",
  );
  const verdict = strictest([decided, ...similar]);
  // A nearer rule that also asks, as one for all of Bash may, does not open the answer to everyone.
  const matching = tried.flat().flatMap(({ rule, match }) => (match === "none" ? [] : rule.verdict));
  return verdict && withApproversOf(matching, verdict);
}

function explain(layers: Layers, { rule, kind, fact, advice }: Finding): Verdict {
  const listed = layers.preset.tiers[kind];
  const tier = listed ?? layers.default;
  if (!listed) return { tier, reason: `${fact} The policy's default is ${tier}.`, rule: "default" };
  if (tier === "forbidden" && kind !== "forbidden") {
    return { tier, reason: `${fact} This agent may use neither files nor a shell.`, rule: "no-files-or-shell" };
  }
  return { tier, reason: advice && rank(tier) >= rank("confirm") ? `${fact} ${advice}` : fact, rule };
}
