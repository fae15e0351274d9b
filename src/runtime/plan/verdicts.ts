import type { PolicyContext, ToolCall } from "../../policy/index.js";
import { parseToolName } from "../../policy/tool-names.js";
import { BOX_TOOLS, NETWORK_TOOL } from "../../protocol/box-tools.js";
import { PLAN_TOOL } from "../../protocol/controls.js";
import type { Verdict } from "../../protocol/tiers.js";
import type { StoredRequest } from "../../store/records.js";
import type { Agent, Settings } from "../settings/types.js";
import { refuseBadInput } from "../tools/client-tools.js";
import { NO_OUTPUT_WANTED, OUTPUT_TOOL } from "../tools/structured-output.js";
import { judge } from "./judge.js";
import { refusePrivateHost } from "./private-hosts.js";
import type { ToolChoice } from "./tool-choice.js";
import type { Plan } from "./types.js";

export function notOffered(reason: string): Verdict {
  return { tier: "forbidden", rule: "tool-not-offered", reason };
}

/** What a plan says of a call. */
export function verdictsOf(
  settings: Settings,
  agent: Agent,
  { needs, outputSchema }: Omit<StoredRequest, "prompt">,
  choice: ToolChoice,
  refusalOf: (call: ToolCall) => string | undefined,
  place: PolicyContext,
): Pick<Plan, "place" | "specOf" | "unavailable" | "judge"> {
  const specOf: Plan["specOf"] = (tool) => parseToolName(tool, place).spec;
  const unavailable = (tool: string): Verdict | undefined => {
    if (BOX_TOOLS.has(tool) || (tool === OUTPUT_TOOL && outputSchema)) return undefined;
    if (needs?.work?.kind === "answer") {
      const reason = `Nothing may be done now but to answer with ${OUTPUT_TOOL}.`;
      return { tier: "forbidden", rule: "answer-only", reason };
    }
    if (tool === OUTPUT_TOOL) return notOffered(NO_OUTPUT_WANTED);
    if (tool === PLAN_TOOL) return undefined;
    return choice.has(tool) ? undefined : notOffered(`${tool} is not one of this run's tools.`);
  };
  const refusal = (call: ToolCall): Verdict | undefined => {
    const reason = refusalOf(call);
    return reason ? notOffered(reason) : undefined;
  };
  return {
    place,
    specOf,
    unavailable,
    async judge(call, now): Promise<Verdict> {
      // The runtime's tools know nothing of the shell's folder.
      const where = specOf(call.tool)?.runsIn === "runtime" ? { ...now, cwd: place.workspace } : now;
      const verdict =
        unavailable(call.tool) ??
        refusal(call) ??
        (await refuseBadInput(choice.ofClient, call)) ??
        judge(settings, agent, call, where, needs?.gate);
      if (verdict.tier === "forbidden" || !(settings.policyEnabled || call.tool === NETWORK_TOOL)) return verdict;
      return (await refusePrivateHost(call, settings.tenant ? [] : settings.sandbox.allowedDomains)) ?? verdict;
    },
  };
}
