import { sql } from "kysely";
import { type Db, fromJson } from "../schema.js";

const RECORDS_PER_READ = 200;

/** What the audit's `approver` filter and the usage's `userId` filter read, and the runs that spent nothing. */
export async function completeRecords(db: Db): Promise<void> {
  await sql`alter table audit add column approver text`.execute(db);
  // Postgres cannot read JSON that holds a NUL, as a tool's input may.
  for (let after = 0; ; ) {
    const { rows } = await sql<{ seq: number; entry: string }>`
      select seq, entry from audit where seq > ${after} and entry like '%"approver":%'
      order by seq limit ${RECORDS_PER_READ}`.execute(db);
    if (rows.length === 0) break;
    for (const { seq, entry } of rows) {
      await sql`update audit set approver = ${approverIn(entry)} where seq = ${seq}`.execute(db);
      after = seq;
    }
  }
  await sql`create index audit_by_approver on audit (approver, seq) where approver is not null`.execute(db);

  await sql`insert into spending (run_id, day, thread_id, agent, workspace, input_tokens, output_tokens,
      cache_read_tokens, cache_write_tokens, cost_usd)
    select runs.id, substr(runs.created_at, 1, 10), threads.id, threads.agent, threads.workspace, 0, 0, 0, 0, 0
    from runs join threads on threads.id = runs.thread_id
    where runs.next_seq > 0 and not exists (select 1 from spending where run_id = runs.id)`.execute(db);
  await sql`alter table spending add column user_id text`.execute(db);
  await sql`update spending set user_id = (select user_id from threads where id = spending.thread_id)`.execute(db);
}

/** A record that was tampered with is for the check of the chain to report, and must not keep the home shut. */
function approverIn(entry: string): string | null {
  try {
    return fromJson<{ approver?: string }>(entry).approver ?? null;
  } catch {
    return null;
  }
}
