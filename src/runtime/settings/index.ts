import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { EXTENSIONS } from "../../extensions/index.js";
import { invalidRequest } from "../../protocol/parse.js";
import { isInside } from "../../util/paths.js";
import { TOOLS } from "../tools/index.js";
import { builtInsOf, readAgents } from "./agents.js";
import { findConfig } from "./config-file.js";
import { readCustomHeaders } from "./custom-headers.js";
import {
  checkHeaderValue,
  configFromEnv,
  defaultHome,
  type Env,
  readFlag,
  readModel,
  readText,
  resolvePath,
} from "./environment.js";
import { readEnvironments } from "./environments.js";
import { readOidc } from "./oidc.js";
import { readPlugins } from "./plugins.js";
import { type Config, configSchema, type RuntimeOptions } from "./schema.js";
import { faultAt, requireFolder, type SettingsReader, type Source, settingsError, sourceInMemory } from "./source.js";
import type { ExtensionSettings, Settings } from "./types.js";
import { readVaultKeys } from "./vault-keys.js";
import { parseWorkerAddress } from "./worker-address.js";

export { hasModelCredentials } from "./environment.js";
export type { RuntimeOptions } from "./schema.js";
export type { Settings } from "./types.js";

const POLICY_OFF =
  "ENABLE_HOOKS is false, so the policy is off and every tool call runs unasked. The sandbox and the audit trail stay.";

/**
 * Reads options, then the environment, then `longrein.yaml`: the first to give a setting wins. Writes nothing.
 * `defaultRoot` takes the current folder's place as the root when neither the options nor the environment name one.
 */
export function loadSettings(options: RuntimeOptions = {}, defaultRoot?: string): Settings {
  const {
    env = process.env,
    cwd: givenCwd,
    config,
    home: givenHome,
    workspacesRoot,
    token,
    databaseUrl,
    ...rest
  } = options;
  const cwd = resolve(givenCwd ?? ".");
  const pathOf = (name: string, given?: string): string | undefined => {
    const path = given ?? readText(env, name);
    return path === undefined ? undefined : resolvePath(env, cwd, path);
  };

  const home = pathOf("LONGREIN_HOME", givenHome) ?? defaultHome(env);
  if (existsSync(home)) requireFolder("LONGREIN_HOME", home);
  const namedRoot = pathOf("WORKSPACES_ROOT", workspacesRoot);
  const root = requireFolder("WORKSPACES_ROOT", namedRoot ?? defaultRoot ?? cwd);
  // Narrowing the default root to one of its subfolders makes the rest of it no more trustworthy.
  const here = namedRoot === undefined && existsSync(cwd) ? realpathSync(cwd) : root;
  const roots = [isInside(here, root) ? here : root];
  const named = config === undefined ? undefined : resolvePath(env, cwd, config);
  const file = findConfig({ named, cwd, home, roots });

  const inMemory = [configFromEnv(env), parseOptions(rest)].map((each) => sourceInMemory(each, cwd));
  const sources = file.source ? [file.source, ...inMemory] : inMemory;
  const sections = mergeSections(sources);
  const environments = readEnvironments(sources, env, sections.sandbox.allowedDomains);
  const builtIns = builtInsOf(TOOLS, EXTENSIONS);
  const agents = readAgents(sources, env, environments, builtIns);
  const policyEnabled = readFlag(env, "ENABLE_HOOKS") ?? true;
  const reader: SettingsReader = {
    sources,
    home,
    text: (name) => readText(env, name),
    flag: (name) => readFlag(env, name),
    path: pathOf,
  };
  const oidc = readOidc(reader, root);
  const added = EXTENSIONS.map(({ settings }) => settings?.(reader) ?? {});
  const ofExtensions: ExtensionSettings = Object.assign({}, ...added);

  return {
    ...ofExtensions,
    ...sections,
    home,
    checkpointsPath: pathOf("LONGREIN_CHECKPOINTS_PATH") ?? join(home, "checkpoints"),
    boxesPath: pathOf("LONGREIN_BOXES_PATH") ?? join(home, "boxes"),
    // Workers that share their checkpoints then share the copies too.
    copiesPath: join(pathOf("LONGREIN_CHECKPOINTS_PATH") ?? home, "copies"),
    tenantsPath: pathOf("LONGREIN_TENANTS_PATH") ?? join(home, "tenants"),
    ownFoldersPath: join(pathOf("LONGREIN_CHECKPOINTS_PATH") ?? home, "folders"),
    workspacesRoot: root,
    databaseUrl: checkDatabaseUrl(databaseUrl ?? readText(env, "LONGREIN_DATABASE_URL")),
    workerAddress: parseWorkerAddress(readText(env, "LONGREIN_WORKER_ADDRESS")),
    token: checkHeaderValue("LONGREIN_TOKEN", token ?? readText(env, "LONGREIN_TOKEN")),
    vaultKeys: readVaultKeys(env),
    configFiles: [...new Set([...file.candidates, ...[...agents.values()].flatMap(({ policy }) => policy.files)])],
    model: readModel(env),
    prices: readPrices(sources),
    policyEnabled,
    tools: TOOLS,
    surveys: added.flatMap(({ surveys = [] }) => surveys),
    shownFolders: added.flatMap(({ shownFolders = [] }) => shownFolders),
    secrets: [...added.flatMap(({ secrets = [] }) => secrets), ...(oidc?.clientSecret ? [oidc.clientSecret] : [])],
    oidc,
    trustedWorkspaces: readTrusted(sources, env),
    plugins: readPlugins(sources, { env, home, root, environments }),
    agents,
    environments,
    builtInServers: builtIns.servers,
    demo: undefined,
    env,
    warnings: [
      ...file.warnings,
      ...readCustomHeaders(env).warnings,
      ...sources.flatMap(({ warnings }) => warnings),
      ...new Set([...agents.values()].flatMap(({ policy }) => policy.warnings)),
      ...(policyEnabled ? [] : [POLICY_OFF]),
    ],
  };
}

