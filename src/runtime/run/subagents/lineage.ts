import type { Subagent } from "../../../workspaces/setup/subagents.js";
import type { Plan } from "../../plan/types.js";
import type { Call, Recap } from "../recap.js";

/** An entry may be `*`, a tool with a rule in brackets, or an MCP server. */
function names(plan: Plan, entry: string, tool: string): boolean {
  const bare = entry.replace(entry.endsWith(")") ? /\(.*/s : /__\*$/, "");
  if (bare === "*" || bare === tool) return true;
  return bare.startsWith("mcp__") ? tool.startsWith(`${bare}__`) : plan.specOf(bare)?.name === tool;
}

/**
 * Whether the subagents above a delegation all have the tool. Undefined if none of them names its tools. The engine
 * holds a subagent to its own list, but gives one that it starts all of the main agent's again.
 */
export function inheritedBy(delegation: Call, recap: Recap, plan: Plan): ((tool: string) => boolean) | undefined {
  const above: Subagent[] = [];
  const parentOf = (call: Call): Call | undefined => recap.calls.get(call.parentToolId ?? "");
  for (let call = parentOf(delegation); call; call = parentOf(call)) {
    const subagent = plan.subagentFor(call.input);
    if (subagent?.tools || subagent?.disallowedTools) above.push(subagent);
  }
  if (above.length === 0) return undefined;
  return (tool) =>
    above.every(
      ({ tools = ["*"], disallowedTools = [] }) =>
        tools.some((entry) => names(plan, entry, tool)) && !disallowedTools.some((entry) => names(plan, entry, tool)),
    );
}

/** Why a subagent's subagent may not make the call, if so. */
export function beyondParents(call: Call, recap: Recap, plan: Plan): string | undefined {
  const delegation = recap.calls.get(call.parentToolId ?? "");
  const has = delegation && inheritedBy(delegation, recap, plan);
  const isTool = plan.specOf(call.toolName)?.runsIn !== "box";
  return has && isTool && !has(call.toolName)
    ? `The subagent that started this one lacks ${call.toolName}.`
    : undefined;
}
