import { type Expression, type SqlBool, sql } from "kysely";
import { hasThread } from "./runs.js";
import type { Db, ThreadsTable } from "./schema.js";
import type { Store } from "./store.js";
import { isTenants } from "./visibility.js";

/** A whole tenant, or one user of a tenant's or of the operator's. */
export type Whose = { tenant: string; userId?: undefined } | { tenant: string | null; userId: string };

/** The audit trail is a chain that nothing may leave, and the usage figures are a bill. */
const KEPT_TABLES = ["audit", "spending"];

/** For a table with `tenant` and `user_id` columns. */
function belongsTo({ tenant, userId }: Whose): Expression<SqlBool> {
  const ofUser = userId === undefined ? sql`1 = 1` : sql`user_id = ${userId}`;
  return sql`${isTenants("tenant", tenant)} and ${ofUser}`;
}

export function someThreadsOf(db: Db, whose: Whose): Promise<ThreadsTable[]> {
  return db
    .selectFrom("threads")
    .selectAll()
    .where(belongsTo(whose))
    .orderBy("created_at", "desc")
    .limit(100)
    .execute();
}

export async function unfinishedRunsOf(db: Db, whose: Whose): Promise<string[]> {
  const runs = db
    .selectFrom("runs")
    .select("id")
    .where(hasThread(belongsTo(whose)));
  const rows = await runs.where("ended_at", "is", null).orderBy("position", "desc").execute();
  return rows.map(({ id }) => id);
}

export async function deleteRowsOf(db: Db, table: string, whose: Whose): Promise<void> {
  await sql`delete from ${sql.table(table)} where ${belongsTo(whose)}`.execute(db);
}

/** The amounts stay. */
export async function unnameSpending(db: Db, whose: Whose): Promise<void> {
  await db.updateTable("spending").set({ user_id: null }).where(belongsTo(whose)).execute();
}

/** Goes by the database's own catalogue, so that a new table with a `tenant` column cannot be forgotten. */
export async function deleteRowsOfTenant({ db, dialect }: Store, tenant: string): Promise<void> {
  const tables =
    dialect === "sqlite"
      ? sql<{
          name: string;
        }>`select tables.name from pragma_table_list as tables, pragma_table_info(tables.name) as columns
          where tables.type = 'table' and columns.name = 'tenant'`
      : sql<{ name: string }>`select table_name as name from information_schema.columns
          where table_schema = current_schema() and column_name = 'tenant'`;
  for (const { name } of (await tables.execute(db)).rows)
    if (!KEPT_TABLES.includes(name)) await deleteRowsOf(db, name, { tenant });
}

/** Every workspace that one of the tenant's runs has worked in, also for threads that were deleted long ago. */
export async function workspacesBilledTo(db: Db, tenant: string): Promise<string[]> {
  const rows = await db.selectFrom("spending").select("workspace").distinct().where("tenant", "=", tenant).execute();
  return rows.map(({ workspace }) => workspace);
}
