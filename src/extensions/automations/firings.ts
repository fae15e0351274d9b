import { createHash, randomUUID } from "node:crypto";
import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import type { AutomationFields, Firing } from "../../protocol/automations.js";
import type { Page } from "../../protocol/paging.js";
import type { RunStatus } from "../../protocol/runs.js";
import { newestFirst } from "../../store/paging.js";
import { type Db, fromJson, now } from "../../store/schema.js";
import type { CommentPlace, RepositoryEvent } from "../repositories.js";
import type { Problem } from "./records.js";
import { type AutomationTables, type FiringRow, tables } from "./tables.js";

/** Where on a forge a firing came from, and is reported. */
export interface Origin extends CommentPlace {
  repository: string;
  /** By the forge's clock. */
  at: string;
}

/** What stays when a firing is done. It holds nothing that a delivery said: that goes with its thread. */
export interface Summary {
  by?: string;
  url?: string;
  pullRequestUrl?: string;
  problem?: Problem;
  /** For delegated work. */
  stamp?: string;
  startedThreadId?: string;
}

export interface Detail extends Summary {
  event?: RepositoryEvent;
  origin?: Origin;
  title?: string;
  /** What was delivered, quoted for the model. */
  delivered?: string;
  /** It goes on in a thread that was there before, and whose pull request takes its work. */
  continues?: boolean;
  /** The automation's fields as they were when its turn came, so that a second try asks for the same. */
  fields?: AutomationFields;
  report?: string;
}

export interface FiringRecord extends Omit<FiringRow, "detail"> {
  detail: Detail;
}

export type NewFiring = Pick<FiringRecord, "cause" | "detail"> &
  Partial<Pick<FiringRecord, "lane" | "phase" | "status" | "thread_id" | "fired_at">> & {
    /** What set it off. Unless it is `shared` by all automations, each may fire for it once. */
    key: readonly (string | number)[];
    shared?: boolean;
  };

export function toFiringRecord(row: FiringRow): FiringRecord {
  return { ...row, detail: fromJson(row.detail) };
}

export function summaryOf({ by, url, pullRequestUrl, problem, stamp, startedThreadId }: Detail): Summary {
  return { by, url, pullRequestUrl, problem, stamp, startedThreadId };
}

export function firingsOf(db: Db, automationId: string): SelectQueryBuilder<AutomationTables, "firings", object> {
  return tables(db).selectFrom("firings").where("automation_id", "=", automationId);
}

export function keyFor(automationId: string, { key, shared }: Pick<NewFiring, "key" | "shared">): string {
  return createHash("sha256")
    .update(JSON.stringify([shared ? null : automationId, ...key]))
    .digest("hex");
}

export async function firingWithKey(db: Db, key: string): Promise<string | undefined> {
  return (await tables(db).selectFrom("firings").select("id").where("key", "=", key).executeTakeFirst())?.id;
}

/** Undefined if there is one with its key. */
export async function insertFiring(db: Db, automationId: string, firing: NewFiring): Promise<string | undefined> {
  const { key, shared, detail, ...given } = firing;
  const row: FiringRow = {
    id: randomUUID(),
    automation_id: automationId,
    key: keyFor(automationId, firing),
    lane: null,
    phase: "pending",
    status: "pending",
    holder: null,
    beat: 0,
    attempts: 0,
    thread_id: null,
    run_id: null,
    flow_run_id: null,
    cost_usd: 0,
    day: null,
    detail: JSON.stringify(given.phase === "done" ? summaryOf(detail) : detail),
    fired_at: now(),
    created_at: now(),
    ...given,
  };
  const insert = tables(db).insertInto("firings").values(row);
  const inserted = insert.onConflict((conflict) => conflict.column("key").doNothing()).returning("id");
  return (await inserted.executeTakeFirst())?.id;
}

