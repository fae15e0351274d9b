import { loadPolicy, type Policy } from "../../policy/index.js";
import { PRESETS } from "../../policy/presets.js";
import { above, withToolTiers } from "../../policy/tool-tiers.js";
import type { AgentFields } from "../../protocol/agents.js";
import { BOX_TOOLS } from "../../protocol/box-tools.js";
import type { Tier } from "../../protocol/tiers.js";
import { hostOfUrl, isPrivateHost } from "../../util/hosts.js";
import { namesMcpTool } from "../../util/notes.js";
import { agentAfter } from "../settings/agents.js";
import type { Agent, AgentServer, Settings } from "../settings/types.js";
import { invalidField, operatorOnly, refuseVariables, sourceOf } from "./refusals.js";

export const NO_TURN_LIMIT = Number.MAX_SAFE_INTEGER;

type Servers = NonNullable<AgentFields["mcpServers"]>;
type Entry = boolean | AgentServer;

/** Those of an agent's servers that another may have too. A tenant gets none that is a program, or at an address. */
export function serversToShare(
  { builtInServers }: Settings,
  { mcpServers }: Agent,
  isTenants: boolean,
): Agent["mcpServers"] {
  if (!isTenants) return mcpServers;
  return Object.fromEntries(
    Object.entries(mcpServers).filter(([name, server]) =>
      server === "builtin" ? builtInServers[name] === "default" : "instance" in server,
    ),
  );
}

function checkTenants(fields: AgentFields, base: Agent, shared: Agent["mcpServers"]): void {
  for (const [name, server] of Object.entries(fields.mcpServers ?? {})) {
    const at = ["mcpServers", name];
    if (server === true && !Object.hasOwn(shared, name)) {
      const names = Object.keys(shared).join(", ") || "none";
      throw operatorOnly(at, `give it a url. The servers that the operator shares are: ${names}.`);
    }
    if (typeof server === "boolean") continue;
    if ("command" in server)
      throw operatorOnly([...at, "command"], "only the operator may start a program. Give a url.");
    refuseVariables(at, { url: server.url });
    refuseVariables([...at, "headers"], server.headers ?? {});
    const host = hostOfUrl(server.url);
    if (host !== undefined && isPrivateHost(host))
      throw operatorOnly([...at, "url"], "only the operator may name a private or loopback address.");
  }
  const models = base.models && [base.model, base.fallbackModel ?? base.model, ...base.models];
  for (const key of ["model", "fallbackModel", "models"] as const) {
    const isAllowed = (model: string): boolean =>
      models?.some((each) => each.toLowerCase() === model.toLowerCase()) ?? true;
    if (![fields[key] ?? []].flat().every(isAllowed))
      throw operatorOnly([key], `the operator allows only: ${[...new Set(models)].join(", ")}.`);
  }
  for (const key of ["maxBudgetUsd", "dailyBudgetUsd"] as const) {
    const most = base[key];
    if (most !== undefined && (fields[key] ?? 0) > most)
      throw operatorOnly([key], `the operator allows at most ${most}.`);
  }
}

/** No file is read for a caller: only those that were loaded at the start are protected from agents. */
function policyNamed({ agents }: Settings, name: string, isTenants: boolean): Policy {
  if (PRESETS.has(name.toLowerCase())) return loadPolicy(name);
  const presets = [...PRESETS.keys()];
  if (isTenants) throw operatorOnly(["policy"], `choose one of: ${presets.join(", ")}.`);
  const loaded = [...agents.values()].map(({ policy }) => policy);
  const policy = loaded.find((each) => each.name === name);
  if (policy) return policy;
  const names = new Set([...presets, ...loaded.map((each) => each.name)]);
  throw invalidField(["policy"], `choose a preset, or a file that the settings name: ${[...names].join(", ")}.`);
}

