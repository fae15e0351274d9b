import type { EventType, RunEvent } from "../../../protocol/events.js";
import type { Page } from "../../../protocol/paging.js";
import { numberCursor, toPage } from "../../../store/paging.js";
import type { RunRow } from "../../../store/runs.js";
import { type Db, fromJson } from "../../../store/schema.js";
import type { EventQuery } from "../wire/events.js";
import { isWithin } from "./sessions.js";
import { type EventRow, tables } from "./tables.js";

const ROWS_PER_READ = 100;
/** A page ends early past this, since one event can hold megabytes. */
const PAGE_CHARACTERS = 16 * 1024 ** 2;

export type PlacedRow = EventRow & { position: number };

/** An event whose id is known already moves to the new place. */
export async function saveEvent(db: Db, row: EventRow): Promise<void> {
  const { thread_id, id, ...rest } = row;
  await tables(db)
    .insertInto("managed_events")
    .values(row)
    .onConflict((conflict) => conflict.columns(["thread_id", "id"]).doUpdateSet(rest))
    .execute();
}

export function findEvent(db: Db, threadId: string, id: string): Promise<EventRow | undefined> {
  const events = tables(db).selectFrom("managed_events").selectAll();
  return events.where("thread_id", "=", threadId).where("id", "=", id).executeTakeFirst();
}

export async function deleteUnplaced(db: Db, threadId: string, id: string): Promise<void> {
  const events = tables(db).deleteFrom("managed_events").where("thread_id", "=", threadId);
  await events.where("id", "=", id).where("position", "is", null).execute();
}

type Filter = Omit<EventQuery, "page" | "limit">;

function readFrom(
  db: Db,
  threadId: string,
  from: number | undefined,
  limit: number,
  filter: Filter,
): Promise<PlacedRow[]> {
  let query = tables(db)
    .selectFrom("managed_events")
    .selectAll()
    .where("thread_id", "=", threadId)
    .where("position", "is not", null)
    .where(isWithin("placed_at", filter))
    .$narrowType<{ position: number }>();
  if (from !== undefined) query = query.where("position", filter.order === "asc" ? ">" : "<", from);
  if (filter.types) query = query.where("type", "in", filter.types);
  return query.orderBy("position", filter.order).limit(Math.min(limit, ROWS_PER_READ)).execute();
}

/** Some of the events that follow; none at the end. */
export function eventsAfter(db: Db, threadId: string, position: number): Promise<PlacedRow[]> {
  return readFrom(db, threadId, position, ROWS_PER_READ, { order: "asc" });
}

export async function latestEventUpTo(db: Db, threadId: string, position: number): Promise<PlacedRow | undefined> {
  return (await readFrom(db, threadId, position + 1, 1, { order: "desc" }))[0];
}

export async function listEvents(db: Db, threadId: string, query: EventQuery): Promise<Page<PlacedRow>> {
  const rows: PlacedRow[] = [];
  const start = query.page === undefined ? undefined : numberCursor(query.page);
  let characters = 0;
  while (rows.length <= query.limit && (characters < PAGE_CHARACTERS || rows.length < 2)) {
    const more = await readFrom(db, threadId, rows.at(-1)?.position ?? start, query.limit + 1 - rows.length, query);
    if (more.length === 0) return { items: rows, nextCursor: null };
    rows.push(...more);
    for (const { json } of more) characters += json.length;
  }
  return toPage(
    rows,
    rows.length - 1,
    (row) => row,
    ({ position }) => String(position),
  );
}

export function runAt(db: Db, threadId: string, position: number): Promise<RunRow | undefined> {
  const runs = db.selectFrom("runs").selectAll().where("thread_id", "=", threadId);
  return runs.where("position", "=", position).executeTakeFirst();
}

/** Whether a run's log has an event from `seq` on, of any type but these. */
export async function hasOtherEvent(db: Db, runId: string, seq: number, types: readonly EventType[]): Promise<boolean> {
  const events = db.selectFrom("events").select("seq").where("run_id", "=", runId).where("seq", ">=", seq);
  return (await events.where("type", "not in", types).limit(1).executeTakeFirst()) !== undefined;
}

/** The pieces of the assistant's text that lie between two places in a run's log. */
export async function deltasBetween(
  db: Db,
  runId: string,
  after: number,
  before: number,
): Promise<RunEvent<"ui.message.assistant.delta">[]> {
  if (before - after < 2) return [];
  const rows = await db
    .selectFrom("events")
    .select("json")
    .where("run_id", "=", runId)
    .where("seq", ">", after)
    .where("seq", "<", before)
    .where("type", "=", "ui.message.assistant.delta")
    .orderBy("seq")
    .execute();
  return rows.map(({ json }) => fromJson(json));
}
