import type { Kysely } from "kysely";
import type { EventType, RunEvent } from "../../protocol/events.js";
import { OutboxTable } from "../../store/outbox.js";
import { type Db, fromJson, now, type Tables } from "../../store/schema.js";

const EVENTS_PER_READ = 500;

/** The spans of a run that ended up to this event, and after the batch before it, have yet to be sent. */
export interface Batch {
  run_id: string;
  seq: number;
  attempts: number;
  due_at: string;
}

export const BATCHES = new OutboxTable<Batch>("trace_batches", ["run_id", "seq"]);

function tables(db: Db): Kysely<Tables & { trace_batches: Batch }> {
  return db.withTables<{ trace_batches: Batch }>();
}

export async function addBatch(trx: Db, run_id: string, seq: number): Promise<void> {
  await tables(trx).insertInto("trace_batches").values({ run_id, seq, attempts: 0, due_at: now() }).execute();
}

export function dueBatches(db: Db, limit: number): Promise<Batch[]> {
  const due = tables(db).selectFrom("trace_batches").selectAll().where("due_at", "<=", now());
  return due.orderBy("due_at").limit(limit).execute();
}

/** The run's events of these types, from its start to the batch's end. */
export async function* eventsOf(db: Db, batch: Batch, types: readonly EventType[]): AsyncGenerator<RunEvent> {
  const all = db.selectFrom("events").select(["seq", "json"]).where("run_id", "=", batch.run_id);
  const wanted = all.where("type", "in", types).where("seq", "<=", batch.seq).orderBy("seq").limit(EVENTS_PER_READ);
  for (let after: number | undefined = -1; after !== undefined; ) {
    const rows: { seq: number; json: string }[] = await wanted.where("seq", ">", after).execute();
    for (const { json } of rows) yield fromJson<RunEvent>(json);
    after = rows.at(EVENTS_PER_READ - 1)?.seq;
  }
}
