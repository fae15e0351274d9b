import {
  type AgentFields,
  type AgentSummary,
  type AgentsApi,
  agentFieldsSchema,
  agentUpdateSchema,
  newAgentSchema,
  withoutServerSecrets,
} from "../../protocol/agents.js";
import { type Actor, mayUseAgent } from "../actor.js";
import type { Context } from "../context.js";
import { NO_TURN_LIMIT } from "../definitions/agent.js";
import { chooseEnvironment, setupColumn } from "../definitions/choose.js";
import { agentOf, baseOfStored } from "../plan/agents.js";
import type { Agent } from "../settings/types.js";
import { definitionsApi } from "./definitions.js";

/** It reads `fields` as they are, so that an agent which the settings no longer allow can still be listed and mended. */
function summaryOf(agent: Agent, fields: AgentFields = {}): AgentSummary {
  const servers = fields.mcpServers ?? agent.mcpServers;
  return {
    name: agent.name,
    model: fields.model ?? agent.model,
    models: fields.models ?? (agent.models && [...agent.models]),
    effort: fields.effort ?? agent.effort,
    fallbackModel: fields.fallbackModel ?? agent.fallbackModel,
    policy: fields.policy ?? agent.policy.name,
    tools: [...(fields.tools ?? agent.tools)],
    mcpServers: Object.keys(servers).filter((name) => servers[name] !== false),
    memory: fields.memory ?? agent.memory,
    maxTurns: fields.maxTurns === "unlimited" ? NO_TURN_LIMIT : (fields.maxTurns ?? agent.maxTurns),
    isolation: fields.isolation ?? agent.isolation,
    maxBudgetUsd: fields.maxBudgetUsd ?? agent.maxBudgetUsd ?? null,
  };
}

export function agentsApi(context: Context, actor: Actor): AgentsApi {
  const { settings } = context;
  const { tenant } = actor;
  return definitionsApi(context, actor, {
    name: "agent",
    schemas: { fields: agentFieldsSchema, create: newAgentSchema, update: agentUpdateSchema },
    get ofSettings(): AgentSummary[] {
      return [...settings.agents.values()].flatMap((agent) => (mayUseAgent(actor, agent.name) ? summaryOf(agent) : []));
    },
    names: actor.agents,
    async check(name, fields) {
      const environment =
        fields.environment === undefined ? undefined : await chooseEnvironment(context, actor, fields.environment);
      agentOf(settings, { agent: name, tenant, setup: setupColumn({ agent: { version: 1, fields }, environment }) });
    },
    hide: withoutServerSecrets,
    show: (stored) => ({
      ...summaryOf(baseOfStored(settings, stored.name, tenant !== undefined), stored.definition),
      ...stored,
    }),
  });
}
