import { type Kysely, type SelectQueryBuilder, sql } from "kysely";
import type { Token } from "../protocol/tokens.js";
import { type Db, fromJson, now, type Tables } from "./schema.js";

interface TokensTable {
  /** The full name in lower case, so that no two names in the audit trail differ only in their case. */
  key: string;
  hash: string;
  /** JSON: its name and rights. The secret is stored nowhere. */
  token: string;
  tenant: string | null;
  expires_at: string | null;
}

type WithTokens = Tables & { tokens: TokensTable };

export interface StoredToken {
  hash: string;
  token: Token;
}

/** Each tenant has names of its own, so this is what tells callers apart. */
export function fullName({ name, tenant }: { name: string; tenant?: string | null }): string {
  return tenant ? `${tenant}/${name}` : name;
}

function withTokens(db: Db): Kysely<WithTokens> {
  return db.withTables<{ tokens: TokensTable }>();
}

function unexpired(db: Db): SelectQueryBuilder<WithTokens, "tokens", object> {
  return withTokens(db).selectFrom("tokens").where(sql<boolean>`(expires_at is null or expires_at > ${now()})`);
}

/** The first release stored neither a tenant nor an expiry. */
function toToken(json: string): Token {
  const token = fromJson<Token>(json);
  return { ...token, tenant: token.tenant ?? null, expiresAt: token.expiresAt ?? null };
}

/** False if the name is taken. */
export async function insertToken(db: Db, { hash, token }: StoredToken): Promise<boolean> {
  const { tenant, expiresAt } = token;
  const inserted = await withTokens(db)
    .insertInto("tokens")
    .values({ key: fullName(token).toLowerCase(), hash, token: JSON.stringify(token), tenant, expires_at: expiresAt })
    .onConflict((conflict) => conflict.column("key").doNothing())
    .returning("key")
    .execute();
  return inserted.length > 0;
}

/** By its hash or its full name. */
export async function findToken(db: Db, by: { hash: string } | { name: string }): Promise<StoredToken | undefined> {
  const tokens = unexpired(db).selectAll();
  const query = "hash" in by ? tokens.where("hash", "=", by.hash) : tokens.where("key", "=", by.name.toLowerCase());
  const row = await query.executeTakeFirst();
  return row && { hash: row.hash, token: toToken(row.token) };
}

/** In the order of their full names. */
export async function listTokens(
  db: Db,
  filter: { limit: number; after?: string; tenant?: string; name?: string },
): Promise<Token[]> {
  let query = unexpired(db).select("token").orderBy("key").limit(filter.limit);
  if (filter.after !== undefined) query = query.where("key", ">", filter.after.toLowerCase());
  if (filter.tenant !== undefined) query = query.where("tenant", "=", filter.tenant);
  if (filter.name !== undefined)
    query = query.where("key", "=", sql<string>`coalesce(lower(tenant) || '/', '') || ${filter.name.toLowerCase()}`);
  return (await query.execute()).map(({ token }) => toToken(token));
}

/** Those of `hashes` whose tokens still hold. */
export async function liveHashes(db: Db, hashes: readonly string[]): Promise<Set<string>> {
  const rows = await unexpired(db).select("hash").where("hash", "in", hashes).execute();
  return new Set(rows.map(({ hash }) => hash));
}

export async function countTokens(db: Db, tenant: string | null): Promise<number> {
  const counted = unexpired(db)
    .where("tenant", tenant === null ? "is" : "=", tenant)
    .select((row) => row.fn.countAll().as("count"));
  return Number((await counted.executeTakeFirstOrThrow()).count);
}

export async function deleteToken(db: Db, token: Token): Promise<void> {
  await withTokens(db).deleteFrom("tokens").where("key", "=", fullName(token).toLowerCase()).execute();
}

/** Frees their names. */
export async function deleteExpiredTokens(db: Db): Promise<void> {
  await withTokens(db).deleteFrom("tokens").where("expires_at", "<=", now()).execute();
}
