import { isAbsolute } from "node:path";
import { BUILT_IN_ENVIRONMENT, type Environment } from "../../box/environment.js";
import { nameOf, targetOf } from "../../network/target.js";
import type { EnvironmentFields } from "../../protocol/environments.js";
import { setupOfThread, type ThreadRow } from "../../store/threads.js";
import { portOf } from "../../util/hosts.js";
import { readText } from "../settings/environment.js";
import { applyEnvironment } from "../settings/environments.js";
import type { Settings } from "../settings/types.js";
import { isPublicDomain } from "../tenants/confine.js";
import { invalidField, operatorOnly, refuseVariables, sourceOf } from "./refusals.js";

function checkTenants(fields: EnvironmentFields, base: Environment): void {
  if (fields.credentials?.length)
    throw operatorOnly(["credentials"], "only the operator may use the server's own. Keep yours in a vault.");
  if (fields.mounts?.length) throw operatorOnly(["mounts"], "only the operator may show the server's folders.");
  if (fields.view === "machine") throw operatorOnly(["view"], "a tenant's commands see the system's programs only.");
  refuseVariables(["env"], fields.env ?? {});
  for (const [index, domain] of (fields.allowedDomains ?? []).entries()) {
    if (!isPublicDomain(domain))
      throw operatorOnly(["allowedDomains", index], "only the operator may allow a private or loopback address.");
    if (portOf(domain)) throw invalidField(["allowedDomains", index], "give the host's name alone, with no port.");
  }
  for (const key of ["memoryMb", "processes", "diskMb"] as const) {
    const most = base.limits[key];
    if (most !== undefined && (fields.limits?.[key] ?? 0) > most)
      throw operatorOnly(["limits", key], `the operator allows at most ${most}.`);
  }
}

/**
 * An environment that was made by API. It has none of `default`'s variables, credentials, mounts or private hosts.
 * A tenant's own hosts are left out too: the gate lets those pass, so that the operator's policy can forbid one.
 */
export function environmentFrom(
  settings: Settings,
  name: string,
  fields: EnvironmentFields,
  isTenants: boolean,
): Environment {
  const { displayName, description, metadata, annotations, otherHosts, allowedDomains, ...given } = fields;
  const base = settings.environments.get("default") ?? BUILT_IN_ENVIRONMENT;
  if (isTenants) checkTenants(fields, base);
  const relative =
    given.mounts?.findIndex((mount) => !isAbsolute(typeof mount === "string" ? mount : mount.path)) ?? -1;
  if (relative >= 0) throw invalidField(["mounts", relative], "give the folder's absolute path.");

  const bare = { ...base, name, env: {}, credentials: [], mounts: [], view: isTenants ? "system" : base.view } as const;
  const made = applyEnvironment(bare, sourceOf(settings, { environments: { [name]: given } }, isTenants), settings.env);
  const inherited = (allowedDomains ? settings.sandbox.allowedDomains : base.allowedDomains).filter(isPublicDomain);
  const own = isTenants ? [] : (allowedDomains ?? []);
  return {
    ...made,
    allowedDomains: [...inherited, ...own],
    privateHosts: [...own, ...made.credentials.map(({ url }) => nameOf(targetOf(new URL(url))))],
  };
}

/** The server's variables that a thread's stored environment uses as credentials. */
export function tokensOf({ env }: Settings, thread: Pick<ThreadRow, "setup">): string[] {
  const { credentials = [] } = setupOfThread(thread).environment?.fields ?? {};
  return credentials.flatMap(({ tokenEnv }) => (tokenEnv && readText(env, tokenEnv)) || []);
}
