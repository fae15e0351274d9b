import { randomUUID } from "node:crypto";
import { LongreinError } from "../../protocol/errors.js";
import { patchedMetadata } from "../../protocol/metadata.js";
import { parseRequest } from "../../protocol/parse.js";
import {
  type CredentialsApi,
  type CredentialUse,
  credentialPatchSchema,
  credentialQuerySchema,
  credentialRequestSchema,
  MAX_VAULTS_PER_THREAD,
  type VaultPatch,
  type VaultsApi,
  vaultPatchSchema,
  vaultQuerySchema,
  vaultRequestSchema,
} from "../../protocol/vaults.js";
import { type Db, fromJson, now } from "../../store/schema.js";
import * as stored from "../../store/vaults.js";
import { hostOfUrl, isPrivateHost } from "../../util/hosts.js";
import { type Actor, requireScope, requireWholeTenant } from "../actor.js";
import type { Context } from "../context.js";
import { invalidField, operatorOnly } from "../definitions/refusals.js";
import { slotOf } from "../vaults/credentials.js";

/** These do not count the archived. */
const MAX_VAULTS_PER_TENANT = 1_000_000;
const MAX_CREDENTIALS_PER_VAULT = 100;

const NO_LABELS = JSON.stringify({ displayName: null, metadata: {} } satisfies stored.Labels);

function labelsAfter(json: string, { displayName, metadata = {} }: VaultPatch): string {
  const before = fromJson<stored.Labels>(json);
  return JSON.stringify({
    displayName: displayName === undefined ? before.displayName : displayName || null,
    metadata: patchedMetadata(before.metadata, metadata),
  } satisfies stored.Labels);
}

function newRow(prefix: "vlt" | "vcrd", labels: VaultPatch): Omit<stored.VaultRow, "tenant" | "user_id"> {
  const at = now();
  return {
    id: `${prefix}_${randomUUID()}`,
    labels: labelsAfter(NO_LABELS, labels),
    created_at: at,
    updated_at: at,
    archived_at: null,
  };
}

/** The id is not repeated, since it may be a secret given by mistake. */
function found<Row>(what: "vault" | "credential", row: Row | undefined): Row {
  if (row) return row;
  throw new LongreinError("not_found", `${what}_not_found`, `There is no ${what} with that id.`);
}

function live<Row extends { archived_at: string | null }>(what: "vault" | "credential", row: Row): Row {
  if (row.archived_at === null) return row;
  throw new LongreinError("conflict", `${what}_archived`, `The ${what} is archived, and can no longer be changed.`);
}

function requireAdmin(actor: Actor): void {
  requireScope(actor, "admin");
  requireWholeTenant(actor);
}

/** Every change to a vault or its credentials takes its turn. */
function changing<T>(
  { store }: Context,
  actor: Actor,
  vaultId: string,
  work: (trx: Db, vault: stored.VaultRow) => Promise<T>,
): Promise<T> {
  requireAdmin(actor);
  return store.transaction(async (trx) =>
    work(trx, found("vault", await stored.lockVault(trx, actor.tenant ?? null, vaultId))),
  );
}

async function vaultFor({ store }: Context, actor: Actor, vaultId: string): Promise<stored.VaultRow> {
  requireAdmin(actor);
  return found("vault", await stored.findVault(store.db, actor.tenant ?? null, vaultId));
}

async function credentialIn(db: Db, vault: stored.VaultRow, id: string): Promise<stored.CredentialRow> {
  const row = await stored.findCredential(db, id);
  return found("credential", row?.vault_id === vault.id ? row : undefined);
}

function checkUse(actor: Actor, use: CredentialUse): void {
  if (use.type === "http" && actor.tenant !== undefined && isPrivateHost(hostOfUrl(use.url) ?? ""))
    throw operatorOnly(["url"], "only the operator may name a private or loopback address.");
  if (use.type !== "variable") return;
  const bad = use.hosts.findIndex(
    (host) => !URL.canParse(host.replace(/^(https?:\/\/)?/, "http://").replace("*", "a")),
  );
  if (bad >= 0) throw invalidField(["hosts", bad], "expected a host, such as api.example.org.");
}

