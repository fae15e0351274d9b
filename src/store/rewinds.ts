import type { RewindRecord } from "./records.js";
import type { RunRow } from "./runs.js";
import { type Db, fromJson } from "./schema.js";
import { type Visibility, visibleIn } from "./visibility.js";

export async function saveRewind(trx: Db, run: RunRow, record: RewindRecord): Promise<void> {
  await trx.deleteFrom("rewinds").where("run_id", "=", run.id).execute();
  await trx
    .insertInto("rewinds")
    .values({ run_id: run.id, thread_id: run.thread_id, record: JSON.stringify(record) })
    .execute();
  await trx.updateTable("runs").set({ rewound: 1 }).where("id", "in", record.runIds).execute();
}

export async function rewindsOf(db: Db, threadId: string): Promise<RewindRecord[]> {
  const rows = await db.selectFrom("rewinds").select("record").where("thread_id", "=", threadId).execute();
  return rows.map(({ record }) => fromJson(record));
}

export async function rewoundAmong(db: Db, runIds: readonly string[]): Promise<Set<string>> {
  if (runIds.length === 0) return new Set();
  const rows = await db.selectFrom("runs").select("id").where("id", "in", runIds).where("rewound", "=", 1).execute();
  return new Set(rows.map(({ id }) => id));
}

export async function removeRewind(trx: Db, runId: string, record: RewindRecord): Promise<void> {
  await trx.deleteFrom("rewinds").where("run_id", "=", runId).execute();
  await trx.updateTable("runs").set({ rewound: 0 }).where("id", "in", record.runIds).execute();
}

/** Other threads' runs that may have changed files since `time`, with their folders. */
export async function othersWorkSince(
  db: Db,
  threadId: string,
  time: string,
  visibility: Visibility = {},
): Promise<{ id: string; workspace: string; created_at: string }[]> {
  const runs = await db
    .selectFrom("runs")
    .innerJoin("threads", "threads.id", "runs.thread_id")
    .select(["runs.id", "runs.created_at", "checkpoint_before", "checkpoint_after"])
    .select(({ fn }) => fn.coalesce("cwd", "workspace").as("workspace"))
    .where("checkpoint_before", "is not", null)
    .where((run) => run.or([run("ended_at", "is", null), run("ended_at", ">=", time)]))
    .where("thread_id", "!=", threadId)
    .where(visibleIn("threads", visibility))
    .where("rewound", "=", 0)
    .execute();
  return runs.filter((run) => run.checkpoint_before !== run.checkpoint_after);
}
