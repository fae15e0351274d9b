import { resolve } from "node:path";
import { isLoopbackHost } from "../../util/hosts.js";
import { isInside, realPathSoFar } from "../../util/paths.js";
import type { Grant } from "../actor.js";
import type { Config } from "./schema.js";
import { faultAt, type SettingsReader, type Source } from "./source.js";
import type { OidcSettings } from "./types.js";

export const OIDC_CALLBACK_PATH = "/session/oidc/callback";

type Group = NonNullable<Config["oidc"]>["groups"][string];

/** A folder or an agent may be made after the server has started, so neither has to exist yet. */
function grantOf(source: Source, root: string, name: string, group: Group): Grant {
  if (Array.isArray(group)) return { scopes: group };
  const fault = (key: string, message: string): Error => faultAt(source, ["oidc", "groups", name, key], message);
  const { scopes, agents } = group;
  if (scopes.includes("admin") && (agents || group.workspaces))
    throw fault("scopes", "admin is for the whole server. Give this group run and approve, or take its limits away.");
  const workspaces = group.workspaces?.map((folder) => realPathSoFar(resolve(root, folder)));
  const outside = workspaces?.find((folder) => !isInside(root, folder));
  if (outside) throw fault("workspaces", `${outside} is outside the workspaces root, ${root}.`);
  return { scopes, agents, workspaces };
}

export function readOidc({ sources, text }: SettingsReader, root: string): OidcSettings | undefined {
  const source = sources.findLast(({ config }) => config.oidc);
  if (!source?.config.oidc) return undefined;
  const { clientId, clientSecretEnv, redirectUrl, scopes, groups, ...given } = source.config.oidc;
  const fault = (key: string, message: string): Error => faultAt(source, ["oidc", key], message);
  // People give the address of its description too.
  const issuer = given.issuer.replace(/\/\.well-known\/openid-configuration\/?$/, "");
  const { protocol, hostname } = new URL(issuer);
  if (protocol !== "https:" && !isLoopbackHost(hostname))
    throw fault("issuer", "use https://. Over plain HTTP, anyone on the way could sign in as anybody.");
  const clientSecret = clientSecretEnv === undefined ? undefined : text(clientSecretEnv);
  if (clientSecretEnv !== undefined && !clientSecret)
    throw fault("clientSecretEnv", `${clientSecretEnv} is not set. Set it to the client's secret.`);
  if (redirectUrl !== undefined && !redirectUrl.endsWith(OIDC_CALLBACK_PATH))
    throw fault("redirectUrl", `expected this server's address as browsers know it, and then ${OIDC_CALLBACK_PATH}.`);
  if (Object.keys(groups).length === 0) throw fault("groups", "is empty, so nobody could sign in. Name a group.");
  return {
    issuer,
    clientId,
    clientSecret,
    clientAuth: given.clientAuth ?? "post",
    redirectUrl,
    scopes,
    groupsClaim: given.groupsClaim ?? "groups",
    sessionSeconds: Math.ceil((given.sessionHours ?? 168) * 3600),
    groups: new Map(Object.entries(groups).map(([name, group]) => [name, grantOf(source, root, name, group)])),
  };
}
