import { type Kysely, sql } from "kysely";
import type { Metadata } from "../protocol/metadata.js";
import type { Page } from "../protocol/paging.js";
import type { CredentialUse, Vault, VaultCredential } from "../protocol/vaults.js";
import { isId, newestFirst } from "./paging.js";
import { type Db, fromJson, now, type Tables } from "./schema.js";
import { isAmong } from "./visibility.js";

interface Dated {
  id: string;
  /** JSON: its `Labels`. */
  labels: string;
  created_at: string;
  updated_at: string;
  archived_at: string | null;
}

export interface VaultRow extends Dated {
  tenant: string | null;
  user_id: string | null;
  /** Set on one that serves this thread alone, goes with it, and is in no list. */
  thread_id?: string | null;
}

export interface CredentialRow extends Dated {
  vault_id: string;
  /** What no two of a vault's may share. Null once it is archived, like the secret and its key's id. */
  slot: string | null;
  /** JSON: its `CredentialUse`. */
  target: string;
  key_id: string | null;
  sealed: string | null;
}

export interface Labels {
  displayName: string | null;
  metadata: Metadata;
}

interface Listing {
  limit: number;
  cursor?: string;
  includeArchived?: boolean;
}

type OwnTables = { vaults: VaultRow; vault_credentials: CredentialRow };

function withVaults(db: Db): Kysely<Tables & OwnTables> {
  return db.withTables<OwnTables>();
}

function shownOf(row: Dated): Labels & Pick<Vault, "createdAt" | "updatedAt" | "archivedAt"> {
  const times = { createdAt: row.created_at, updatedAt: row.updated_at, archivedAt: row.archived_at };
  return { ...fromJson<Labels>(row.labels), ...times };
}

export function toVault(row: VaultRow): Vault {
  return { vaultId: row.id, userId: row.user_id, ...shownOf(row) };
}

export function toCredential(row: CredentialRow): VaultCredential {
  return { credentialId: row.id, vaultId: row.vault_id, ...fromJson<CredentialUse>(row.target), ...shownOf(row) };
}

export async function insertVault(db: Db, row: VaultRow): Promise<void> {
  await withVaults(db).insertInto("vaults").values(row).execute();
}

export async function findVault(db: Db, tenant: string | null, id: string): Promise<VaultRow | undefined> {
  const vaults = withVaults(db).selectFrom("vaults").selectAll();
  return isId(id) ? vaults.where((row) => row.and({ tenant, id, thread_id: null })).executeTakeFirst() : undefined;
}

/** Keeps every other change out of the vault until the transaction ends. */
export async function lockVault(trx: Db, tenant: string | null, id: string): Promise<VaultRow | undefined> {
  const touched = withVaults(trx)
    .updateTable("vaults")
    .set((row) => ({ labels: row.ref("labels") }))
    .where((row) => row.and({ tenant, id, thread_id: null }));
  return isId(id) ? touched.returningAll().executeTakeFirst() : undefined;
}

export async function countVaults(db: Db, whose: { tenant: string | null; user_id?: string }): Promise<number> {
  const live = withVaults(db)
    .selectFrom("vaults")
    .where((row) => row.and({ ...whose, archived_at: null, thread_id: null }));
  return Number((await live.select((row) => row.fn.countAll().as("count")).executeTakeFirstOrThrow()).count);
}

export async function listVaults(
  db: Db,
  tenant: string | null,
  { limit, cursor, includeArchived, userId }: Listing & { userId?: string },
): Promise<Page<Vault>> {
  const query = withVaults(db)
    .selectFrom("vaults")
    .selectAll()
    .where((row) =>
      row.and({ tenant, user_id: userId, thread_id: null, archived_at: includeArchived ? undefined : null }),
    );
  return newestFirst(query, "created_at", { limit, cursor }, toVault);
}

export function updateVault(db: Db, id: string, changes: Partial<VaultRow>): Promise<VaultRow> {
  const vault = withVaults(db).updateTable("vaults").where("id", "=", id);
  return vault
    .set({ ...changes, updated_at: now() })
    .returningAll()
    .executeTakeFirstOrThrow();
}

export async function deleteVault(db: Db, id: string): Promise<void> {
  await withVaults(db).deleteFrom("vaults").where("id", "=", id).execute();
}

export async function insertCredential(db: Db, row: CredentialRow): Promise<void> {
  await withVaults(db).insertInto("vault_credentials").values(row).execute();
}

export async function findCredential(db: Db, id: string): Promise<CredentialRow | undefined> {
  const credentials = withVaults(db).selectFrom("vault_credentials").selectAll();
  return isId(id) ? credentials.where("id", "=", id).executeTakeFirst() : undefined;
}

