import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table threads (
    id text primary key, workspace text not null, agent text not null, title text, search_text text not null,
    user_id text, forked_from text, preamble text, session_id text, engine_id text, run_count integer not null,
    locked_until text, context text, created_at text not null, updated_at text not null)`,
  "create index threads_by_activity on threads (updated_at, id)",
  "create index threads_by_user on threads (agent, user_id, updated_at)",

  `create table runs (
    id text primary key, thread_id text not null references threads (id) on delete cascade,
    position integer not null, status text not null, started_by text not null, owner text, epoch integer not null,
    active integer not null, wake integer not null, cancel_requested integer not null, crashes integer not null,
    pause_reason text, steer_count integer not null, steerable integer not null, next_seq integer not null,
    checkpoint_before text, checkpoint_after text, rewound integer not null, created_at text not null, ended_at text,
    unique (thread_id, position))`,
  "create index runs_unfinished on runs (thread_id, position) where ended_at is null",
  "create index runs_by_end on runs (ended_at) where checkpoint_before is not null",

  // Apart from the run, whose row is rewritten with every event.
  `create table run_contents (
    run_id text primary key references runs (id) on delete cascade, request text not null, result text, images text)`,

  `create table events (
    run_id text not null references runs (id) on delete cascade, seq integer not null, type text not null,
    json text not null, primary key (run_id, seq))`,

  `create table steers (
    id text primary key, run_id text not null references runs (id) on delete cascade, position integer not null,
    message text not null, unique (run_id, position))`,

  `create table idempotency_keys (
    key text primary key, request_hash text not null, run_id text not null references runs (id) on delete cascade)`,
  "create index idempotency_keys_by_run on idempotency_keys (run_id)",

  `create table approvals (
    id text primary key, run_id text not null references runs (id) on delete cascade, thread_id text not null,
    status text not null, request text not null, answer text, resolved_by text, remembered text,
    created_at text not null, expires_at text not null)`,
  "create index approvals_by_run on approvals (run_id)",
  "create index approvals_by_thread on approvals (thread_id, remembered)",
  "create index approvals_by_age on approvals (created_at, id)",
  "create index approvals_by_expiry on approvals (status, expires_at)",

  `create table spending (
    run_id text not null, day text not null, thread_id text not null, agent text not null, workspace text not null,
    input_tokens double precision not null, output_tokens double precision not null,
    cache_read_tokens double precision not null, cache_write_tokens double precision not null,
    cost_usd double precision not null, primary key (run_id, day))`,
  "create index spending_by_day on spending (day, agent)",
  "create index spending_by_thread on spending (thread_id)",

  `create table audit (
    seq integer primary key, hash text not null, entry text not null, thread_id text not null, run_id text not null,
    agent text not null, workspace text not null, tool_name text not null, tier text, outcome text not null)`,
  "create index audit_by_thread on audit (thread_id, seq)",
  "create index audit_by_run on audit (run_id, seq)",
  "create table audit_head (id integer primary key, records integer not null, hash text not null)",
  "insert into audit_head (id, records, hash) values (1, 0, '')",

  `create table transcripts (
    project text not null, session_id text not null, subpath text not null, position integer not null, uuid text,
    entry text not null, written_at text not null, primary key (project, session_id, subpath, position))`,
  "create unique index transcripts_by_uuid on transcripts (project, session_id, subpath, uuid)",

  `create table rewinds (
    run_id text primary key references runs (id) on delete cascade, thread_id text not null, record text not null)`,
  "create index rewinds_by_thread on rewinds (thread_id)",

  `create table webhook_deliveries (
    id text primary key, url text not null, body text not null, attempts integer not null, due_at text not null)`,
  "create index webhook_deliveries_by_due on webhook_deliveries (due_at)",
];

export async function createRunTables(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
