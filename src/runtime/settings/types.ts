import type { Environment } from "../../box/environment.js";
import type { Price } from "../../engine/meter.js";
import type { Policy } from "../../policy/index.js";
import type { Toolbox } from "../../policy/tools.js";
import type { Isolation } from "../../protocol/branches.js";
import type { ClientTool } from "../../protocol/client-tools.js";
import type { Effort } from "../../protocol/controls.js";
import type { TenantLimits } from "../../protocol/tenants.js";
import type { Tier } from "../../protocol/tiers.js";
import type { McpServerConfig } from "../../sdk/index.js";
import type { SetupFiles } from "../../workspaces/setup/files.js";
import type { Plugin } from "../../workspaces/setup/plugins/plugin.js";
import type { Grant } from "../actor.js";

/** With `adapt`, the engine reaches it through a program of Longrein's that makes every tool fit the API. */
export type AgentServer = McpServerConfig & { adapt?: boolean };

/** A plugin that the operator has named. */
export interface PluginSource {
  name: string;
  /** With `git`, it lies in `checkout`, which exists once the commit has been fetched. */
  folder: string;
  git: { address: string; commit: string; checkout: string } | undefined;
}

/** A named set-up, with every default filled in. */
export interface Agent {
  name: string;
  /** Those of the settings have none. */
  version?: number;
  model: string;
  /** The others that a run may choose; any when undefined. */
  models: readonly string[] | undefined;
  /** Undefined leaves it to the engine and its variables. */
  effort: Effort | undefined;
  /** Takes over for the rest of a run whose model keeps failing. */
  fallbackModel: string | undefined;
  systemPrompt: string | undefined;
  tools: readonly string[];
  /** The caller runs these. */
  clientTools: readonly ClientTool[];
  /** The skills that it may use; all of them when undefined. */
  skills: readonly string[] | undefined;
  /** Likewise. */
  plugins: readonly string[] | undefined;
  /** `"builtin"` stands for the server of that name that an extension has. */
  mcpServers: Readonly<Record<string, AgentServer | "builtin">>;
  /** For one call of a tool, unless its server has a `timeout`. */
  mcpTimeoutSeconds: number;
  /** The servers whose tools a policy may loosen by their bare names. */
  ownServers: readonly string[];
  /** Those whose addresses a tenant gave, and which may therefore lead to no private one. */
  tenantsServers?: readonly string[];
  policy: Policy;
  /** Of a stored one, for the extension that wrote them. */
  annotations?: Readonly<Record<string, unknown>>;
  /** Already part of its `policy`. */
  toolTiers?: Readonly<Record<string, Tier>>;
  environment: Environment;
  /** For a thread that does not say. */
  isolation: Isolation;
  /** Patterns of the ignored files that a thread's own copy is given. */
  copyIgnored: readonly string[];
  memory: boolean;
  /** How long the model keeps a prompt in its cache. Undefined leaves it to the engine and its variables. */
  promptCache: "5m" | "1h" | undefined;
  maxTurns: number;
  /** For one run. */
  maxBudgetUsd: number | undefined;
  /** For all of its runs in one UTC day. */
  dailyBudgetUsd: number | undefined;
  approvalTimeoutSeconds: number;
}

export interface ModelSettings {
  baseUrl: string;
  apiKey: string | undefined;
  authToken: string | undefined;
  /** Bedrock or Vertex variables. When present they go straight to the engine, and the relay is not used. */
  cloudEnv: Readonly<Record<string, string>> | undefined;
  /** From `ANTHROPIC_CUSTOM_HEADERS`, by names in lower case. */
  headers: Readonly<Record<string, string>>;
  /** For one call. Undefined for as many as `patienceSeconds` allows. */
  maxRetries: number | undefined;
  /** How long an outage a run outlasts. */
  patienceSeconds: number;
  /** How long the model may stay silent before the request counts as failed. */
  timeoutSeconds: number;
}