export async function slotsIn(db: Db, vaultId: string): Promise<string[]> {
  const credentials = withVaults(db).selectFrom("vault_credentials").select("slot");
  const rows = await credentials.where("vault_id", "=", vaultId).where("slot", "is not", null).execute();
  return rows.flatMap(({ slot }) => slot ?? []);
}

export async function listCredentials(
  db: Db,
  vaultId: string,
  { limit, cursor, includeArchived }: Listing,
): Promise<Page<VaultCredential>> {
  const query = withVaults(db)
    .selectFrom("vault_credentials")
    .selectAll()
    .where((row) => row.and({ vault_id: vaultId, archived_at: includeArchived ? undefined : null }));
  return newestFirst(query, "created_at", { limit, cursor }, toCredential);
}

export function updateCredential(db: Db, id: string, changes: Partial<CredentialRow>): Promise<CredentialRow> {
  const credential = withVaults(db).updateTable("vault_credentials").where("id", "=", id);
  return credential
    .set({ ...changes, updated_at: now() })
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** One of the vault's, or all of them. */
export async function archiveCredentials(db: Db, vaultId: string, id?: string): Promise<void> {
  await withVaults(db)
    .updateTable("vault_credentials")
    .set({ slot: null, key_id: null, sealed: null, archived_at: now(), updated_at: now() })
    .where((row) => row.and({ vault_id: vaultId, id, archived_at: null }))
    .execute();
}

export async function deleteCredential(db: Db, id: string): Promise<void> {
  await withVaults(db).deleteFrom("vault_credentials").where("id", "=", id).execute();
}

/** The id of a thread's own vault. */
export function vaultIdOf(threadId: string): string {
  return `vlt_of_${threadId}`;
}

/** Puts a credential in a thread's own vault, which is made if need be. One that has its id is replaced. */
export async function putThreadCredential(trx: Db, vault: VaultRow, row: CredentialRow): Promise<void> {
  const db = withVaults(trx);
  await db
    .insertInto("vaults")
    .values(vault)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await deleteCredential(trx, row.id);
  await insertCredential(trx, row);
}

/** Those of the vaults that a thread names, in that order, and then those of its user's, the newest first. */
export async function credentialsFor(
  db: Db,
  { tenant, userId, vaultIds }: { tenant: string | null; userId: string | null; vaultIds: readonly string[] },
): Promise<CredentialRow[]> {
  if (userId === null && vaultIds.length === 0) return [];
  const rows = await withVaults(db)
    .selectFrom("vault_credentials")
    .innerJoin("vaults", "vaults.id", "vault_id")
    .selectAll("vault_credentials")
    .where((row) => row.and({ tenant }))
    .where("sealed", "is not", null)
    .where((row) =>
      row.or([
        ...(userId === null ? [] : [row("user_id", "=", userId)]),
        ...(vaultIds.length === 0 ? [] : [row("vaults.id", "in", vaultIds).and("user_id", "is", null)]),
      ]),
    )
    .orderBy("vaults.created_at", "desc")
    .orderBy("vault_credentials.id")
    .execute();
  const rank = ({ vault_id }: CredentialRow): number =>
    vaultIds.includes(vault_id) ? vaultIds.indexOf(vault_id) : vaultIds.length;
  return rows.sort((a, b) => rank(a) - rank(b));
}

/** A secret in any table that has some. */
export interface SealedRow extends Pick<CredentialRow, "id" | "key_id" | "sealed"> {
  table: (typeof SEALING_TABLES)[number];
}

const SEALING_TABLES = ["vault_credentials", "automations"] as const;

/** Some of those that are sealed with one of these keys, or with any if none is named. */
export async function someSealed(db: Db, keyIds: readonly string[] | undefined, limit: number): Promise<SealedRow[]> {
  const selects = SEALING_TABLES.map(
    (table) => sql`select ${sql.lit(table)} as "table", id, key_id, sealed from ${sql.table(table)}
      where key_id is not null and ${isAmong("key_id", keyIds)}`,
  );
  return (await sql<SealedRow>`${sql.join(selects, sql` union all `)} limit ${limit}`.execute(db)).rows;
}

/** Unless the secret has been replaced or erased since `row` was read. */
export async function reseal(db: Db, row: SealedRow, anew: Pick<SealedRow, "key_id" | "sealed">): Promise<void> {
  await sql`update ${sql.table(row.table)} set key_id = ${anew.key_id}, sealed = ${anew.sealed}
    where id = ${row.id} and sealed = ${row.sealed}`.execute(db);
}