function credentialsApi(context: Context, actor: Actor): CredentialsApi {
  const { store, vaultKeys } = context;
  return {
    async create(vaultId, input) {
      await vaultFor(context, actor, vaultId);
      const { secret, displayName, metadata, ...use } = parseRequest(credentialRequestSchema, input);
      checkUse(actor, use);
      const basics = newRow("vcrd", { displayName, metadata });
      const sealed = await vaultKeys.seal(basics.id, secret);
      const row = { ...basics, ...sealed, vault_id: vaultId, slot: slotOf(use), target: JSON.stringify(use) };
      return changing(context, actor, vaultId, async (trx, vault) => {
        const slots = await stored.slotsIn(trx, live("vault", vault).id);
        if (slots.includes(row.slot)) {
          const message = `The vault already has a credential for ${row.slot}. Give that one the new secret.`;
          throw new LongreinError("conflict", "credential_exists", message);
        }
        if (slots.length >= MAX_CREDENTIALS_PER_VAULT)
          throw new LongreinError("conflict", "vault_full", `The vault has ${slots.length} credentials. Make another.`);
        await stored.insertCredential(trx, row);
        return stored.toCredential(row);
      });
    },
    async list(vaultId, query = {}) {
      const vault = await vaultFor(context, actor, vaultId);
      return stored.listCredentials(store.db, vault.id, parseRequest(credentialQuerySchema, query));
    },
    get: async (vaultId, id) =>
      stored.toCredential(await credentialIn(store.db, await vaultFor(context, actor, vaultId), id)),
    async update(vaultId, id, input) {
      await credentialIn(store.db, await vaultFor(context, actor, vaultId), id);
      const { secret, hosts, ...labels } = parseRequest(credentialPatchSchema, input);
      const sealed = secret === undefined ? {} : await vaultKeys.seal(id, secret);
      return changing(context, actor, vaultId, async (trx, vault) => {
        const row = live("credential", await credentialIn(trx, vault, id));
        const before = fromJson<CredentialUse>(row.target);
        if (hosts && before.type !== "variable") throw invalidField(["hosts"], "only a variable has hosts.");
        const use = hosts ? { ...before, hosts } : before;
        checkUse(actor, use);
        const changes = { ...sealed, target: JSON.stringify(use), labels: labelsAfter(row.labels, labels) };
        return stored.toCredential(await stored.updateCredential(trx, id, changes));
      });
    },
    archive: async (vaultId, id) =>
      changing(context, actor, vaultId, async (trx, vault) => {
        await stored.archiveCredentials(trx, vault.id, (await credentialIn(trx, vault, id)).id);
        return stored.toCredential(await credentialIn(trx, vault, id));
      }),
    delete: async (vaultId, id) =>
      changing(context, actor, vaultId, async (trx, vault) =>
        stored.deleteCredential(trx, (await credentialIn(trx, vault, id)).id),
      ),
  };
}

export function vaultsApi(context: Context, actor: Actor): VaultsApi {
  const { db } = context.store;
  const tenant = actor.tenant ?? null;
  return {
    async create(input = {}) {
      requireAdmin(actor);
      const { userId, ...labels } = parseRequest(vaultRequestSchema, input);
      const most = userId === undefined ? MAX_VAULTS_PER_TENANT : MAX_VAULTS_PER_THREAD;
      if ((await stored.countVaults(db, { tenant, user_id: userId })) >= most) {
        const message = `${userId === undefined ? "There are" : "This user has"} ${most} vaults. Archive or delete some.`;
        throw new LongreinError("conflict", "too_many_vaults", message);
      }
      const row = { ...newRow("vlt", labels), tenant, user_id: userId ?? null };
      await stored.insertVault(db, row);
      return stored.toVault(row);
    },
    async list(query = {}) {
      requireAdmin(actor);
      return stored.listVaults(db, tenant, parseRequest(vaultQuerySchema, query));
    },
    get: async (vaultId) => stored.toVault(await vaultFor(context, actor, vaultId)),
    update: async (vaultId, patch) =>
      changing(context, actor, vaultId, async (trx, vault) => {
        const labels = labelsAfter(live("vault", vault).labels, parseRequest(vaultPatchSchema, patch));
        return stored.toVault(await stored.updateVault(trx, vault.id, { labels }));
      }),
    archive: async (vaultId) =>
      changing(context, actor, vaultId, async (trx, vault) => {
        if (vault.archived_at !== null) return stored.toVault(vault);
        await stored.archiveCredentials(trx, vault.id);
        return stored.toVault(await stored.updateVault(trx, vault.id, { archived_at: now() }));
      }),
    delete: async (vaultId) => changing(context, actor, vaultId, (trx, vault) => stored.deleteVault(trx, vault.id)),
    credentials: credentialsApi(context, actor),
  };
}
