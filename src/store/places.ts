// The places of the runs that a tenant may have going at once. They are counted here, so that they hold across processes.
import { sql } from "kysely";
import { hasThread, isDue } from "./runs.js";
import type { Db } from "./schema.js";
import { isTenants } from "./visibility.js";

export async function tenantsHeldBack(db: Db): Promise<string[]> {
  const rows = await db
    .selectFrom("runs")
    .innerJoin("threads", "threads.id", "runs.thread_id")
    .select("tenant")
    .distinct()
    .where(sql<boolean>`held_back = 1`)
    .where(isDue())
    .execute();
  return rows.flatMap(({ tenant }) => tenant ?? []);
}

/** Gives free places to the oldest runs that lack one, and returns their threads. `trx` must have locked the tenant. */
export async function grantPlaces(trx: Db, tenant: string, places: number): Promise<string[]> {
  const due = trx
    .selectFrom("runs")
    .select(["runs.id", "thread_id"])
    .where(hasThread(isTenants("tenant", tenant)))
    .where(isDue());
  const free = places - (await due.where("held_back", "=", 0).execute()).length;
  if (free <= 0) return [];
  const next = await due.where("held_back", "=", 1).orderBy("runs.created_at").limit(free).execute();
  for (const { id } of next) await trx.updateTable("runs").set({ held_back: 0 }).where("id", "=", id).execute();
  return next.map(({ thread_id }) => thread_id);
}

/** For a run that was let go before its end. Otherwise many parked runs could all be woken at once. */
export async function leavePlace(db: Db, runId: string): Promise<void> {
  const run = db.updateTable("runs").set({ held_back: 1 }).where("id", "=", runId);
  await run.where("ended_at", "is", null).where("active", "=", 0).execute();
}
