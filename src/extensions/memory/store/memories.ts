import { randomUUID } from "node:crypto";
import { type Selectable, sql } from "kysely";
import type { Memory, MemoryFilter, MemoryOwner, MemoryType } from "../../../protocol/memories.js";
import type { Page } from "../../../protocol/paging.js";
import { isId, numberCursor, toPage } from "../../../store/paging.js";
import { type Db, fromJson, now } from "../../../store/schema.js";
import type { Store } from "../../../store/store.js";
import { isAmong, isNoOtherPerson, type Visibility } from "../../../store/visibility.js";
import { columnsFor, type MemoriesTable, memoryTables, ownedBy, toOwner } from "./tables.js";

export type MemoryRow = Selectable<MemoriesTable>;
export type MemoryColumns = Pick<MemoryRow, "type" | "content" | "fingerprint" | "terms">;

export function toMemory(row: MemoryRow): Memory {
  return {
    memoryId: row.id,
    ...toOwner(row),
    type: row.type,
    content: fromJson<string>(row.content),
    createdAt: row.created_at,
    updatedAt: row.updated_at,
  };
}

/** Undefined when the owner already has that fingerprint. */
export function insertMemory(db: Db, owner: MemoryOwner, columns: MemoryColumns): Promise<MemoryRow | undefined> {
  const at = now();
  return memoryTables(db)
    .insertInto("memories")
    .values({ id: randomUUID(), ...columnsFor(owner), ...columns, created_at: at, updated_at: at })
    .onConflict((conflict) => conflict.columns(["agent", "user_id", "fingerprint"]).doNothing())
    .returningAll()
    .executeTakeFirst();
}

export async function findMemory(db: Db, id: string): Promise<MemoryRow | undefined> {
  if (!isId(id)) return undefined;
  return memoryTables(db).selectFrom("memories").selectAll().where("id", "=", id).executeTakeFirst();
}

export function findByFingerprint(db: Db, owner: MemoryOwner, fingerprint: string): Promise<MemoryRow | undefined> {
  const memories = memoryTables(db).selectFrom("memories").selectAll();
  return memories.where(ownedBy(owner)).where("fingerprint", "=", fingerprint).executeTakeFirst();
}

export function updateMemory(db: Db, id: string, columns: MemoryColumns): Promise<MemoryRow | undefined> {
  const update = memoryTables(db)
    .updateTable("memories")
    .set({ ...columns, updated_at: now() });
  return update.where("id", "=", id).returningAll().executeTakeFirst();
}

export async function deleteMemory(db: Db, id: string): Promise<void> {
  await memoryTables(db).deleteFrom("memories").where("id", "=", id).execute();
}

export async function listMemories(
  db: Db,
  filter: MemoryFilter & { type?: MemoryType; limit: number; cursor?: string },
  { agents, person }: Visibility,
): Promise<Page<Memory>> {
  let query = memoryTables(db).selectFrom("memories").selectAll().where(ownedBy(filter));
  if (filter.type) query = query.where("type", "=", filter.type);
  if (filter.cursor) query = query.where("serial", "<", numberCursor(filter.cursor));
  const rows = await query
    .where(isAmong("memories.agent", agents))
    .where(isNoOtherPerson("memories.user_id", { person }))
    .orderBy("serial", "desc")
    .limit(filter.limit + 1)
    .execute();
  return toPage(rows, filter.limit, toMemory, ({ serial }) => String(serial));
}

export async function countMemories(db: Db, owner: MemoryOwner): Promise<number> {
  const count = memoryTables(db).selectFrom("memories").select(sql<number>`cast(count(*) as integer)`.as("total"));
  return (await count.where(ownedBy(owner)).executeTakeFirstOrThrow()).total;
}

/** The serials of the memories that have all of these terms, none of which may hold a quote. */
export async function serialsWith({ db, dialect }: Store, terms: readonly string[]): Promise<number[]> {
  // One JSON list crosses the driver many times faster than a row for each.
  const query =
    dialect === "sqlite"
      ? sql<{ serials: string }>`select json_group_array(rowid) as serials from memory_index
          where memory_index match ${terms.map((term) => `"${term}"`).join(" AND ")}`
      : sql<{ serials: string | null }>`select cast(array_to_json(array_agg(serial)) as text) as serials from memories
          where string_to_array(terms, ' ') @> string_to_array(${terms.join(" ")}, ' ')`;
  return fromJson<number[]>((await query.execute(db)).rows[0]?.serials ?? "[]");
}

export function memoriesAt(
  { db, dialect }: Store,
  owner: MemoryOwner,
  serials: readonly number[],
): Promise<MemoryRow[]> {
  // One parameter, so that lists of every length share one prepared statement.
  const listed =
    dialect === "sqlite"
      ? sql<boolean>`serial in (select value from json_each(${JSON.stringify(serials)}))`
      : sql<boolean>`serial = any(cast(${`{${serials.join()}}`} as integer[]))`;
  return memoryTables(db).selectFrom("memories").selectAll().where(ownedBy(owner)).where(listed).execute();
}
