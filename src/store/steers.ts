import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { UserMessage } from "./records.js";
import { type RunRow, readRequest } from "./runs.js";
import { type Db, fromJson } from "./schema.js";
import { editorsOfPlan } from "./waits.js";

export interface Steer extends UserMessage {
  id: string;
}

/** Adds a message to a run. False if the run has already stopped taking them. */
export async function addSteer(
  trx: Db,
  runId: string,
  message: UserMessage,
  id: string = randomUUID(),
): Promise<boolean> {
  const run = await trx
    .updateTable("runs")
    .set({ steer_count: sql`steer_count + 1` })
    .where("id", "=", runId)
    .where("steerable", "=", 1)
    .returning("steer_count")
    .executeTakeFirst();
  if (!run) return false;
  const steer = { id, run_id: runId, position: run.steer_count, message: JSON.stringify(message) };
  await trx.insertInto("steers").values(steer).execute();
  return true;
}

/** The run's messages after the first `skip`. */
export async function readSteers(db: Db, runId: string, skip: number): Promise<Steer[]> {
  const steers = db.selectFrom("steers").selectAll().where("run_id", "=", runId).where("position", ">", skip);
  const rows = await steers.orderBy("position").execute();
  return rows.map(({ id, message }) => ({ id, ...fromJson<UserMessage>(message) }));
}

/** Stops the run from taking messages. False if it has more than the `answered` that it knows of. */
export async function closeSteering(db: Db, runId: string, answered: number): Promise<boolean> {
  const run = db.updateTable("runs").set({ steerable: 0 }).where("id", "=", runId);
  return (await run.where("steer_count", "=", answered).executeTakeFirst()).numUpdatedRows > 0n;
}

/** Everyone whose words the run has been given so far. */
export async function startersOf(db: Db, run: Pick<RunRow, "id" | "started_by">): Promise<string[]> {
  const { needs, mode } = (await readRequest(db, run.id)).request;
  const steerers = (await readSteers(db, run.id, 0)).flatMap(({ by }) => by ?? []);
  const editors = mode === "plan" ? await editorsOfPlan(db, run.id) : [];
  return [...new Set([run.started_by, ...(needs?.alsoStartedBy ?? []), ...steerers, ...editors])];
}
