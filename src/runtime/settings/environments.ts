import { existsSync, realpathSync } from "node:fs";
import { BUILT_IN_ENVIRONMENT, type Credential, type Environment, type Mount } from "../../box/environment.js";
import type { YamlPath } from "../../util/yaml.js";
import { type Env, readText, resolvePath } from "./environment.js";
import type { EnvironmentConfig } from "./schema.js";
import { faultAt, type Source } from "./source.js";
import { expandVariables } from "./variables.js";

type Entry<Key extends "credentials" | "mounts"> = NonNullable<EnvironmentConfig[Key]>[number];

/** Every environment, with `sources` applied from the weakest to the strongest. All of them get `sharedDomains`. */
export function readEnvironments(
  sources: readonly Source[],
  env: Env,
  sharedDomains: readonly string[],
): Map<string, Environment> {
  const configure = (name: string, base: Environment): Environment =>
    sources.reduce((environment, source) => applyEnvironment(environment, source, env), { ...base, name });
  const base = configure("default", BUILT_IN_ENVIRONMENT);
  const names = new Set(["default", ...sources.flatMap(({ config }) => Object.keys(config.environments ?? {}))]);
  return new Map(
    [...names].map((name) => {
      const own = name === "default" ? base : configure(name, base);
      return [name, { ...own, allowedDomains: [...sharedDomains, ...own.allowedDomains] }];
    }),
  );
}

export function applyEnvironment(base: Environment, source: Source, env: Env): Environment {
  const { environments } = source.config;
  const given = environments && Object.hasOwn(environments, base.name) ? environments[base.name] : undefined;
  if (!given) return base;
  const at = (...path: YamlPath): YamlPath => ["environments", base.name, ...path];
  const variables =
    given.env &&
    Object.entries(given.env).map(([name, value]) => [name, expandVariables(value, source, at("env", name), env)]);
  return {
    name: base.name,
    env: variables ? Object.fromEntries(variables) : base.env,
    allowedDomains: given.allowedDomains ?? base.allowedDomains,
    credentials:
      given.credentials?.map((entry, index) => readCredential(entry, source, at("credentials", index), env)) ??
      base.credentials,
    view: given.view ?? base.view,
    mounts: given.mounts?.map((entry, index) => readMount(entry, source, at("mounts", index), env)) ?? base.mounts,
    // An empty one takes away that of `default`.
    setup: given.setup === undefined ? base.setup : given.setup?.trim() || undefined,
    limits: {
      memoryMb: given.limits?.memoryMb ?? base.limits.memoryMb,
      processes: given.limits?.processes ?? base.limits.processes,
      diskMb: given.limits?.diskMb ?? base.limits.diskMb,
    },
  };
}

function readCredential(entry: Entry<"credentials">, source: Source, at: YamlPath, env: Env): Credential {
  const { url, tokenEnv, fromGit, as, username } = entry;
  const address = new URL(url);
  if (address.username || address.password || address.search || address.hash) {
    throw faultAt(source, [...at, "url"], "give the address alone, with no user, password, query or fragment.");
  }
  if (fromGit && tokenEnv === undefined) return { url: address.href, as, fromGit };
  if (fromGit || tokenEnv === undefined) throw faultAt(source, at, "give it either tokenEnv or fromGit: true.");
  const token = readText(env, tokenEnv);
  const fault = (message: string): Error => faultAt(source, [...at, "tokenEnv"], `${tokenEnv} ${message}`);
  if (token === undefined) throw fault(`is not set. Set it to the token for ${address.href}, or remove this entry.`);
  if (/[^\x20-\x7e]/.test(token)) throw fault("must be printable ASCII, since it travels in an HTTP header.");
  return { url: address.href, as, token, username };
}

function readMount(entry: Entry<"mounts">, source: Source, at: YamlPath, env: Env): Mount {
  const { path: given, writable = false } = typeof entry === "string" ? { path: entry } : entry;
  const path = resolvePath(env, source.baseDir, expandVariables(given, source, at, env));
  if (!existsSync(path)) throw faultAt(source, at, `${path} does not exist. Create it, or remove it from mounts.`);
  if (realpathSync(path) === "/") throw faultAt(source, at, "name the folders that commands need, rather than /.");
  return { path, writable };
}
