import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table managed_sessions (
    thread_id text primary key references threads (id) on delete cascade, agent_version integer not null,
    deployment_id text, setup text not null, status text not null, next_run integer not null,
    next_seq integer not null, progress text not null, owes_idle integer not null, position integer not null,
    mark integer, mark_until text, created_at text not null, updated_at text not null, archived_at text)`,
  "create index managed_sessions_by_age on managed_sessions (created_at, thread_id)",
  `create table managed_events (
    thread_id text not null references managed_sessions (thread_id) on delete cascade, id text not null,
    position integer, type text not null, placed_at text not null, run_id text, seq integer not null,
    json text not null, primary key (thread_id, id), unique (thread_id, position))`,
  `create table uploads (
    id text primary key, kind text not null, tenant text not null,
    parent_id text references uploads (id) on delete cascade, details text not null, size integer not null,
    is_whole integer not null, created_by text not null, created_at text not null, expires_at text)`,
  "create index uploads_by_age on uploads (tenant, kind, created_at, id)",
  "create index uploads_by_parent on uploads (parent_id) where parent_id is not null",
  "create index uploads_by_expiry on uploads (expires_at) where expires_at is not null",
  `create table upload_parts (
    upload_id text not null references uploads (id) on delete cascade, position integer not null, data text not null,
    primary key (upload_id, position))`,
  "alter table vaults add column thread_id text references threads (id) on delete cascade",
  "create index vaults_by_thread on vaults (thread_id) where thread_id is not null",
];

export async function createManagedTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
