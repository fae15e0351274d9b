import { type Kysely, sql } from "kysely";
import { type Db, fromJson, now, type Tables } from "./schema.js";

/** A record that its holder has not renewed for this long is a dead process's, and counts for nothing. */
export const BOX_RECORD_SECONDS = 10;

interface BoxesTable {
  thread_id: string;
  holder: string;
  /** JSON, as is `tunnel`. */
  ports: string;
  tunnel: string | null;
  seen_at: string;
  /** Set by a process that wants the holder to end the box. */
  end_cause: string | null;
}

/** Where other processes reach a holder's boxes. The key is made anew by each process, and dies with it. */
export interface TunnelAddress {
  host: string;
  port: number;
  key: string;
}

/** What the process that holds a thread's box tells the others. */
export interface BoxRecord {
  holder: string;
  ports: readonly number[];
  tunnel: TunnelAddress | undefined;
}

/** Who took up one of a thread's runs, and which time. */
export interface Claim {
  owner: string | null;
  position: number;
  epoch: number;
}

function withBoxes(db: Db): Kysely<Tables & { boxes: BoxesTable }> {
  return db.withTables<{ boxes: BoxesTable }>();
}

function oldestLive(): string {
  return new Date(Date.now() - BOX_RECORD_SECONDS * 1000).toISOString();
}

export async function findLiveBox(db: Db, threadId: string): Promise<BoxRecord | undefined> {
  const live = withBoxes(db).selectFrom("boxes").selectAll().where("seen_at", ">", oldestLive());
  const row = await live.where("thread_id", "=", threadId).executeTakeFirst();
  return (
    row && {
      holder: row.holder,
      ports: fromJson<number[]>(row.ports),
      tunnel: row.tunnel === null ? undefined : fromJson<TunnelAddress>(row.tunnel),
    }
  );
}

export async function threadsWithLiveBox(db: Db): Promise<Set<string>> {
  const live = withBoxes(db).selectFrom("boxes").select("thread_id").where("seen_at", ">", oldestLive());
  return new Set((await live.execute()).map((row) => row.thread_id));
}

/** False if the thread is gone, or if another live process has its record and `displaces` is not set. */
export async function saveBox(db: Db, threadId: string, record: BoxRecord, displaces: boolean): Promise<boolean> {
  const { holder, ports, tunnel } = record;
  const isFree = displaces ? sql`1 = 1` : sql`boxes.holder = ${holder} or boxes.seen_at <= ${oldestLive()}`;
  const { rows } = await sql`insert into boxes (thread_id, holder, ports, tunnel, seen_at)
    select id, ${holder}, ${JSON.stringify(ports)}, ${tunnel ? JSON.stringify(tunnel) : null}, ${now()}
    from threads where id = ${threadId}
    on conflict (thread_id) do update
    set holder = excluded.holder, ports = excluded.ports, tunnel = excluded.tunnel, seen_at = excluded.seen_at,
      end_cause = case when boxes.holder = excluded.holder then boxes.end_cause end
    where ${isFree} returning thread_id`.execute(db);
  return rows.length > 0;
}

/** Returns the threads whose records are still the holder's, each with the cause if its box is to be ended. */
export async function renewBoxes(db: Db, holder: string): Promise<Map<string, string | null>> {
  const own = withBoxes(db).updateTable("boxes").set({ seen_at: now() }).where("holder", "=", holder);
  const rows = await own.returning(["thread_id", "end_cause"]).execute();
  return new Map(rows.map((row) => [row.thread_id, row.end_cause]));
}

/** Returns the live holder, if it is another than the `asker`. It deletes the record when it has ended the box. */
export async function askToEndBox(db: Db, threadId: string, asker: string, cause: string): Promise<string | undefined> {
  const live = withBoxes(db).updateTable("boxes").set({ end_cause: cause }).where("seen_at", ">", oldestLive());
  const others = live.where("thread_id", "=", threadId).where("holder", "!=", asker);
  return (await others.returning("holder").executeTakeFirst())?.holder;
}

export async function deleteBox(db: Db, threadId: string, holder: string): Promise<void> {
  await withBoxes(db).deleteFrom("boxes").where("thread_id", "=", threadId).where("holder", "=", holder).execute();
}

/** Deletes the records of every holder whose name begins with `prefix`. */
export async function deleteBoxesOf(db: Db, prefix: string): Promise<void> {
  await withBoxes(db).deleteFrom("boxes").where("holder", "like", `${prefix}%`).execute();
}

/** The latest claim on each of the threads that still exist. Any process may claim a run to cancel it, so those are left out. */
export async function lastClaims(db: Db, threadIds: readonly string[]): Promise<Map<string, Claim>> {
  const latest = sql<number>`(select max(position) from runs as claimed
    where claimed.thread_id = threads.id and claimed.epoch > 0 and claimed.cancel_requested = 0)`;
  const rows = await db
    .selectFrom("threads")
    .leftJoin("runs", (join) => join.onRef("runs.thread_id", "=", "threads.id").on("runs.position", "=", latest))
    .select(["threads.id", "runs.owner", "runs.position", "runs.epoch"])
    .where("threads.id", "in", threadIds)
    .execute();
  return new Map(
    rows.map(({ id, owner, position, epoch }) => [id, { owner, position: position ?? 0, epoch: epoch ?? 0 }]),
  );
}
