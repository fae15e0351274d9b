import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  "create index threads_by_owner on threads (owner, updated_at, id) where owner is not null",
  "create index threads_by_user_alone on threads (user_id, updated_at, id) where user_id is not null",
  "create index threads_by_agent on threads (agent, updated_at, id)",
];

/** A page of one owner's, user's or agent's threads is read without going through all the others. */
export async function indexThreadFilters(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
