import { sql } from "kysely";
import type { Db } from "./schema.js";

export interface Backlog {
  runs: { queued: number; running: number; waiting: number };
  /** When the run that has been queued longest was made. */
  queuedSince: string | undefined;
  pendingApprovals: number;
  pendingWebhooks: number;
}

/** What is unfinished, in every process. It reads no finished row, so its cost does not grow with the history. */
export async function readBacklog(db: Db): Promise<Backlog> {
  const count = sql<number | string>`count(*)`.as("count");
  const runs = await db
    .selectFrom("runs")
    .select(["status", count, sql<string>`min(created_at)`.as("since")])
    .where("ended_at", "is", null)
    .groupBy("status")
    .execute();
  const pending = db.selectFrom("approvals").select(count).where("status", "=", "pending");
  const approvals = await pending.where("result_of", "is", null).executeTakeFirst();
  const webhooks = await db.selectFrom("webhook_deliveries").select(count).executeTakeFirst();
  const counted = (status: string): number => Number(runs.find((row) => row.status === status)?.count ?? 0);
  return {
    runs: { queued: counted("queued"), running: counted("running"), waiting: counted("waiting") },
    queuedSince: runs.find(({ status }) => status === "queued")?.since,
    pendingApprovals: Number(approvals?.count ?? 0),
    pendingWebhooks: Number(webhooks?.count ?? 0),
  };
}

/** Rejects unless the database answers a query on Longrein's tables. */
export async function ping(db: Db): Promise<void> {
  await db.selectFrom("audit_head").select("id").execute();
}