export function unfinished(db: Db, automationId: string): Promise<Omit<FiringRow, "detail">[]> {
  return firingsOf(db, automationId)
    .select(["id", "automation_id", "key", "cause", "lane", "phase", "status", "holder", "beat", "attempts"])
    .select(["thread_id", "run_id", "flow_run_id", "cost_usd", "day", "fired_at", "created_at"])
    .where(IS_UNFINISHED)
    .orderBy("fired_at")
    .orderBy("id")
    .execute();
}

/** Written out, so that the partial index is used. */
export const IS_UNFINISHED: Expression<SqlBool> = sql`firings.phase != 'done'`;

/** Holds for a firing whose run or flow has ended, or has been deleted. */
export const WORK_IS_OVER: Expression<SqlBool> = sql`(
  not exists (select 1 from runs where runs.id = firings.run_id and runs.ended_at is null)
  and not exists (select 1 from flow_runs where flow_runs.id = firings.flow_run_id and flow_runs.ended_at is null))`;

export function today(): string {
  return now().slice(0, 10);
}

/** What firings that have ended spent today, and what those at work may yet spend. */
export async function spending(db: Db, automationId: string): Promise<{ spent: number; reserved: number }> {
  const sum = (test: string): Expression<number> =>
    sql`coalesce(sum(case when phase ${sql.raw(test)} ('starting', 'running') then cost_usd end), 0)`;
  return firingsOf(db, automationId)
    .select([sql<number>`${sum("not in")}`.as("spent"), sql<number>`${sum("in")}`.as("reserved")])
    .where("day", "=", today())
    .executeTakeFirstOrThrow();
}

type ShownRow = FiringRow & { live_run_id: string | null; live_status: RunStatus | null };

export function shownFirings(db: Db): SelectQueryBuilder<AutomationTables, "firings", ShownRow> {
  const runId = sql<string | null>`coalesce(
    firings.run_id, (select run_id from flow_runs where flow_runs.id = firings.flow_run_id))`;
  const status = sql<RunStatus | null>`(select status from runs where runs.id = ${runId} and ended_at is null)`;
  return tables(db)
    .selectFrom("firings")
    .selectAll("firings")
    .select([runId.as("live_run_id"), status.as("live_status")]);
}

export function toFiring(row: ShownRow): Firing {
  const { by = null, url = null, pullRequestUrl = null, problem = null } = fromJson<Summary>(row.detail);
  const hasEnded = row.phase === "reporting" || row.phase === "done";
  return {
    firingId: row.id,
    firedAt: row.fired_at,
    cause: row.cause,
    by,
    url,
    status: (!hasEnded && row.live_status) || row.status,
    threadId: row.thread_id,
    runId: row.thread_id && row.live_run_id,
    flowRunId: row.flow_run_id,
    pullRequestUrl,
    costUsd: hasEnded ? row.cost_usd : 0,
    problem,
  };
}

export async function describeFiring(db: Db, id: string): Promise<Firing> {
  return toFiring(await shownFirings(db).where("id", "=", id).executeTakeFirstOrThrow());
}

export async function listFirings(
  db: Db,
  automationId: string,
  { limit, cursor, only }: { limit: number; cursor?: string; only?: "ignored" },
): Promise<Page<Firing>> {
  const query = shownFirings(db)
    .where("automation_id", "=", automationId)
    .where("status", only ? "=" : "!=", "ignored")
    // One that the forge cannot be asked about is shown, with why.
    .where(sql<boolean>`(phase != 'checking' or attempts > 0)`);
  return newestFirst(query, "fired_at", { limit, cursor }, toFiring);
}

/** Deletes those from before `cutoff` that have no thread, or whose thread has been deleted. */
export async function deleteOldFirings(db: Db, cutoff: string): Promise<void> {
  const old = tables(db).deleteFrom("firings").where("thread_id", "is", null).where("created_at", "<", cutoff);
  await old.where("phase", "=", "done").execute();
}
