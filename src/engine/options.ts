import { dirname } from "node:path";
import { IN_BOX } from "../box/paths.js";
import { scratchRoot } from "../box/scratch-root.js";
import type { BoxSpec } from "../box/spec.js";
import { NOT_FOR_FILE_TOOLS, SERVER_COMMAND, type StdioServer, type View } from "../box/view.js";
import { exemptHosts, proxyAddress } from "../network/operator-proxy.js";
import type { Effort } from "../protocol/controls.js";
import type { ClaudeAgentOptions, McpServerConfig, SandboxSettings } from "../sdk/index.js";
import { pathOutside } from "../util/paths.js";
import type { Unwanted } from "../workspaces/setup/above.js";
import type { EngineEvent } from "./listener.js";
import type { Price } from "./meter.js";
import type { RelayPass } from "./relay.js";
import { PROJECT_NAME, type Scratch } from "./scratch.js";
import { sectionsOf, type Topics } from "./topics.js";

/** What is fixed when an engine starts. Engines with equal specs can stand in for each other. */
export interface EngineSpec {
  workspace: string;
  model: string;
  effort: Effort | undefined;
  systemPrompt: {
    text: string;
    /** A conversation keeps those that it began with. */
    topics: Topics;
    /** What only this thread has. */
    ownEnd: string | undefined;
    /** Otherwise it is added to the engine's own prompt for coding. */
    alone: boolean;
  };
  /** The engine's own tools. */
  tools: string[];
  /** Servers that the engine starts or connects to. */
  mcpServers: Record<string, McpServerConfig>;
  /** Whether the workspace's own settings, hooks and MCP entries may run. */
  trusted: boolean;
  /** Those that the engine does not load itself. It lists them in a message, not in the prefix. */
  subagents: NonNullable<ClaudeAgentOptions["agents"]>;
  /** Those for which a plugin has a hook. */
  pluginEvents: EngineEvent[];
  /** The workspace's `Read` rules that deny. */
  deniedReads: string[];
  /** What it would find above a trusted workspace. */
  unwanted: Unwanted | undefined;
  /** Changes with a trusted workspace's settings files, which an engine in a view does not load again. */
  settingsStamp: string | undefined;
  /** The thread's box. With it, the engine runs in a view. */
  box: BoxSpec | undefined;
  /** The variables of the agent's environment, for commands that have no box. */
  commandEnv: Readonly<Record<string, string>>;
  /** The engine's own sandbox, where no box can be made. */
  sandbox:
    | { denyRead: string[]; allowRead: string[]; allowWrite?: string[]; denyWrite: string[]; allowedDomains: string[] }
    | undefined;
  /** Bedrock or Vertex settings; with them the engine reaches the model without the relay. */
  cloudEnv: Readonly<Record<string, string>> | undefined;
  /** Only with `cloudEnv`, where the engine sees the model's faults and Longrein does not. */
  fallbackModel?: string | undefined;
  promptCache: "5m" | "1h" | undefined;
  /** For a call to a server that the engine starts or connects to. */
  mcpTimeoutSeconds: number;
}

export interface EngineDefaults {
  /** The operator's environment. Only the variables named below are taken from it. */
  env: Readonly<Record<string, string | undefined>>;
  path: string;
  maxRetries: number | undefined;
  patienceSeconds: number;
  timeoutSeconds: number;
  prices: ReadonlyMap<string, Price>;
}

/** The longest that a timer can wait, about 24 days. */
const NEVER_MS = String(2 ** 31 - 1);
/** The most that the engine accepts. By default it drops any request, streamed or not, after five silent minutes. */
const LONGEST_IDLE_MS = String(30 * 60_000);

