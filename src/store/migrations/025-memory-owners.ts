import { sql } from "kysely";
import type { Db } from "../schema.js";

/** Without the tenant in this index, SQLite finds one user's memories by going through all of their tenant's. */
export async function indexMemoryOwners(db: Db): Promise<void> {
  await sql`drop index memories_by_owner`.execute(db);
  await sql`create index memories_by_owner on memories (tenant, agent, user_id, serial)`.execute(db);
}
