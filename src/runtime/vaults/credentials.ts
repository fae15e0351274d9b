// The credentials that one thread may use. A plan holds only their ids: a secret is read as each request leaves.
import type { Credential, Environment, Swap, Vaulted } from "../../box/environment.js";
import { nameOf, targetOf } from "../../network/target.js";
import { NETWORK_TOOL } from "../../protocol/box-tools.js";
import type { CredentialUse } from "../../protocol/vaults.js";
import { fromJson } from "../../store/schema.js";
import { setupOfThread } from "../../store/threads.js";
import { type CredentialRow, credentialsFor, findCredential, vaultIdOf } from "../../store/vaults.js";
import type { Context } from "../context.js";
import { agentNamed } from "../plan/agents.js";
import type { PlannedThread } from "../plan/types.js";

type Sources = Pick<Context, "store" | "vaultKeys">;

/** `isRemotes`: it is in the thread's own vault, for one of its remotes. */
export type ThreadCredential = CredentialUse & Vaulted & { isRemotes: boolean };

/** An address as a credential is matched by: a default port, the host's case and a last slash make no difference. */
export function matchKeyOf(url: string): string {
  const { origin, pathname, search } = new URL(url);
  return origin + pathname.replace(/(?<!\/)\/+$/, "") + search;
}

export function slotOf(use: CredentialUse): string {
  return `${use.type} ${use.type === "variable" ? use.name : matchKeyOf(use.url)}`;
}

function rowsOf({ store }: Sources, thread: PlannedThread): Promise<CredentialRow[]> {
  const { vaults = [], remotes, isUserUnproven } = setupOfThread(thread);
  return credentialsFor(store.db, {
    tenant: thread.tenant ?? null,
    userId: isUserUnproven ? null : thread.user_id,
    vaultIds: remotes && thread.id ? [vaultIdOf(thread.id), ...vaults] : vaults,
  });
}

/** Of two for the same thing, the first vault's. Throws if this process could not read one. */
export async function credentialsOf(sources: Sources, thread: PlannedThread): Promise<ThreadCredential[]> {
  const rows = await rowsOf(sources, thread);
  if (rows.length === 0) return [];
  const open = sources.vaultKeys.opener();
  const firsts = new Map(rows.toReversed().map((row) => [row.slot, row]));
  return [...firsts.values()].map((row) => {
    open(row);
    return {
      ...fromJson<CredentialUse>(row.target),
      id: row.id,
      isRemotes: row.vault_id === vaultIdOf(thread.id ?? ""),
      async read(): Promise<string | undefined> {
        const current = await findCredential(sources.store.db, row.id);
        return current?.sealed ? sources.vaultKeys.opener()(current) : undefined;
      },
    };
  });
}

/** For keeping them out of the thread's log. What cannot be read here cannot have been used here either. */
export async function vaultSecretsOf(sources: Sources, thread: PlannedThread): Promise<string[]> {
  const rows = await rowsOf(sources, thread);
  return rows.flatMap((row) => {
    try {
      return sources.vaultKeys.opener()(row);
    } catch {
      return [];
    }
  });
}

/** A credential's host is open to commands, which the operator's policy may not want of a tenant's. */
function mayOpen({ settings }: Context, url: string): boolean {
  const call = { tool: NETWORK_TOOL, input: { host: targetOf(new URL(url)).host } };
  const place = { workspace: settings.workspacesRoot, sandbox: true, tools: settings.tools };
  return agentNamed(settings, "default").policy.judge(call, place).tier !== "forbidden";
}

/** The environment with those that are for commands, and the thread's remotes. Only the operator's can open a private address. */
export function withCredentials(
  context: Context,
  environment: Environment,
  all: readonly ThreadCredential[],
  thread: PlannedThread,
): Environment {
  const isTenants = Boolean(thread.tenant);
  const remotes = (setupOfThread(thread).remotes ?? []).filter(({ url }) => !isTenants || mayOpen(context, url));
  const credentials = all.flatMap((each): Credential[] =>
    each.type === "http" && (!isTenants || mayOpen(context, each.url))
      ? [{ url: new URL(each.url).href, username: each.username, id: each.id, read: each.read }]
      : [],
  );
  const swaps = all.flatMap((each): Swap[] =>
    each.type === "variable" ? [{ as: each.name, hosts: each.hosts, id: each.id, read: each.read }] : [],
  );
  if (credentials.length + swaps.length + remotes.length === 0) return environment;
  const hostsOf = (some: readonly { url: string }[]): string[] => some.map(({ url }) => nameOf(targetOf(new URL(url))));
  const { privateHosts = [...environment.allowedDomains, ...hostsOf(environment.credentials)] } = environment;
  const vaulted = all.flatMap((each) => (each.type === "http" && !each.isRemotes ? each : []));
  const opened = isTenants ? [] : [...vaulted, ...remotes.filter(({ mayBePrivate }) => mayBePrivate)];
  return {
    ...environment,
    allowedDomains: [...environment.allowedDomains, ...hostsOf(remotes)],
    env: Object.fromEntries(Object.entries(environment.env).filter(([name]) => !swaps.some(({ as }) => as === name))),
    credentials: [...credentials, ...environment.credentials],
    swaps,
    privateHosts: [...privateHosts, ...hostsOf(opened)],
  };
}
