import type { Kysely } from "kysely";
import type { Token } from "../protocol/tokens.js";
import { type Db, fromJson, type Tables } from "./schema.js";

interface TokensTable {
  /** The name in lower case, so that no two names in the audit trail differ only in their case. */
  key: string;
  hash: string;
  /** JSON: its name and rights. The secret is stored nowhere. */
  token: string;
}

export interface StoredToken {
  hash: string;
  token: Token;
}

function withTokens(db: Db): Kysely<Tables & { tokens: TokensTable }> {
  return db.withTables<{ tokens: TokensTable }>();
}

/** False if the name is taken. */
export async function insertToken(db: Db, { hash, token }: StoredToken): Promise<boolean> {
  const inserted = await withTokens(db)
    .insertInto("tokens")
    .values({ key: token.name.toLowerCase(), hash, token: JSON.stringify(token) })
    .onConflict((conflict) => conflict.column("key").doNothing())
    .returning("key")
    .execute();
  return inserted.length > 0;
}

export async function findToken(db: Db, by: { hash: string } | { name: string }): Promise<StoredToken | undefined> {
  const tokens = withTokens(db).selectFrom("tokens").selectAll();
  const query = "hash" in by ? tokens.where("hash", "=", by.hash) : tokens.where("key", "=", by.name.toLowerCase());
  const row = await query.executeTakeFirst();
  return row && { hash: row.hash, token: fromJson<Token>(row.token) };
}

/** In the order of their names. */
export async function listTokens(db: Db, limit: number, afterName?: string): Promise<Token[]> {
  let query = withTokens(db).selectFrom("tokens").select("token").orderBy("key").limit(limit);
  if (afterName !== undefined) query = query.where("key", ">", afterName.toLowerCase());
  return (await query.execute()).map(({ token }) => fromJson<Token>(token));
}

/** Those of `hashes` whose tokens still exist. */
export async function liveHashes(db: Db, hashes: readonly string[]): Promise<Set<string>> {
  const rows = await withTokens(db).selectFrom("tokens").select("hash").where("hash", "in", hashes).execute();
  return new Set(rows.map(({ hash }) => hash));
}

export async function countTokens(db: Db): Promise<number> {
  const counted = withTokens(db)
    .selectFrom("tokens")
    .select((row) => row.fn.countAll().as("count"));
  return Number((await counted.executeTakeFirstOrThrow()).count);
}

/** False if there is no such token. */
export async function deleteToken(db: Db, name: string): Promise<boolean> {
  const deleted = withTokens(db).deleteFrom("tokens").where("key", "=", name.toLowerCase());
  return (await deleted.executeTakeFirst()).numDeletedRows > 0n;
}
