import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table flow_runs (
    id text primary key, workspace text not null, agent text not null, version integer not null, owner text,
    run_id text, summary text not null, setup text not null, progress text not null, created_at text not null,
    ended_at text)`,
  "create index flow_runs_by_age on flow_runs (created_at, id)",
  "create index flow_runs_unfinished on flow_runs (created_at) where ended_at is null",

  `create table flow_steps (
    flow_run_id text not null references flow_runs (id) on delete cascade, position integer not null,
    visit text not null, primary key (flow_run_id, position))`,
];

export async function createFlowTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
