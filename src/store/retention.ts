import { sql } from "kysely";
import type { Db, ThreadsTable } from "./schema.js";

export type StaleThread = Pick<ThreadsTable, "id" | "updated_at">;

/** The oldest thread past `after` that was last active before `cutoff` and has no run queued, running or waiting. */
export function nextStaleThread(db: Db, cutoff: string, after?: StaleThread): Promise<StaleThread | undefined> {
  let query = db
    .selectFrom("threads")
    .select(["id", "updated_at"])
    .where("updated_at", "<", cutoff)
    .where(sql<boolean>`not exists (select 1 from runs where thread_id = threads.id and ended_at is null)`);
  if (after) query = query.where(sql<boolean>`(updated_at, id) > (${after.updated_at}, ${after.id})`);
  return query.orderBy("updated_at").orderBy("id").limit(1).executeTakeFirst();
}
