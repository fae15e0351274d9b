import type { Environment } from "../../box/environment.js";
import { loadPolicy, type Policy } from "../../policy/index.js";
import type { KnownTools } from "../../policy/rules/doubts.js";
import { OWN_TOOLS_SERVER } from "../../policy/tool-names.js";
import type { Toolbox } from "../../policy/tools.js";
import { DEFINITION_NAME } from "../../protocol/definitions.js";
import { isRecord, LongreinError } from "../../protocol/errors.js";
import type { YamlPath } from "../../util/yaml.js";
import { type Env, resolvePath } from "./environment.js";
import { readMcpServers } from "./mcp-servers.js";
import { faultAt, type Source, settingsError } from "./source.js";
import type { Agent, Settings } from "./types.js";

type Fields = Omit<Agent, "name" | "ownServers" | "environment"> & { environment: string };
type Environments = ReadonlyMap<string, Environment>;

/** What an extension adds to the choice of agents. */
export interface AgentExtras {
  /** Built-in agents, by how each differs from `default`. `policy` names a preset. */
  agents?: Readonly<Record<string, Partial<Omit<Fields, "policy">> & { policy?: string }>>;
  /** MCP servers that agents have by default, or only if they name them. The extension's `contribute` provides them. */
  servers?: Readonly<Record<string, "default" | "named">>;
}

type BuiltIns = Required<AgentExtras> & { tools: Toolbox };

function defaultAgent({ tools, servers }: BuiltIns): Fields {
  const serverNames = Object.keys(servers).filter((name) => servers[name] === "default");
  return {
    model: "sonnet",
    models: undefined,
    effort: undefined,
    fallbackModel: undefined,
    systemPrompt: undefined,
    tools: tools.offered.filter((name) => tools.get(name)?.offered === "default"),
    clientTools: [],
    skills: undefined,
    plugins: undefined,
    mcpServers: Object.fromEntries(serverNames.map((name) => [name, "builtin"])),
    policy: loadPolicy("standard"),
    environment: "default",
    isolation: "none",
    copyIgnored: [],
    memory: false,
    promptCache: undefined,
    mcpTimeoutSeconds: 300,
    maxTurns: 20,
    maxBudgetUsd: undefined,
    dailyBudgetUsd: undefined,
    approvalTimeoutSeconds: 86_400,
  };
}

export function builtInsOf(tools: Toolbox, extras: readonly AgentExtras[]): BuiltIns {
  return {
    tools,
    agents: Object.assign({ careful: { policy: "careful" } }, ...extras.map(({ agents }) => agents)),
    servers: Object.assign({}, ...extras.map(({ servers }) => servers)),
  };
}

/** Every agent, with `sources` applied from the weakest to the strongest. */
export function readAgents(
  sources: readonly Source[],
  env: Env,
  environments: Environments,
  builtIns: BuiltIns,
): Map<string, Agent> {
  const complete = (name: string, fields: Fields): Agent => {
    const environment = environments.get(fields.environment);
    if (environment) return { name, ...fields, environment, ownServers: ownServersOf(fields) };
    const message = `there is no environment "${fields.environment}". Choose one of: ${[...environments.keys()].join(", ")}.`;
    const source = sources.findLast(({ config }) => config.agents?.[name]?.environment === fields.environment);
    throw source ? faultAt(source, ["agents", name, "environment"], message) : settingsError(message);
  };
  const clientTools = sources
    .flatMap(({ config }) => Object.values(config.agents ?? {}))
    .flatMap((agent) => agent?.clientTools?.map(({ name }) => name) ?? []);
  const known = { tools: builtIns.tools, servers: thirdPartyServers(sources, builtIns), clientTools };
  const configure = (name: string, base: Fields): Fields =>
    sources.reduce((fields, source) => applySource(fields, source, name, env, builtIns, known), base);
  const base = configure("default", defaultAgent(builtIns));
  const agents = new Map([["default", complete("default", base)]]);
  for (const [name, { policy, ...fields }] of Object.entries(builtIns.agents)) {
    const own = { ...base, ...fields, policy: policy ? loadPolicy(policy) : base.policy };
    agents.set(name, complete(name, configure(name, own)));
  }
  for (const name of sources.flatMap(({ config }) => Object.keys(config.agents ?? {}))) {
    if (!agents.has(name)) agents.set(name, complete(name, configure(name, base)));
  }
  return agents;
}

/** `base` with what `source` says of it. Its servers are the source's, and those of `kept`. */
export function agentAfter(base: Agent, source: Source, settings: Settings, kept: Agent["mcpServers"]): Agent {
  const { tools, builtInServers: servers, env } = settings;
  const before = { ...base, environment: base.environment.name };
  const after = applySource(before, source, base.name, env, { tools, servers, agents: {} }, { tools });
  const fields = { ...after, mcpServers: { ...kept, ...after.mcpServers } };
  checkMemoryServer(fields, source, ["agents", base.name, "mcpServers"]);
  return { ...fields, name: base.name, environment: base.environment, ownServers: ownServersOf(fields) };
}

