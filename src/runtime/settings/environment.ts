import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { MAX_TURNS } from "../../protocol/controls.js";
import { credentialsIn, readCustomHeaders } from "./custom-headers.js";
import { PREVIEW_URL_FORM, parsePreviewUrl } from "./previews.js";
import { type Config, originSchema } from "./schema.js";
import { settingsError } from "./source.js";
import type { ModelSettings, Settings } from "./types.js";

export type Env = Settings["env"];

const CLOUDS = [
  { switch: "CLAUDE_CODE_USE_BEDROCK", names: /^(AWS_|ANTHROPIC_BEDROCK_|CLAUDE_CODE_SKIP_BEDROCK_AUTH$)/ },
  {
    switch: "CLAUDE_CODE_USE_VERTEX",
    names: /^(GOOGLE_|GCLOUD_|CLOUD_ML_|VERTEX_|ANTHROPIC_VERTEX_|CLAUDE_CODE_SKIP_VERTEX_AUTH$)/,
  },
];
/** A cloud account names its models in its own way, and no relay adds a gateway's headers. */
const FOR_ANY_CLOUD = /^ANTHROPIC_(DEFAULT_\w+_MODEL|SMALL_FAST_MODEL\w*|CUSTOM_HEADERS)$/;

/** An empty variable counts as unset, as `NAME=` in a compose file means it to. */
export function readText(env: Env, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function readFlag(env: Env, name: string): boolean | undefined {
  const value = readText(env, name);
  if (value === undefined) return undefined;
  if (/^(true|1|yes|on)$/i.test(value)) return true;
  if (/^(false|0|no|off)$/i.test(value)) return false;
  throw settingsError(`${name} must be true or false, not "${value}".`);
}

function readInteger(env: Env, name: string, min: number, max: number): number | undefined {
  const value = readText(env, name);
  if (value === undefined) return undefined;
  if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
  throw settingsError(`${name} must be a whole number from ${min} to ${max}, not "${value}".`);
}

function readList(env: Env, name: string): string[] | undefined {
  return readText(env, name)?.match(/[^\s,]+/g) ?? undefined;
}

/** The message never repeats the value, which is a secret. */
export function checkHeaderValue(name: string, value: string | undefined): string | undefined {
  if (value === undefined || /^[\x21-\x7e]+$/.test(value)) return value;
  throw settingsError(`${name} must be printable ASCII with no spaces, since it travels in an HTTP header.`);
}

function userHome(env: Env): string {
  return readText(env, "HOME") ?? readText(env, "USERPROFILE") ?? homedir();
}

/** Expands a leading `~` too, which no shell has done for a path in a file. */
export function resolvePath(env: Env, baseDir: string, path: string): string {
  return /^~([\\/]|$)/.test(path) ? join(userHome(env), path.slice(1)) : resolve(baseDir, path);
}

export function defaultHome(env: Env): string {
  if (process.platform === "darwin") return join(userHome(env), "Library", "Application Support", "longrein");
  const [name, ...usual] =
    process.platform === "win32" ? ["LOCALAPPDATA", "AppData", "Local"] : ["XDG_DATA_HOME", ".local", "share"];
  const given = readText(env, name);
  return join(given && isAbsolute(given) ? given : join(userHome(env), ...usual), "longrein");
}

function readPreviewUrl(env: Env): string | undefined {
  const value = readText(env, "LONGREIN_PREVIEW_URL");
  const url = value && parsePreviewUrl(value);
  if (value === undefined || url) return url;
  throw settingsError(`LONGREIN_PREVIEW_URL must be ${PREVIEW_URL_FORM}, not "${value}".`);
}

/** The variables that stand for a key of `longrein.yaml`. */
export function configFromEnv(env: Env): Config {
  const toOrigin = (value: string): string => {
    const parsed = originSchema.safeParse(value);
    if (parsed.success) return parsed.data;
    throw settingsError(`LONGREIN_ALLOWED_ORIGINS must list origins such as https://example.org, not "${value}".`);
  };
  return {
    host: readText(env, "HOST"),
    port: readInteger(env, "PORT", 0, 65_535),
    allowedHosts: readList(env, "LONGREIN_ALLOWED_HOSTS"),
    allowedOrigins: readList(env, "LONGREIN_ALLOWED_ORIGINS")?.map(toOrigin),
    previewUrl: readPreviewUrl(env),
    agents: {
      default: { model: readText(env, "CLAUDE_MODEL"), maxTurns: readInteger(env, "MAX_AGENT_TURNS", 1, MAX_TURNS) },
    },
  };
}

function readCloud(env: Env): Record<string, string> | undefined {
  const [cloud, another] = CLOUDS.filter((each) => readFlag(env, each.switch));
  if (!cloud) return undefined;
  if (another) throw settingsError(`${cloud.switch} and ${another.switch} are both on. Unset one of them.`);
  const passed = Object.entries(env).flatMap(([name, value]) =>
    value && (cloud.names.test(name) || FOR_ANY_CLOUD.test(name)) ? [[name, value] as const] : [],
  );
  return { ...Object.fromEntries(passed), [cloud.switch]: "1" };
}

export function readModel(env: Env): ModelSettings {
  const baseUrl = readText(env, "ANTHROPIC_BASE_URL") ?? "https://api.anthropic.com";
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw settingsError("ANTHROPIC_BASE_URL must be an http:// or https:// address.");
  }
  return {
    baseUrl: baseUrl.replace(/\/+$/, ""),
    apiKey: checkHeaderValue("ANTHROPIC_API_KEY", readText(env, "ANTHROPIC_API_KEY")),
    authToken: checkHeaderValue("ANTHROPIC_AUTH_TOKEN", readText(env, "ANTHROPIC_AUTH_TOKEN")),
    cloudEnv: readCloud(env),
    headers: readCustomHeaders(env).headers,
    maxRetries: readInteger(env, "LONGREIN_MODEL_RETRIES", 0, 100),
    patienceSeconds: readInteger(env, "LONGREIN_MODEL_PATIENCE_SECONDS", 0, 86_400) ?? 600,
    timeoutSeconds: readInteger(env, "LONGREIN_MODEL_TIMEOUT_SECONDS", 1, 86_400) ?? 120,
  };
}

export function hasModelCredentials(model: ModelSettings): boolean {
  return (model.apiKey ?? model.authToken ?? model.cloudEnv ?? credentialsIn(model.headers)[0]) !== undefined;
}