function spelt(
  { tools }: Settings,
  { clientTools }: Agent,
  tiers: Readonly<Record<string, Tier>>,
): Record<string, Tier> {
  const entries = Object.entries(tiers).map(([written, tier]) => {
    const isFree =
      written.includes("*") ||
      written.startsWith("mcp__") ||
      BOX_TOOLS.has(written) ||
      clientTools.some(({ name }) => name === written);
    const name = isFree ? written : tools.spell(written);
    if (name === undefined) throw invalidField(["toolTiers", written], tools.unknown(written));
    return [name, tier];
  });
  return Object.fromEntries(entries);
}

function entryOf(server: Servers[string]): Entry {
  if (typeof server === "boolean" || "command" in server) return server;
  return server.type === "sse" ? { ...server, type: "sse" } : { ...server, type: "http" };
}

function split(
  given: Servers,
  shared: Agent["mcpServers"],
): { kept: Agent["mcpServers"]; others: Record<string, Entry> } {
  const isKept = (name: string): boolean => given[name] === true && Object.hasOwn(shared, name);
  return {
    kept: Object.fromEntries(Object.entries(shared).filter(([name]) => isKept(name))),
    others: Object.fromEntries(
      Object.entries(given).flatMap(([name, server]) => (isKept(name) ? [] : [[name, entryOf(server)]])),
    ),
  };
}

/** Where the operator gave `base` only some of a server's tools, a tenant gets no others by naming none, or more. */
function heldTo(base: Agent, servers: readonly string[], tools: readonly string[]): string[] {
  const implied = servers.flatMap((server) => {
    const ofServer = (entry: string): boolean => entry.startsWith(`mcp__${server}__`);
    const allowed = base.tools.filter(ofServer);
    const isAllowed = (entry: string): boolean =>
      allowed.length === 0 || allowed.some((each) => namesMcpTool(each, entry));
    const more = tools.findIndex((entry) => ofServer(entry) && !isAllowed(entry));
    if (more >= 0)
      throw operatorOnly(["tools", more], `of that server's tools the operator allows: ${allowed.join(", ")}.`);
    return tools.some(ofServer) ? [] : allowed;
  });
  return [...tools, ...implied];
}

/** Those whose tools `base` names. They join an agent only as a run is planned, whatever its `mcpServers`. */
function pluginServersOf({ tools }: Agent): string[] {
  return tools.flatMap((entry) => /^mcp__(plugin_.+?)__/.exec(entry)?.[1] ?? []);
}

/** `base`, one of the settings' agents, with fields that came by API. It keeps its environment. */
export function agentFrom(settings: Settings, base: Agent, fields: AgentFields, isTenants: boolean): Agent {
  const { displayName, description, metadata, annotations, environment, ...rest } = fields;
  const { policy: policyName, toolTiers, maxTurns, mcpServers, ...alike } = rest;
  const shared = serversToShare(settings, base, isTenants);
  if (isTenants) checkTenants(fields, base, shared);

  const { kept, others } = mcpServers ? split(mcpServers, shared) : { kept: base.mcpServers, others: {} };
  const source = sourceOf(settings, { agents: { [base.name]: { ...alike, mcpServers: others } } }, isTenants);
  const agent = agentAfter(base, source, settings, kept);
  const chosen = policyName === undefined ? base.policy : policyNamed(settings, policyName, isTenants);
  const tiers = toolTiers && spelt(settings, agent, toolTiers);
  const policy = tiers ? withToolTiers(chosen, tiers) : chosen;
  const operators = new Set([...Object.keys(kept), ...pluginServersOf(base)]);
  return {
    ...agent,
    tools: isTenants ? heldTo(base, [...operators], agent.tools) : agent.tools,
    annotations,
    toolTiers: tiers,
    policy: isTenants ? above(base.policy, policy) : policy,
    maxTurns: maxTurns === "unlimited" ? NO_TURN_LIMIT : (maxTurns ?? base.maxTurns),
    tenantsServers: isTenants ? Object.keys(others) : [],
  };
}
