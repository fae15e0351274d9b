// An agent as the API has it, and as the runtime stores it.
import { isDeepStrictEqual } from "node:util";
import type { BetaManagedAgentsAgent } from "@anthropic-ai/sdk/resources/beta/agents/agents";
import { z } from "zod";
import type { AgentOverrides, AgentSummary } from "../../protocol/agents.js";
import { MAX_APPROVAL_SECONDS } from "../../protocol/runs.js";
import { checkTools, resolveTools, type ToolSetup, toolFields, toolSetupOf } from "./toolsets.js";
import { type AgentUpdate, serversSchema, skillsSchema, toolsSchema } from "./wire/agents.js";

/** What decides how an agent works. A session may replace any of it. */
export type AgentSpec = Pick<BetaManagedAgentsAgent, "model" | "system" | "tools" | "mcp_servers" | "skills">;

export const LATEST = "latest";
const SKILL_TOOL = "Skill";

/** What the runtime's fields cannot say, such as a toolset's defaults and a skill's id. */
const annotationsSchema = z.object({
  managedAgents: z.object({ tools: toolsSchema, mcp_servers: serversSchema, skills: skillsSchema }),
});

/** The tools that an agent was last given through this door, if it ever was. */
export function notedTools(annotations: unknown): ToolSetup | undefined {
  const noted = annotationsSchema.safeParse(annotations).data?.managedAgents;
  return noted && { tools: resolveTools(noted.tools), mcp_servers: noted.mcp_servers };
}

/** `spec` with what a request replaces. */
export function changedSpec(spec: AgentSpec, given: Pick<AgentUpdate, keyof AgentSpec>): AgentSpec {
  const { model, system, tools, mcp_servers, skills } = given;
  const changed: AgentSpec = {
    model: model ? { id: model.id, effort: model.effort ?? undefined, speed: "standard" } : spec.model,
    system: system === undefined ? spec.system : system || null,
    tools: tools === undefined ? spec.tools : resolveTools(tools ?? []),
    mcp_servers: mcp_servers === undefined ? spec.mcp_servers : (mcp_servers ?? []),
    skills:
      skills === undefined ? spec.skills : (skills ?? []).map((each) => ({ ...each, version: each.version ?? LATEST })),
  };
  checkTools(changed);
  return changed;
}

/** The API knows no limit on turns and no end to a wait, and its agents have no tool that they do not name. */
export function fieldsOf(spec: AgentSpec, skillNames: readonly string[]): AgentOverrides {
  const { tools, mcp_servers, skills } = spec;
  const fields = toolFields(spec);
  return {
    ...fields,
    tools: [...fields.tools, ...(skills.length > 0 ? [SKILL_TOOL] : [])],
    model: spec.model.id,
    effort: spec.model.effort?.type,
    systemPrompt: spec.system ?? "",
    skills: [...skillNames],
    memory: false,
    maxTurns: "unlimited",
    approvalTimeoutSeconds: MAX_APPROVAL_SECONDS,
    annotations: { managedAgents: { tools, mcp_servers, skills } },
  };
}

/** The runtime's fields are the truth, as the agent may have been made or edited elsewhere. */
export function specOf({ model, tools, definition = {} }: AgentSummary): AgentSpec {
  const { effort, systemPrompt, toolTiers = {}, clientTools = [], mcpServers = {} } = definition;
  const noted = annotationsSchema.safeParse(definition.annotations).data?.managedAgents;
  const asNoted = notedTools(definition.annotations);
  const actual = { tools: tools.filter((name) => name !== SKILL_TOOL), toolTiers, clientTools, mcpServers };
  return {
    model: { id: model, effort: effort && { type: effort }, speed: "standard" },
    system: systemPrompt || null,
    ...(asNoted && isDeepStrictEqual(toolFields(asNoted), actual) ? asNoted : toolSetupOf(actual)),
    skills: noted?.skills.map((each) => ({ ...each, version: each.version ?? LATEST })) ?? [],
  };
}
