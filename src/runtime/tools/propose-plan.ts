import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import { PLAN_TOOL } from "../../protocol/controls.js";
import { PLAN_TOOL_DESCRIPTION } from "../../util/notes.js";

/** Every conversation has it from its start, so that plan mode leaves the cache whole. It runs only after a person's yes. */
export const proposePlan: HostedTool = {
  definition: {
    name: PLAN_TOOL,
    description: PLAN_TOOL_DESCRIPTION,
    inputSchema: { type: "object", properties: { plan: { type: "string" } }, required: ["plan"] },
    // Without this, the engine would swap a long plan for a preview.
    _meta: { "anthropic/maxResultSizeChars": 500_000 },
  },
  call: ({ plan }) => textResult(acceptedPlan(String(plan))),
};

export function acceptedPlan(plan: string): string {
  return `Plan mode is over. A person accepted the plan in this form, which may differ from yours. Carry it out.\n\n${plan}`;
}
