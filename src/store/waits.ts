import { createHash } from "node:crypto";
import type { Approval, ApprovalStatus } from "../protocol/approvals.js";
import { PLAN_TOOL } from "../protocol/controls.js";
import type { Page } from "../protocol/paging.js";
import { isId, newestFirst } from "./paging.js";
import type { StoredAnswer, StoredWait } from "./records.js";
import { type ApprovalsTable, type Db, fromJson, now } from "./schema.js";
import type { ThreadPlace } from "./threads.js";
import { hiddenFrom, type Visibility, visibleIn } from "./visibility.js";

/** The table is named for the API, which calls every wait for a person an approval. */
export interface Wait extends StoredWait {
  id: string;
  runId: string;
  threadId: string;
  status: ApprovalStatus;
  answer: StoredAnswer;
  resolvedBy: string | null;
  createdAt: string;
}

export interface Settlement {
  status: Exclude<ApprovalStatus, "pending">;
  by: string;
  answer?: StoredAnswer;
  rememberedKey?: string;
}

function toRecord(row: ApprovalsTable): Wait {
  return {
    ...fromJson<StoredWait>(row.request),
    id: row.id,
    runId: row.run_id,
    threadId: row.thread_id,
    status: row.status,
    answer: row.answer === null ? {} : fromJson(row.answer),
    resolvedBy: row.resolved_by,
    createdAt: row.created_at,
  };
}

export function toApproval({ shown, runId, threadId, status, createdAt, resolvedBy }: Wait): Approval {
  return { ...shown, runId, threadId, status, createdAt, resolvedBy };
}

function hashOf(scopeKey: string): string {
  return createHash("sha256").update(scopeKey).digest("hex");
}

export async function insertWait(db: Db, runId: string, threadId: string, request: StoredWait): Promise<void> {
  await db
    .insertInto("approvals")
    .values({
      id: request.shown.approvalId,
      run_id: runId,
      thread_id: threadId,
      status: "pending",
      request: JSON.stringify(request),
      result_of: request.handedOver ? request.shown.toolId : null,
      created_at: now(),
      expires_at: request.shown.expiresAt,
    })
    .execute();
}

export async function findWait(db: Db, id: string): Promise<Wait | undefined> {
  const row = isId(id) && (await db.selectFrom("approvals").selectAll().where("id", "=", id).executeTakeFirst());
  return row ? toRecord(row) : undefined;
}

/** The wait for a client tool's result. A model that uses an id twice means the later call. */
export async function findResultWait(db: Db, runId: string, toolId: string): Promise<Wait | undefined> {
  const ofCall = db.selectFrom("approvals").selectAll().where("run_id", "=", runId).where("result_of", "=", toolId);
  const row = await ofCall.orderBy("created_at", "desc").executeTakeFirst();
  return row && toRecord(row);
}

/** The oldest first. */
export async function pendingResultWaits(db: Db, runId: string): Promise<Wait[]> {
  const ofRun = db.selectFrom("approvals").selectAll().where("run_id", "=", runId).where("result_of", "is not", null);
  return (await ofRun.where("status", "=", "pending").orderBy("created_at").execute()).map(toRecord);
}

/** Of a person, the timeout and a cancel, only the first gets a record back. It also wakes a parked run. */
export async function settleWait(trx: Db, approval: Wait, settlement: Settlement): Promise<Wait | undefined> {
  // The run's row comes first, as in every other transaction, so that no two can deadlock.
  await trx.updateTable("runs").set({ wake: 1 }).where("id", "=", approval.runId).execute();
  const row = await trx
    .updateTable("approvals")
    .set({
      status: settlement.status,
      resolved_by: settlement.by,
      answer: settlement.answer ? JSON.stringify(settlement.answer) : null,
      remembered: settlement.rememberedKey === undefined ? null : hashOf(settlement.rememberedKey),
    })
    .where("id", "=", approval.id)
    .where("status", "=", "pending")
    .returningAll()
    .executeTakeFirst();
  return row && toRecord(row);
}

export async function overdueWaits(db: Db): Promise<Wait[]> {
  const pending = db.selectFrom("approvals").selectAll().where("status", "=", "pending");
  return (await pending.where("expires_at", "<=", now()).limit(200).execute()).map(toRecord);
}

/** Who rewrote the run's plan as they accepted it. */
export async function editorsOfPlan(db: Db, runId: string): Promise<string[]> {
  const approved = db.selectFrom("approvals").selectAll().where("run_id", "=", runId).where("status", "=", "approved");
  return (await approved.where("result_of", "is", null).execute())
    .map(toRecord)
    .flatMap(({ shown, answer, resolvedBy }) => (shown.toolName === PLAN_TOOL && answer.input && resolvedBy) || []);
}

/** Who said to remember this scope for the thread, if anyone did. */
export async function rememberedBy(db: Db, threadId: string, scopeKey: string): Promise<string | undefined> {
  const approvals = db.selectFrom("approvals").select("resolved_by").where("thread_id", "=", threadId);
  return (await approvals.where("remembered", "=", hashOf(scopeKey)).executeTakeFirst())?.resolved_by ?? undefined;
}

/** An approval, and where its thread is. */
export interface WaitAt {
  wait: Wait;
  thread: ThreadPlace;
}

const PLACE = ["threads.agent", "threads.workspace", "threads.tenant"] as const;

function toWaitAt({ agent, workspace, tenant, ...row }: ApprovalsTable & ThreadPlace): WaitAt {
  return { wait: toRecord(row), thread: { agent, workspace, tenant } };
}

/** The pending approvals of the threads that are hidden from this person. */
export async function pendingInHidden(db: Db, person: { id: string }, threadId?: string): Promise<WaitAt[]> {
  const pending = db
    .selectFrom("approvals")
    .innerJoin("threads", "threads.id", "approvals.thread_id")
    .selectAll("approvals")
    .select(PLACE)
    .where("status", "=", "pending")
    .where("result_of", "is", null)
    .where(hiddenFrom("threads", person));
  return (await (threadId === undefined ? pending : pending.where("thread_id", "=", threadId)).execute()).map(toWaitAt);
}

/** `alsoIds` are listed although their threads are not visible. */
export async function listApprovals(
  db: Db,
  filter: { limit: number; cursor?: string; status?: ApprovalStatus; threadId?: string; runId?: string },
  visibility: Visibility,
  alsoIds: readonly string[] = [],
): Promise<Page<WaitAt>> {
  let query = db
    .selectFrom("approvals")
    .innerJoin("threads", "threads.id", "approvals.thread_id")
    .selectAll("approvals")
    .select(PLACE)
    .where("result_of", "is", null)
    .where((row) =>
      row.or([visibleIn("threads", visibility), ...(alsoIds.length > 0 ? [row("approvals.id", "in", alsoIds)] : [])]),
    );
  if (filter.status) query = query.where("status", "=", filter.status);
  if (filter.threadId) query = query.where("thread_id", "=", filter.threadId);
  if (filter.runId) query = query.where("run_id", "=", filter.runId);
  return newestFirst(query, "created_at", { ...filter, table: "approvals" }, toWaitAt);
}
