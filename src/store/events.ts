import type { EventType } from "../protocol/events.js";
import { prepared } from "./prepared.js";
import type { Db } from "./schema.js";

/** An event as the log holds it, so that a thousand watchers share one serialisation. */
export interface LoggedEvent {
  seq: number;
  type: EventType;
  json: string;
}

const EVENTS_PER_STATEMENT = 250;

/** A chunk of text is committed alone. */
const insertOne = prepared<LoggedEvent & { run_id: string }>((db, row) => db.insertInto("events").values(row));

export function insertEvents(trx: Db, runId: string, events: readonly LoggedEvent[]): Promise<void> {
  return insertEventsOfRuns(trx, [{ runId, events }]);
}

export async function insertEventsOfRuns(
  trx: Db,
  runs: readonly { runId: string; events: readonly LoggedEvent[] }[],
): Promise<void> {
  const rows = runs.flatMap(({ runId, events }) => events.map((event) => ({ run_id: runId, ...event })));
  if (rows[0] && rows.length === 1) return void (await insertOne(trx, rows[0]));
  for (let start = 0; start < rows.length; start += EVENTS_PER_STATEMENT)
    await trx
      .insertInto("events")
      .values(rows.slice(start, start + EVENTS_PER_STATEMENT))
      .execute();
}

/** The next page of a run's events; empty at the end. */
export function readEvents(db: Db, runId: string, after: number): Promise<LoggedEvent[]> {
  const events = db.selectFrom("events").select(["seq", "type", "json"]).where("run_id", "=", runId);
  return events.where("seq", ">", after).orderBy("seq").limit(EVENTS_PER_STATEMENT).execute();
}
