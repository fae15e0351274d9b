import { sql } from "kysely";
import type { Db } from "../schema.js";

/** Why another process wants a box's holder to end it. */
export async function addBoxEnds(db: Db): Promise<void> {
  await sql`alter table boxes add column end_cause text`.execute(db);
}
