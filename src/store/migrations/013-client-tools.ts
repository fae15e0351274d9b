import { sql } from "kysely";
import type { Db } from "../schema.js";

/** Marks the waits that are for a client tool's result, with the call that each is for. */
export async function addResultWaits(db: Db): Promise<void> {
  await sql`alter table approvals add column result_of text`.execute(db);
}
