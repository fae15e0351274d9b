import { BOX_TOOLS, NETWORK_TOOL, WRITE_TOOL } from "../protocol/box-tools.js";
import { PLAN_TOOL } from "../protocol/controls.js";
import { isRecord } from "../protocol/errors.js";
import { TIERS, type Tier, type Verdict } from "../protocol/tiers.js";
import { isAllowedHost } from "../util/hosts.js";
import { WORKSPACE_ASK } from "./rules/workspace-rules.js";
import type { Policy, ToolCall } from "./types.js";
import { matchesWildcard } from "./wildcard.js";

const isStricter = (tier: Tier, than: Tier): boolean => TIERS.indexOf(tier) > TIERS.indexOf(than);

/** A question or a plan is pointless unasked, and a change to settings can start programs outside the box. */
function needsPerson({ tool }: ToolCall): boolean {
  if (BOX_TOOLS.has(tool)) return tool !== NETWORK_TOOL && tool !== WRITE_TOOL;
  return tool === "AskUserQuestion" || tool === PLAN_TOOL;
}

/** A verdict that no agent may loosen. */
function binds(call: ToolCall, { tier, rule, approvers }: Verdict): boolean {
  return tier === "forbidden" || rule === WORKSPACE_ASK || approvers !== undefined || needsPerson(call);
}

/** The verdict that `instead` gives takes the policy's place, unless that binds. */
function overruled(policy: Policy, instead: (call: ToolCall) => Verdict | undefined): Policy {
  return {
    ...policy,
    judge(call, context): Verdict {
      const own = policy.judge(call, context);
      const other = instead(call);
      if (!other || other.tier === own.tier) return own;
      return binds(call, own) && !isStricter(other.tier, own.tier) ? own : other;
    },
  };
}

/** The tier of the tool's own name, or else of the longest pattern that matches. No pattern matches what the run itself needs. */
export function tierIn(tiers: Readonly<Record<string, Tier>>, tool: string): Tier | undefined {
  if (Object.hasOwn(tiers, tool)) return tiers[tool];
  if (BOX_TOOLS.has(tool) || tool === PLAN_TOOL || tool === "StructuredOutput") return undefined;
  const matching = Object.entries(tiers).filter(([pattern]) => matchesWildcard(pattern, tool));
  return matching.sort(([a], [b]) => b.length - a.length)[0]?.[1];
}

export function withToolTiers(policy: Policy, tiers: Readonly<Record<string, Tier>>): Policy {
  return overruled(policy, ({ tool }) => {
    const tier = tierIn(tiers, tool);
    return tier && { tier, rule: "tool-tiers", reason: `This agent's tier for ${tool} is ${tier}.` };
  });
}

/** For the hosts that commands want. Those of `allowed` pass, and the rest have the tier `others` if it is given. */
export function withHosts(policy: Policy, allowed: readonly string[], others: Tier | undefined): Policy {
  const knowing: Policy = {
    ...policy,
    judge: (call, context) =>
      policy.judge(call, { ...context, allowedDomains: [...(context.allowedDomains ?? []), ...allowed] }),
  };
  return overruled(knowing, ({ tool, input }) => {
    if (tool !== NETWORK_TOOL || !isRecord(input)) return undefined;
    const host = String(input.host);
    if (isAllowedHost(host, allowed))
      return { tier: "autonomous", rule: "environment-hosts", reason: `The environment lists ${host}.` };
    return others && { tier: others, rule: "environment-hosts", reason: `The environment does not list ${host}.` };
  });
}

/** What `floor` forbids, or keeps for certain approvers, stays so, however loose `policy` is. */
export function above(floor: Policy, policy: Policy): Policy {
  return {
    ...policy,
    judge(call, context): Verdict {
      const [least, own] = [floor.judge(call, context), policy.judge(call, context)];
      return binds(call, least) && !isStricter(own.tier, least.tier) ? least : own;
    },
  };
}
