import { sql } from "kysely";
import type { Db } from "../schema.js";

const STATEMENTS = [
  `create table trace_batches (
    run_id text not null references runs (id) on delete cascade, seq integer not null,
    attempts integer not null, due_at text not null, primary key (run_id, seq))`,
  "create index trace_batches_by_time on trace_batches (due_at)",
];

export async function createTraceTable(db: Db): Promise<void> {
  for (const statement of STATEMENTS) await sql.raw(statement).execute(db);
}