function checkMemoryServer({ memory, mcpServers }: Fields, source: Source, at: YamlPath): void {
  if (memory && mcpServers.memory)
    throw faultAt(source, at, 'with memory on, the server name "memory" is taken. Give your server another name.');
}

/** Those of all agents. Undefined if a plugin or a trusted workspace may bring its own. */
function thirdPartyServers(sources: readonly Source[], builtIns: BuiltIns): string[] | undefined {
  if (sources.some(({ config }) => config.trustedWorkspaces?.length || config.plugins)) return undefined;
  const agents = sources.flatMap(({ config }) => Object.values(config.agents ?? {}));
  const entries = agents.flatMap((agent) => Object.entries(agent?.mcpServers ?? {}));
  const isOwn = (name: string, entry: unknown): boolean =>
    Object.hasOwn(builtIns.servers, name) && !(isRecord(entry) && Object.keys(entry).length > 0);
  return [...new Set(entries.flatMap(([name, entry]) => (isOwn(name, entry) ? [] : name)))];
}

function ownServersOf(fields: Fields): string[] {
  const builtIn = Object.keys(fields.mcpServers).filter((server) => fields.mcpServers[server] === "builtin");
  return [OWN_TOOLS_SERVER, ...builtIn, ...(fields.memory ? ["memory"] : [])];
}

function applySource(
  base: Fields,
  source: Source,
  name: string,
  env: Env,
  { tools, servers }: BuiltIns,
  known: KnownTools,
): Fields {
  const { agents } = source.config;
  if (!agents || !Object.hasOwn(agents, name)) return base;
  const at = ["agents", name];
  if (!DEFINITION_NAME.test(name))
    throw faultAt(source, at, "use up to 64 letters, digits, dots, - and _ in its name.");
  const given = agents[name] ?? {};
  const fields: Fields = {
    model: given.model ?? base.model,
    models: given.models ?? base.models,
    effort: given.effort ?? base.effort,
    fallbackModel: given.fallbackModel ?? base.fallbackModel,
    systemPrompt: given.systemPrompt ?? base.systemPrompt,
    tools: given.tools ? readTools(tools, given.tools, source, [...at, "tools"]) : base.tools,
    clientTools: given.clientTools ?? base.clientTools,
    skills: given.skills ?? base.skills,
    plugins: given.plugins ?? base.plugins,
    mcpServers:
      given.mcpServers === undefined
        ? base.mcpServers
        : readMcpServers(given.mcpServers ?? {}, source, [...at, "mcpServers"], env, Object.keys(servers)),
    policy: given.policy ? readPolicy(given.policy, source, [...at, "policy"], env, known) : base.policy,
    environment: given.environment ?? base.environment,
    isolation: given.isolation ?? base.isolation,
    copyIgnored: given.copyIgnored ?? base.copyIgnored,
    memory: given.memory ?? base.memory,
    promptCache: given.promptCache ?? base.promptCache,
    mcpTimeoutSeconds: given.mcpTimeoutSeconds ?? base.mcpTimeoutSeconds,
    maxTurns: given.maxTurns ?? base.maxTurns,
    maxBudgetUsd: given.maxBudgetUsd ?? base.maxBudgetUsd,
    dailyBudgetUsd: given.dailyBudgetUsd ?? base.dailyBudgetUsd,
    approvalTimeoutSeconds: given.approvalTimeoutSeconds ?? base.approvalTimeoutSeconds,
  };
  for (const [index, tool] of given.clientTools?.entries() ?? []) {
    const clash = tools.clashOf(tool.name);
    if (clash) throw faultAt(source, [...at, "clientTools", index, "name"], clash);
  }
  checkMemoryServer(fields, source, at);
  const had = [...Object.keys(fields.mcpServers), ...ownServersOf(fields)];
  for (const [index, tool] of (known.servers && given.tools)?.entries() ?? []) {
    if (!tool.startsWith("mcp__") || had.some((server) => `${tool}__`.startsWith(`mcp__${server}__`))) continue;
    source.warnAt([...at, "tools", index], `Agent "${name}" has no MCP server for ${tool}. Add it to mcpServers.`);
  }
  return fields;
}

function readTools(known: Toolbox, names: readonly string[], source: Source, at: YamlPath): string[] {
  const tools = names.map((name, index) => {
    const tool = known.spell(name);
    if (tool) return tool;
    throw faultAt(source, [...at, index], known.unknown(name));
  });
  return [...new Set(tools)];
}

function readPolicy(nameOrFile: string, source: Source, at: YamlPath, env: Env, known: KnownTools): Policy {
  try {
    const name = nameOrFile.startsWith("~") ? resolvePath(env, source.baseDir, nameOrFile) : nameOrFile;
    return loadPolicy(name, { baseDir: source.baseDir, known });
  } catch (error) {
    // A fault inside the policy file already points at its own line.
    if (error instanceof LongreinError && !error.details.file) throw faultAt(source, at, error.message);
    throw error;
  }
}
