import { above, withHosts } from "../../policy/tool-tiers.js";
import { LongreinError } from "../../protocol/errors.js";
import type { ThreadSetup } from "../../store/records.js";
import { setupOfThread } from "../../store/threads.js";
import { agentFrom, serversToShare } from "../definitions/agent.js";
import { environmentFrom } from "../definitions/environment.js";
import type { Agent, Settings } from "../settings/types.js";
import { confined } from "../tenants/confine.js";

const HOST_TIERS = { allow: "autonomous", ask: "confirm", deny: "forbidden" } as const;

export interface AgentsThread {
  agent: string;
  setup?: string | null;
  tenant?: string | null;
}

/** One of the settings' agents, which have no `version`. */
export function agentNamed(settings: Settings, name: string, version?: number): Agent {
  const agent = settings.agents.get(name);
  if (agent && agent.version === version) return agent;
  const known = [...settings.agents.keys()].join(", ");
  const message = agent
    ? `Agent "${name}" has no version ${version}.`
    : `There is no agent "${name}". Choose one of: ${known}.`;
  throw new LongreinError("invalid", "unknown_agent", message);
}

/** What a stored agent has where it says nothing. */
export function baseOfStored(settings: Settings, name: string, isTenants: boolean): Agent {
  const base = agentNamed(settings, "default");
  return { ...base, name, mcpServers: serversToShare(settings, base, isTenants) };
}

function inEnvironment(settings: Settings, agent: Agent, { name, fields }: Wanted, floor: Agent | undefined): Agent {
  if (!fields && !floor) {
    const environment = settings.environments.get(name);
    if (environment) return { ...agent, environment };
    throw new LongreinError("invalid", "unknown_environment", `The settings no longer have the environment "${name}".`);
  }
  const { allowedDomains = [], otherHosts } = fields ?? {};
  const policy = withHosts(agent.policy, allowedDomains, otherHosts && HOST_TIERS[otherHosts]);
  return {
    ...agent,
    environment: environmentFrom(settings, name, fields ?? {}, floor !== undefined),
    policy: floor ? above(floor.policy, policy) : policy,
  };
}

type Wanted = NonNullable<ThreadSetup["environment"]>;

/** The one way to a thread's agent: the version that it began with, in its environment, with its own overrides. */
export function agentOf(settings: Settings, thread: AgentsThread): Agent {
  const { agent: stored, environment, overrides } = setupOfThread(thread);
  const isTenants = Boolean(thread.tenant);
  const named = stored ? baseOfStored(settings, thread.agent, isTenants) : agentNamed(settings, thread.agent);
  const base = isTenants ? confined(named) : named;
  const agent =
    stored || overrides
      ? { ...agentFrom(settings, base, { ...stored?.fields, ...overrides }, isTenants), version: stored?.version }
      : base;
  const wanted = environment ?? (stored && isTenants ? { name: "default" } : undefined);
  return wanted ? inEnvironment(settings, agent, wanted, isTenants ? base : undefined) : agent;
}
