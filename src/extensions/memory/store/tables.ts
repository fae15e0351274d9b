import { type Expression, type Generated, type Kysely, type SqlBool, sql } from "kysely";
import { LongreinError } from "../../../protocol/errors.js";
import { type MemoryFilter, type MemoryOwner, type MemoryType, memoryOwnerSchema } from "../../../protocol/memories.js";
import type { Page } from "../../../protocol/paging.js";
import { toPage } from "../../../store/paging.js";
import type { Db, Tables } from "../../../store/schema.js";
import { isAmong, isNoOtherPerson, type Visibility } from "../../../store/visibility.js";

interface OwnerColumns {
  /** Empty for the operator's own. */
  tenant: string;
  agent: string;
  /** Empty for the threads that name no user. */
  user_id: string;
}

export interface MemoriesTable extends OwnerColumns {
  /** What the index knows the memory by. It would show how much others store, so it is not the id. */
  serial: Generated<number>;
  id: string;
  type: MemoryType;
  /** JSON. */
  content: string;
  /** Equal for two texts that count as the same. */
  fingerprint: string;
  /** What it is found by, with spaces between. */
  terms: string;
  created_at: string;
  updated_at: string;
}

type MemoryTables = {
  memories: MemoriesTable;
  /** `value` is JSON. */
  profile_entries: OwnerColumns & { key: string; value: string; updated_at: string };
};

export function memoryTables(db: Db): Kysely<Tables & MemoryTables> {
  return db.withTables<MemoryTables>();
}

export function columnsFor({ tenant = "", agent, userId }: MemoryOwner): OwnerColumns {
  return { tenant, agent, user_id: userId };
}

export function toOwner({ tenant, agent, user_id }: OwnerColumns): MemoryOwner {
  return { agent, userId: user_id, ...(tenant && { tenant }) };
}

/** An agent or a user that is left out stands for any, and a tenant for the operator. */
export function ownedBy({ tenant = "", agent, userId }: MemoryFilter): Expression<SqlBool> {
  const ofAgent = agent === undefined ? sql`tenant = ${tenant}` : sql`tenant = ${tenant} and agent = ${agent}`;
  return userId === undefined ? sql`${ofAgent}` : sql`${ofAgent} and user_id = ${userId}`;
}

function ownerAt(cursor: string): MemoryOwner {
  try {
    return memoryOwnerSchema.parse(JSON.parse(Buffer.from(cursor, "base64url").toString()));
  } catch (cause) {
    throw new LongreinError("invalid", "invalid_cursor", "The cursor is not a nextCursor that this list gave.", {
      cause,
    });
  }
}

export async function listOwners(
  db: Db,
  query: MemoryFilter & { limit: number; cursor?: string },
  { agents, person }: Visibility,
): Promise<Page<MemoryOwner>> {
  const after = query.cursor ? ownerAt(query.cursor) : { agent: "", userId: "" };
  const ownersIn = (table: keyof MemoryTables): Expression<OwnerColumns> =>
    sql`select tenant, agent, user_id from ${sql.table(table)} where ${ownedBy(query)} and ${isAmong(`${table}.agent`, agents)}
      and (agent, user_id) > (${after.agent}, ${after.userId}) and ${isNoOtherPerson(`${table}.user_id`, { person })}`;
  const { rows } = await sql<OwnerColumns>`${ownersIn("memories")} union ${ownersIn("profile_entries")}
    order by agent, user_id limit ${query.limit + 1}`.execute(db);
  return toPage(rows, query.limit, toOwner, (row) => Buffer.from(JSON.stringify(toOwner(row))).toString("base64url"));
}

export async function forgetOwner(trx: Db, owner: MemoryFilter): Promise<void> {
  await memoryTables(trx).deleteFrom("memories").where(ownedBy(owner)).execute();
  await memoryTables(trx).deleteFrom("profile_entries").where(ownedBy(owner)).execute();
}