type Sections = Pick<
  Settings,
  | "host"
  | "port"
  | "allowedHosts"
  | "allowedOrigins"
  | "previewUrl"
  | "engines"
  | "sandbox"
  | "gateway"
  | "limits"
  | "tenants"
  | "checkpoints"
>;

function mergeSections(sources: readonly Source[]): Sections {
  const get = <T>(pick: (config: Config) => T | null | undefined): T | undefined =>
    sources.reduce<T | undefined>((value, { config }) => pick(config) ?? value, undefined);
  const max = get((config) => config.engines?.max) ?? 8;
  return {
    host: get((config) => config.host) ?? "127.0.0.1",
    port: get((config) => config.port) ?? 8082,
    allowedHosts: get((config) => config.allowedHosts) ?? [],
    allowedOrigins: get((config) => config.allowedOrigins) ?? [],
    previewUrl: get((config) => config.previewUrl),
    engines: {
      spare: Math.min(get((config) => config.engines?.spare) ?? 1, max),
      max,
      idleSeconds: get((config) => config.engines?.idleSeconds) ?? 120,
      parkAfterSeconds: get((config) => config.engines?.parkAfterSeconds) ?? 30,
    },
    sandbox: {
      mode: get((config) => config.sandbox?.mode) ?? "auto",
      allowedDomains: get((config) => config.sandbox?.allowedDomains) ?? [],
      idleSeconds: get((config) => config.sandbox?.idleSeconds) ?? 1800,
      cgroups: get((config) => config.sandbox?.cgroups) ?? [],
    },
    gateway: { approvalTimeoutSeconds: get((config) => config.gateway?.approvalTimeoutSeconds) ?? 60 },
    limits: {
      requestsPerMinute: get((config) => config.limits?.requestsPerMinute) ?? 60_000,
      queuedRunsPerThread: get((config) => config.limits?.queuedRunsPerThread) ?? 100,
      queuedRuns: get((config) => config.limits?.queuedRuns) ?? 10_000,
    },
    tenants: {
      runsAtOnce: get((config) => config.tenants?.runsAtOnce) ?? Math.ceil(max / 2),
      queuedRuns: get((config) => config.tenants?.queuedRuns) ?? 1000,
      threads: get((config) => config.tenants?.threads) ?? 100_000,
      threadsPerMinute: get((config) => config.tenants?.threadsPerMinute) ?? 600,
      dailyBudgetUsd: get((config) => config.tenants?.dailyBudgetUsd) ?? null,
      monthlyBudgetUsd: get((config) => config.tenants?.monthlyBudgetUsd) ?? null,
      diskMb: get((config) => config.tenants?.diskMb) ?? null,
    },
    checkpoints: {
      maxMb: get((config) => config.checkpoints?.maxMb) ?? 20_480,
      reserveMb: get((config) => config.checkpoints?.reserveMb),
    },
  };
}

function readPrices(sources: readonly Source[]): Settings["prices"] {
  const entries = sources.flatMap((source) =>
    Object.entries(source.config.prices ?? {}).map(([model, price]) => {
      if (!/^(sonnet|opus|haiku|default)$/i.test(model)) return [model.toLowerCase(), price] as const;
      throw faultAt(
        source,
        ["prices", model],
        "this stands for whichever model is the latest. Give the model's full name.",
      );
    }),
  );
  return new Map(entries);
}

function parseOptions(options: unknown): Config {
  const parsed = configSchema.safeParse(options);
  if (parsed.success) return parsed.data;
  throw settingsError(`Wrong options: ${invalidRequest(parsed.error).message}`);
}

function checkDatabaseUrl(url: string | undefined): string | undefined {
  if (url === undefined || /^postgres(ql)?:\/\//.test(url)) return url;
  throw settingsError("LONGREIN_DATABASE_URL must begin with postgres://. Unset it to use SQLite in the home.");
}

function readTrusted(sources: readonly Source[], env: Env): string[] {
  const source = sources.findLast(({ config }) => config.trustedWorkspaces);
  const paths = source?.config.trustedWorkspaces?.map((path) => resolvePath(env, source.baseDir, path)) ?? [];
  // A workspace may be trusted before it has been cloned.
  return paths.map((path) => (existsSync(path) ? realpathSync(path) : path));
}
