import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table automations (
    id text primary key, name text not null, source text not null, tenant text, agent text not null,
    workspace text not null, fields text not null, delegated text, maker text, key_id text, sealed text, paused text,
    failures integer not null, next_at text, planned_at text not null, created_at text not null,
    updated_at text not null, archived_at text)`,
  "create unique index automations_by_name on automations (name, coalesce(tenant, ''), source)",

  `create table firings (
    id text primary key, automation_id text not null references automations (id) on delete cascade,
    key text not null unique, cause text not null, lane text, phase text not null, status text not null, holder text,
    beat integer not null, attempts integer not null, thread_id text references threads (id) on delete set null,
    run_id text, flow_run_id text, cost_usd double precision not null, day text, detail text not null,
    fired_at text not null, created_at text not null)`,
  "create index firings_by_time on firings (automation_id, fired_at, id)",
  "create index firings_by_day on firings (automation_id, day) where day is not null",
  "create index firings_by_lane on firings (lane) where lane is not null",
  "create index firings_by_thread on firings (thread_id, created_at)",
  "create index firings_unfinished on firings (automation_id, fired_at, id) where phase != 'done'",
];

export async function createAutomationTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