/** Behind the relay the engine retries only an answer that breaks off, and the relay keeps the time. */
function retrying({ cloudEnv }: EngineSpec, defaults: EngineDefaults): Record<string, string> {
  const { maxRetries, patienceSeconds, timeoutSeconds } = defaults;
  // The engine's waits reach 32 s in six tries.
  const tries = cloudEnv ? 6 + Math.ceil(patienceSeconds / 32) : 10;
  return {
    CLAUDE_CODE_MAX_RETRIES: String(maxRetries ?? tries),
    ...(cloudEnv
      ? { API_TIMEOUT_MS: String(timeoutSeconds * 1000) }
      : {
          API_TIMEOUT_MS: NEVER_MS,
          CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: NEVER_MS,
          CLAUDE_STREAM_IDLE_TIMEOUT_MS: LONGEST_IDLE_MS,
        }),
  };
}

const INHERITED =
  /^(PATHEXT|SYSTEMROOT|COMSPEC|LANG|LC_\w+|TZ|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|ANTHROPIC_DEFAULT_\w+_MODEL|CLAUDE_CODE_(MAX_OUTPUT_TOKENS|EFFORT_LEVEL)|ENABLE_PROMPT_CACHING_1H)$/i;

function environment(
  spec: EngineSpec,
  defaults: EngineDefaults,
  scratch: Scratch,
  pass: RelayPass,
  view: View | undefined,
): ClaudeAgentOptions["env"] {
  const seen = (path: string): string => (view ? IN_BOX.engine + path.slice(scratch.folder.length) : path);
  const proxies = (["HTTPS_PROXY", "HTTP_PROXY"] as const).map((name) => [name, proxyAddress(defaults.env, name)]);
  return {
    ...Object.fromEntries(Object.entries(defaults.env).filter(([name]) => INHERITED.test(name))),
    // As an option, it would yield to the operator's variable.
    ...(spec.effort && { CLAUDE_CODE_EFFORT_LEVEL: spec.effort }),
    ...(spec.cloudEnv ?? { ANTHROPIC_BASE_URL: pass.url, ANTHROPIC_API_KEY: pass.token }),
    ...Object.fromEntries(proxies.filter(([, address]) => address)),
    NO_PROXY: ["127.0.0.1", ...exemptHosts(defaults.env)].join(","),
    PATH: pathOutside(spec.workspace, defaults.path),
    HOME: seen(scratch.home),
    CLAUDE_CONFIG_DIR: seen(scratch.config),
    // Its sockets go here, and are removed with the rest even if the engine is killed.
    TMPDIR: seen(scratch.temporary),
    ...(view?.env ?? { CLAUDE_ENV_FILE: scratch.commandSetUp, CLAUDE_CODE_TMPDIR: scratch.writable }),
    CLAUDE_CODE_PROJECT_DIR_NAME: PROJECT_NAME,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
    // It would read instructions up to `/`, and their imports from anywhere.
    CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1",
    CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING: "1",
    // The transcript is written before the result is sent.
    CLAUDE_CODE_EAGER_FLUSH: "1",
    ...retrying(spec, defaults),
    // The relay must tell the agent's requests from those that summarise the conversation.
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: "1",
    // Our in-process tools keep their own names, such as ListDir and Skill.
    CLAUDE_AGENT_SDK_MCP_NO_PREFIX: "1",
    ENABLE_TOOL_SEARCH: "false",
    MCP_TOOL_TIMEOUT: String(spec.mcpTimeoutSeconds * 1000),
    // Its own limit on a silent call would cut a longer one short.
    CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: "0",
    // Only the engine knows whether a subagent's report has yet to reach its parent.
    CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: "1",
    // A subagent in the background may wait for a person, or for the model, as long as any other.
    CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS: NEVER_MS,
    // Otherwise the engine has task tools in place of TodoWrite.
    CLAUDE_CODE_ENABLE_TASKS: "0",
  };
}

function sandboxSettings(spec: EngineSpec, scratch: Scratch, cliPath: string): SandboxSettings {
  if (!spec.sandbox) return { enabled: false };
  const { denyRead, allowRead, allowWrite = [], denyWrite, allowedDomains } = spec.sandbox;
  const hidden = ["ANTHROPIC_API_KEY", ...Object.keys(spec.cloudEnv ?? {})];
  return {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    autoAllowBashIfSandboxed: false,
    network: { allowedDomains },
    filesystem: {
      denyRead: [...denyRead, scratchRoot()],
      // The engine runs its own program inside the sandbox, and may be installed under a hidden folder.
      allowRead: [...allowRead, scratch.folder, dirname(cliPath)],
      allowWrite: [scratch.writable, ...allowWrite],
      denyWrite,
    },
    credentials: { envVars: hidden.map((name) => ({ name, mode: "deny" })) },
  };
}

