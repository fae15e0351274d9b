// An agent's tools as the API has them, and as the runtime does.
import type {
  BetaManagedAgentsAgent,
  BetaManagedAgentsAgentToolConfig,
  BetaManagedAgentsAgentToolsetDefaultConfig,
} from "@anthropic-ai/sdk/resources/beta/agents/agents";
import type { ToolCall } from "../../policy/index.js";
import type { AgentOverrides } from "../../protocol/agents.js";
import { WRITE_TOOL } from "../../protocol/box-tools.js";
import { isRecord } from "../../protocol/errors.js";
import type { Tier } from "../../protocol/tiers.js";
import { hostOfUrl, isAllowedHost } from "../../util/hosts.js";
import { ENGINE_TOOLS, toolsetName } from "./events/tools.js";
import { invalid } from "./ids.js";
import type { ToolParams } from "./wire/agents.js";

export type ToolSetup = Pick<BetaManagedAgentsAgent, "tools" | "mcp_servers">;
type Tool = ToolSetup["tools"][number];
type Setting = BetaManagedAgentsAgentToolsetDefaultConfig;
type Policy = Setting["permission_policy"]["type"];
type GivenSetting = { [Key in keyof Setting]?: Setting[Key] | null };
type GivenConfig = NonNullable<Extract<ToolParams, { type: "agent_toolset_20260401" }>["configs"]>[number];

export type NamedTool = { name: string; policy: Policy } & (
  | { kind: "own" | "custom" }
  | { kind: "mcp"; server: string }
);

const ALLOWED: Setting = { enabled: true, permission_policy: { type: "always_allow" } };
const ASKED: Setting = { enabled: true, permission_policy: { type: "always_ask" } };
const TIERS = { always_allow: "autonomous", always_ask: "confirm", auto: undefined } as const;

function settingOf(given: GivenSetting | null | undefined, base: Setting): Setting {
  return {
    enabled: given?.enabled ?? base.enabled,
    permission_policy: given?.permission_policy ?? base.permission_policy,
  };
}

function configOf(given: GivenConfig, base: Setting): BetaManagedAgentsAgentToolConfig {
  const setting = settingOf(given, base);
  switch (given.name) {
    case "web_fetch": {
      const { name, allowed_domains, blocked_domains } = given;
      return { ...setting, name, type: name, url_sources: null, allowed_domains, blocked_domains };
    }
    case "web_search":
      return { ...setting, name: given.name, type: given.name };
    default:
      return { ...setting, ...PLAIN_TOOLS[given.name] };
  }
}

function twice<Name extends string>(name: Name): { name: Name; type: Name } {
  return { name, type: name };
}

const PLAIN_TOOLS = {
  bash: twice("bash"),
  read: twice("read"),
  write: twice("write"),
  edit: twice("edit"),
  glob: twice("glob"),
  grep: twice("grep"),
};

/** With every default filled in. */
export function resolveTools(given: readonly ToolParams[]): Tool[] {
  return given.map((tool): Tool => {
    if (tool.type === "custom") return { ...tool, permission_policy: tool.permission_policy ?? undefined };
    const base = settingOf(tool.default_config, tool.type === "mcp_toolset" ? ASKED : ALLOWED);
    if (tool.type !== "mcp_toolset")
      return { ...tool, default_config: base, configs: (tool.configs ?? []).map((config) => configOf(config, base)) };
    const configs = (tool.configs ?? []).map((config) => ({ name: config.name, ...settingOf(config, base) }));
    return { ...tool, default_config: base, configs };
  });
}

/** As a part of a tool's name for the model, where `__` ends a server's. */
function spelt(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

export function serverKey(name: string): string {
  return spelt(name).replace(/_+/g, "_").replace(/^_|_$/g, "").slice(0, 48) || "server";
}

function refuseRepeats(what: string, names: readonly string[]): void {
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined) throw invalid("invalid_request", `${what} "${repeated}" is given twice. Give it once.`);
}

export function checkTools({ tools, mcp_servers }: ToolSetup): void {
  const served = tools.flatMap((tool) => (tool.type === "mcp_toolset" ? tool.mcp_server_name : []));
  const servers = mcp_servers.map(({ name }) => name);
  refuseRepeats("mcp_servers: the name", servers.map(serverKey));
  refuseRepeats("tools: the toolset of", served);
  refuseRepeats(
    "tools:",
    tools.flatMap((tool) => (tool.type === "mcp_toolset" ? [] : tool.type === "custom" ? tool.name : tool.type)),
  );
  for (const tool of tools)
    if (tool.type !== "custom")
      refuseRepeats(
        "tools: the config of",
        tool.configs.map(({ name }) => name),
      );
  const unknown = served.find((name) => !servers.includes(name));
  if (unknown !== undefined) throw invalid("invalid_request", `tools: there is no server "${unknown}" in mcp_servers.`);
  const unused = servers.find((name) => !served.includes(name));
  if (unused !== undefined)
    throw invalid("invalid_request", `mcp_servers: no mcp_toolset in tools names "${unused}". Add one, or remove it.`);
}

function ownSetting({ tools }: ToolSetup, name: string): Setting | undefined {
  const toolset = tools.find((tool) => tool.type === "agent_toolset_20260401");
  return toolset?.configs.find((config) => config.name === name) ?? toolset?.default_config;
}

type ToolFields = Required<Pick<AgentOverrides, "tools" | "toolTiers" | "clientTools" | "mcpServers">>;

