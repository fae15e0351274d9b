import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  "alter table tenants add column deleted_at text",
  "alter table runs add column held_back integer not null default 0",
  "create index runs_held_back on runs (thread_id) where held_back = 1 and ended_at is null",
  "alter table flow_runs add column user_id text",
  "alter table webhook_deliveries add column tenant text",
  "alter table webhook_deliveries add column user_id text",

  "alter table memories add column tenant text not null default ''",
  "create index memories_by_tenant on memories (tenant, serial)",
  // SQLite cannot change a primary key.
  `create table profiles (
    tenant text not null, agent text not null, user_id text not null, key text not null, value text not null,
    updated_at text not null, primary key (tenant, agent, user_id, key))`,
  "insert into profiles select '', agent, user_id, key, value, updated_at from profile_entries",
  "drop table profile_entries",
  "alter table profiles rename to profile_entries",
];

export async function addTenantLimits(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
