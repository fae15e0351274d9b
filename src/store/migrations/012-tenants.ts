import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table tenants (
    key text primary key, name text not null unique, limits text not null, deleting integer not null,
    created_at text not null)`,
  ...["threads", "audit", "spending", "flow_runs", "tokens"].map(
    (table) => `alter table ${table} add column tenant text`,
  ),
  "create index threads_by_tenant on threads (tenant, updated_at, id) where tenant is not null",
  "create index audit_by_tenant on audit (tenant, seq) where tenant is not null",
  "create index spending_by_tenant on spending (tenant, day) where tenant is not null",
  "create index flow_runs_by_tenant on flow_runs (tenant, created_at, id) where tenant is not null",
  "alter table tokens add column expires_at text",
  "alter table threads add column metadata text",
  "alter table run_contents add column metadata text",
];

export async function createTenantTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