/** The agent gets these tools and no others. */
export function toolFields(setup: ToolSetup): ToolFields {
  const fields: ToolFields = { tools: [], toolTiers: {}, clientTools: [], mcpServers: {} };
  const setTier = (tool: string, tier: Tier | undefined): void =>
    void (tier && Object.assign(fields.toolTiers, { [tool]: tier }));
  for (const [name, tool] of Object.entries(ENGINE_TOOLS)) {
    const { enabled, permission_policy } = ownSetting(setup, name) ?? {};
    if (!enabled || !permission_policy) continue;
    fields.tools.push(tool);
    setTier(tool, TIERS[permission_policy.type]);
    // A command that was allowed, or confirmed, may do what it does with the session's credentials.
    if (name === "bash" && permission_policy.type !== "auto") setTier(WRITE_TOOL, "autonomous");
  }
  for (const tool of setup.tools) {
    if (tool.type === "custom") {
      fields.clientTools.push({ name: tool.name, description: tool.description, inputSchema: tool.input_schema });
      if (tool.permission_policy?.type === "always_ask") setTier(tool.name, "confirm");
    }
    if (tool.type !== "mcp_toolset") continue;
    const { configs, default_config: rest } = tool;
    const server = setup.mcp_servers.find(({ name }) => name === tool.mcp_server_name);
    const enabled = configs.filter((config) => config.enabled);
    if (!server || (!rest.enabled && enabled.length === 0)) continue;
    const prefix = `mcp__${serverKey(server.name)}__`;
    fields.mcpServers[serverKey(server.name)] = { type: "http", url: server.url };
    if (!rest.enabled) fields.tools.push(...enabled.map(({ name }) => prefix + spelt(name)));
    const restTier = rest.enabled ? TIERS[rest.permission_policy.type] : undefined;
    setTier(`${prefix}*`, restTier);
    for (const config of configs) {
      // Under a pattern, a tool cannot be left to the policy, which would ask about it.
      const tier = TIERS[config.permission_policy.type] ?? (restTier && "confirm");
      setTier(prefix + spelt(config.name), config.enabled ? tier : "forbidden");
    }
  }
  return fields;
}

/** For an agent that was made or changed at another door. What the API has no word for is left out. */
export function toolSetupOf({
  tools = [],
  toolTiers = {},
  clientTools = [],
  mcpServers = {},
}: AgentOverrides): ToolSetup {
  const policyOf = (tool: string): Setting["permission_policy"] => {
    const tier = toolTiers[tool];
    return { type: tier === "autonomous" ? "always_allow" : tier === "confirm" ? "always_ask" : "auto" };
  };
  const configs = [...Object.values(PLAIN_TOOLS), twice("web_fetch"), twice("web_search")]
    .filter(({ name }) => tools.includes(ENGINE_TOOLS[name]))
    .map((config) => ({ ...config, enabled: true, permission_policy: policyOf(ENGINE_TOOLS[config.name]) }));
  const servers = Object.entries(mcpServers).flatMap(([name, server]) =>
    typeof server === "object" && "url" in server ? { type: "url" as const, name, url: server.url } : [],
  );
  return {
    mcp_servers: servers,
    tools: resolveTools([
      { type: "agent_toolset_20260401", default_config: { enabled: false }, configs },
      ...servers.map(
        ({ name }): ToolParams => ({
          type: "mcp_toolset",
          mcp_server_name: name,
          default_config: { permission_policy: policyOf(`mcp__${name}__*`) },
        }),
      ),
      ...clientTools.map(
        ({ name, description, inputSchema }): ToolParams => ({
          type: "custom",
          name,
          description,
          input_schema: { ...inputSchema, type: "object" },
          permission_policy: policyOf(name),
        }),
      ),
    ]),
  };
}

/** What the API calls a tool of the runtime's. */
export function toolNamed(setup: ToolSetup, engineName: string): NamedTool {
  const custom = setup.tools.find((tool) => tool.type === "custom" && tool.name === engineName);
  if (custom?.type === "custom")
    return { kind: "custom", name: engineName, policy: custom.permission_policy?.type ?? "always_allow" };
  const [, key, bare] = /^mcp__(.+?)__(.+)$/s.exec(engineName) ?? [];
  if (key === undefined || bare === undefined) {
    const name = toolsetName(engineName);
    const setting = Object.hasOwn(ENGINE_TOOLS, name) ? ownSetting(setup, name) : undefined;
    return { kind: "own", name, policy: setting?.permission_policy.type ?? "auto" };
  }
  const toolset = setup.tools
    .filter((tool) => tool.type === "mcp_toolset")
    .find((tool) => serverKey(tool.mcp_server_name) === key);
  const config = toolset?.configs.find(({ name }) => spelt(name) === bare);
  const policy = (config ?? toolset?.default_config)?.permission_policy.type ?? "auto";
  return { kind: "mcp", server: toolset?.mcp_server_name ?? key, name: config?.name ?? bare, policy };
}

/** Holds web_fetch to its lists of domains. */
export function fetchRefusal({ tools }: ToolSetup, { tool, input }: ToolCall): string | undefined {
  if (tool !== ENGINE_TOOLS.web_fetch || !isRecord(input)) return undefined;
  const toolset = tools.find((each) => each.type === "agent_toolset_20260401");
  const { allowed_domains, blocked_domains } = toolset?.configs.find((config) => config.name === "web_fetch") ?? {};
  const host = hostOfUrl(String(input.url)) ?? "";
  const isAmong = (domains: string[]): boolean =>
    isAllowedHost(
      host,
      domains.flatMap((each) => [each, `*.${each}`]),
    );
  if (allowed_domains && !isAmong(allowed_domains))
    return `This agent may fetch only from ${allowed_domains.join(", ")}.`;
  return blocked_domains && isAmong(blocked_domains) ? `This agent may not fetch from ${host}.` : undefined;
}
