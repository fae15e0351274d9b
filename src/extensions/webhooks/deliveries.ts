import { randomUUID } from "node:crypto";
import type { Metadata } from "../../protocol/metadata.js";
import { metadataIn } from "../../store/metadata.js";
import { OutboxTable } from "../../store/outbox.js";
import { type Db, now, type Tables } from "../../store/schema.js";

export type Delivery = Tables["webhook_deliveries"];

export const DELIVERIES = new OutboxTable<Delivery>("webhook_deliveries", ["id"]);

interface Origin {
  agent: string;
  userId: string | null;
  tenant: string | null;
  /** The thread's, with the run's over it. */
  metadata: Metadata;
}

/** What tells a receiver whose run it is. */
export async function originOf(db: Db, runId: string): Promise<Origin> {
  const { agent, user_id, tenant, ofThread, ofRun } = await db
    .selectFrom("runs")
    .innerJoin("threads", "threads.id", "runs.thread_id")
    .innerJoin("run_contents", "run_id", "runs.id")
    .select(["agent", "user_id", "tenant", "threads.metadata as ofThread", "run_contents.metadata as ofRun"])
    .where("runs.id", "=", runId)
    .executeTakeFirstOrThrow();
  return { agent, userId: user_id, tenant, metadata: { ...metadataIn(ofThread), ...metadataIn(ofRun) } };
}

export async function addDelivery(
  db: Db,
  message: Pick<Delivery, "url" | "body" | "tenant" | "user_id">,
): Promise<void> {
  await db
    .insertInto("webhook_deliveries")
    .values({ id: `msg_${randomUUID()}`, ...message, attempts: 0, due_at: now() })
    .execute();
}

export function dueDeliveries(db: Db, urls: readonly string[], limit: number): Promise<Delivery[]> {
  const due = db.selectFrom("webhook_deliveries").selectAll().where("due_at", "<=", now()).where("url", "in", urls);
  return due.orderBy("due_at").limit(limit).execute();
}