export interface OidcSettings {
  issuer: string;
  clientId: string;
  /** Undefined for a public client. */
  clientSecret: string | undefined;
  clientAuth: "post" | "basic";
  /** Undefined to go by the address that the browser used. */
  redirectUrl: string | undefined;
  /** What to ask the provider for, besides `openid`. */
  scopes: readonly string[] | undefined;
  groupsClaim: string;
  sessionSeconds: number;
  groups: ReadonlyMap<string, Grant>;
}

/** Each extension declares the fields that it reads into this. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be added to.
export interface ExtensionSettings {}

export interface Settings extends ExtensionSettings {
  home: string;
  checkpointsPath: string;
  /** Holds each thread's own home and `/tmp`. */
  boxesPath: string;
  /** Holds the copies of threads on their own branches. It lies in the home or in `checkpointsPath`, and is hidden with it. */
  copiesPath: string;
  /** Holds a folder for each tenant, with the root of its workspaces. */
  tenantsPath: string;
  /** Holds the folders of threads that have no workspace, beside the copies. */
  ownFoldersPath: string;
  /** With symlinks resolved. */
  workspacesRoot: string;
  databaseUrl: string | undefined;
  host: string;
  port: number;
  /** Host names and browser origins to accept besides the server's own. */
  allowedHosts: readonly string[];
  allowedOrigins: readonly string[];
  /** An origin. Each preview has a subdomain of it. */
  previewUrl: string | undefined;
  /** Where other servers reach this process's boxes, when that cannot be told from its way to the database. 0 is any port. */
  workerAddress: { host: string; port: number } | undefined;
  /** From `LONGREIN_TOKEN`; otherwise the one in the home is used. */
  token: string | undefined;
  oidc: OidcSettings | undefined;
  /** From `LONGREIN_VAULT_KEY`. The first encrypts. */
  vaultKeys: readonly string[];
  /** The configuration files that are, or would be, in force. No agent may write them. */
  configFiles: readonly string[];
  model: ModelSettings;
  /** By model names in lower case. */
  prices: ReadonlyMap<string, Price>;
  policyEnabled: boolean;
  tools: Toolbox;
  /** From extensions: what every box shows read-only, and what is kept out of all that is stored. */
  shownFolders: readonly string[];
  secrets: readonly string[];
  /** From extensions. Each notes, for the report on a workspace or a plugin, the files there that are its business. */
  surveys: readonly ((settings: Settings, place: SetupFiles | Plugin) => Promise<void>)[];
  engines: { spare: number; max: number; idleSeconds: number; parkAfterSeconds: number };
  sandbox: {
    mode: "auto" | "required" | "off";
    allowedDomains: readonly string[];
    /** How long a thread keeps its box, and the processes in it, after its last use. */
    idleSeconds: number;
    /** Folders of cgroups that the operator has delegated. */
    cgroups: readonly string[];
  };
  /** Absolute, with symlinks resolved. */
  trustedWorkspaces: readonly string[];
  plugins: ReadonlyMap<string, PluginSource>;
  gateway: { approvalTimeoutSeconds: number };
  limits: { requestsPerMinute: number; queuedRunsPerThread: number; queuedRuns: number };
  /** For each tenant that has none of its own. */
  tenants: TenantLimits;
  /** Set only in the settings that `settingsOf` makes for a tenant. */
  tenant?: { name: string; folder: string; operatorsRoot: string };
  /** Without `reserveMb`, the reserve goes by the size of the disk. */
  checkpoints: { maxMb: number; reserveMb: number | undefined };
  agents: ReadonlyMap<string, Agent>;
  environments: ReadonlyMap<string, Environment>;
  /** The extensions' MCP servers, by whether an agent has them unless it says otherwise. */
  builtInServers: Readonly<Record<string, "default" | "named">>;
  demo: { workingDirectory: string; prompt: string; agent: string; startedAt: string } | undefined;
  /** The environment that the settings were read from. Only a few named variables ever reach an engine. */
  env: Readonly<Record<string, string | undefined>>;
  /** What was skipped or turned off, for the operator to see at start-up. */
  warnings: readonly string[];
}