/** The operator's servers that are programs. Longrein starts them outside the view. */
export function stdioServersOf({ mcpServers }: EngineSpec): Record<string, StdioServer> {
  return Object.fromEntries(
    Object.entries(mcpServers).flatMap(([name, server]) => ("command" in server ? [[name, server]] : [])),
  );
}

type Servers = Pick<EngineSpec, "mcpServers">;

function optionsInView(
  spec: EngineSpec,
  view: View,
): Pick<ClaudeAgentOptions, "cliPath" | "spawnClaudeCodeProcess"> & Servers {
  const standIns = Object.entries(stdioServersOf(spec)).map(([name, server]) => [
    name,
    { ...server, command: SERVER_COMMAND, args: [name], env: {} },
  ]);
  return {
    cliPath: IN_BOX.engineProgram,
    spawnClaudeCodeProcess: (launch) => view.spawn(launch),
    mcpServers: { ...spec.mcpServers, ...Object.fromEntries(standIns) },
  };
}

/** Nothing is pre-approved, and nothing of the operator's or the workspace's own set-up is loaded unless trusted. */
export function engineOptions(
  spec: EngineSpec,
  defaults: EngineDefaults,
  scratch: Scratch,
  pass: RelayPass,
  cliPath: string,
  view: View | undefined,
): Omit<ClaudeAgentOptions, "mcpServers"> & Servers {
  const { topics, ownEnd, alone } = spec.systemPrompt;
  const text = [spec.systemPrompt.text, ...sectionsOf(topics), ownEnd].filter(Boolean).join("\n\n");
  return {
    ...(view ? optionsInView(spec, view) : { cliPath, mcpServers: spec.mcpServers }),
    cwd: spec.workspace,
    inheritEnv: false,
    env: environment(spec, defaults, scratch, pass, view),
    model: spec.model,
    fallbackModel: spec.fallbackModel === spec.model ? undefined : spec.fallbackModel,
    tools: spec.tools,
    agents: spec.subagents,
    // Without `snapshot: false` a resumed thread would keep its first prompt though its agent has changed.
    systemPrompt: alone
      ? { type: "custom", prompt: text, snapshot: false }
      : { type: "preset", preset: "claude_code", append: text, snapshot: false },
    permissionMode: "default",
    // The engine would offer the model skills that our Skill tool does not have, and a subagent for its own terminal.
    skills: [],
    disallowedTools: ["statusline-setup", ...(spec.unwanted?.subagents ?? [])].map((name) => `Agent(${name})`),
    settingSources: spec.trusted ? ["project", "local"] : [],
    projectConfigRoot: spec.unwanted?.settings ? spec.workspace : undefined,
    strictMcpConfig: !spec.trusted,
    includePartialMessages: true,
    forwardSubagentText: true,
    // With a title, the engine makes no model call to invent one.
    title: "Longrein",
    sandbox: sandboxSettings(spec, scratch, cliPath),
    settingsDelivery: "initialize",
    settings: {
      permissions: { deny: [...(view ? NOT_FOR_FILE_TOOLS : []), ...spec.deniedReads] },
      promptCacheTtl: spec.promptCache,
      disableBundledSkills: true,
      disableSkillShellExecution: true,
      disableAllHooks: false,
      enableAllProjectMcpServers: spec.trusted,
      disabledMcpjsonServers: spec.unwanted?.servers,
      // It would run `git status` outside the sandbox, with the workspace's own git settings.
      includeGitInstructions: false,
      // The check asks a host other than the model's; the policy has already judged the address.
      skipWebFetchPreflight: true,
    },
  };
}
