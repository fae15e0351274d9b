import { randomUUID } from "node:crypto";
import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { cacheReadShareOf } from "../protocol/cache-share.js";
import { LongreinError } from "../protocol/errors.js";
import type { Page } from "../protocol/paging.js";
import type { Image, Run } from "../protocol/runs.js";
import type { ThreadRunsQuery } from "../protocol/threads.js";
import { NOTHING_SPENT, type Spent } from "../util/spent.js";
import { hasMetadata, metadataColumn } from "./metadata.js";
import { beforeCursor, isId, numberCursor, timeCursor, toPage } from "./paging.js";
import { prepared } from "./prepared.js";
import type { Absence, RunResult, StoredRequest } from "./records.js";
import { withNeeds } from "./released-needs.js";
import { type Db, type Flag, fromJson, now, type RunsTable, type Tables } from "./schema.js";
import { spentByRuns } from "./spending.js";
import { isTenants } from "./visibility.js";

export type RunRow = RunsTable;
type ContentRow = RunRow & { request: string; result: string | null };

export interface NewRun extends Pick<RunRow, "thread_id" | "position" | "started_by" | "owner"> {
  id?: string;
  held_back?: Flag;
  request: StoredRequest;
  images: Image[] | undefined;
}

const insertRow = prepared<RunRow>((db, row) => db.insertInto("runs").values(row));
const insertContents = prepared<Tables["run_contents"]>((db, row) => db.insertInto("run_contents").values(row));

export async function insertRun(trx: Db, { request, images, ...run }: NewRun): Promise<Run> {
  const row: RunRow = {
    held_back: 0,
    ...run,
    id: run.id ?? randomUUID(),
    status: "queued",
    epoch: 0,
    active: 0,
    wake: 0,
    cancel_requested: 0,
    crashes: 0,
    pause_reason: null,
    resume_at: null,
    steer_count: 0,
    steerable: 1,
    next_seq: 0,
    checkpoint_before: null,
    checkpoint_after: null,
    reach: null,
    rewound: 0,
    created_at: now(),
    ended_at: null,
  };
  const content = { request: JSON.stringify(request), result: null };
  await insertRow(trx, row);
  await insertContents(trx, {
    run_id: row.id,
    ...content,
    images: images ? JSON.stringify(images) : null,
    metadata: metadataColumn(request.metadata),
  });
  return toRun({ ...row, ...content }, NOTHING_SPENT);
}

const selectRun = prepared<{ id: string }, RunRow>((db, { id }) =>
  db.selectFrom("runs").selectAll().where("id", "=", id),
);

export async function findRun(db: Db, id: string): Promise<RunRow | undefined> {
  return isId(id) ? (await selectRun(db, { id })).rows[0] : undefined;
}

export async function updateRun(db: Db, id: string, changes: Partial<RunRow>): Promise<void> {
  await db.updateTable("runs").set(changes).where("id", "=", id).execute();
}

const selectRequest = prepared<{ runId: string }, { request: string; images: string | null }>((db, { runId }) =>
  db.selectFrom("run_contents").select(["request", "images"]).where("run_id", "=", runId),
);

export async function readRequest(db: Db, runId: string): Promise<{ request: StoredRequest; images?: Image[] }> {
  const [contents] = (await selectRequest(db, { runId })).rows;
  if (!contents) throw new Error(`Run ${runId} has no request.`);
  const { request, images } = contents;
  return {
    request: withNeeds(fromJson<StoredRequest>(request)),
    images: images === null ? undefined : fromJson(images),
  };
}

const selectImageBytes = prepared<{ runId: string }, { bytes: number | null }>((db, { runId }) =>
  db
    .selectFrom("run_contents")
    .select(sql<number | null>`octet_length(images)`.as("bytes"))
    .where("run_id", "=", runId),
);

/** The size of a run's images, without reading them. */
export async function imageBytes(db: Db, runId: string): Promise<number> {
  return (await selectImageBytes(db, { runId })).rows[0]?.bytes ?? 0;
}

export async function saveResult(db: Db, runId: string, result: RunResult): Promise<void> {
  await db
    .updateTable("run_contents")
    .set({ result: JSON.stringify(result) })
    .where("run_id", "=", runId)
    .execute();
}

export async function readAbsences(db: Db, id: string): Promise<Absence[]> {
  const row = await db.selectFrom("run_contents").select("result").where("run_id", "=", id).executeTakeFirst();
  return (row?.result && fromJson<RunResult>(row.result).waits) || [];
}

const selectUnfinished = prepared<{ threadId: string }, RunRow>((db, { threadId }) =>
  db.selectFrom("runs").selectAll().where("thread_id", "=", threadId).where("ended_at", "is", null).orderBy("position"),
);

/** The thread's queue, its current run first. */
export async function unfinishedRuns(db: Db, threadId: string): Promise<RunRow[]> {
  return (await selectUnfinished(db, { threadId })).rows;
}

export function runsFrom(db: Db, threadId: string, position: number): Promise<RunRow[]> {
  const runs = db.selectFrom("runs").selectAll().where("thread_id", "=", threadId);
  return runs.where("position", ">=", position).orderBy("position").execute();
}

/**
 * Holds for a run whose thread passes `test`. It is for finding unfinished runs, which are few: given a join, SQLite
 * would start from the threads, which may be many.
 */
export function hasThread(test: Expression<SqlBool>): Expression<SqlBool> {
  return sql`(select ${test} from threads where threads.id = runs.thread_id)`;
}

export async function countQueuedRuns(db: Db, tenant: string | null = null): Promise<number> {
  const runs = db.selectFrom("runs").where(hasThread(isTenants("tenant", tenant)));
  const queued = runs.where("ended_at", "is", null).where("status", "=", "queued");
  return Number((await queued.select(sql`count(*)`.as("count")).executeTakeFirstOrThrow()).count);
}

/** Whether the thread's model has said anything that its transcript should hold. */
export async function hasHistory(db: Db, threadId: string): Promise<boolean> {
  const completed = db
    .selectFrom("runs")
    .select("id")
    .where("thread_id", "=", threadId)
    .where("status", "=", "completed");
  return (await completed.where("rewound", "=", 0).limit(1).executeTakeFirst()) !== undefined;
}

/** A parked run needs no process until something wakes it, or its time comes. */
export function isParked(
  run: Pick<RunRow, "status" | "active" | "wake" | "resume_at" | "held_back" | "cancel_requested">,
): boolean {
  if (run.held_back && !run.cancel_requested) return true;
  return (run.status === "waiting" || (run.resume_at ?? "") > now()) && !run.active && !run.wake;
}

/** Holds for a thread's current run, if it has something to do. */
export function isDue(): Expression<SqlBool> {
  return sql`runs.ended_at is null
    and not ((status = 'waiting' or coalesce(resume_at, '') > ${now()}) and active = 0 and wake = 0)
    and not exists (select 1 from runs as earlier
      where earlier.thread_id = runs.thread_id and earlier.ended_at is null and earlier.position < runs.position)`;
}

/** The current run of each thread that needs a process, the oldest first; with `queuedBy`, only where that process has a run. */
export function runsNeedingWork(db: Db, queuedBy?: string): Promise<Pick<RunRow, "thread_id" | "owner" | "active">[]> {
  return db
    .selectFrom("runs")
    .select(["thread_id", "owner", "active"])
    .where(isDue())
    .where(sql<boolean>`(held_back = 0 or cancel_requested = 1)`)
    .$if(queuedBy !== undefined, (runs) =>
      runs.where(
        sql<boolean>`thread_id in (select thread_id from runs where ended_at is null and owner = ${queuedBy})`,
      ),
    )
    .orderBy("created_at")
    .execute();
}

/** The process that last worked on the thread, where its engine may still be warm. */
export async function lastOwner(db: Db, threadId: string): Promise<string | undefined> {
  const claimed = db.selectFrom("runs").select("owner").where("thread_id", "=", threadId).where("epoch", ">", 0);
  return (await claimed.orderBy("position", "desc").limit(1).executeTakeFirst())?.owner ?? undefined;
}

const updateClaim = prepared<{ id: string; epoch: number; owner: string }, RunRow>((db, { id, epoch, owner }) =>
  db
    .updateTable("runs")
    .set({ owner, epoch: sql`epoch + 1`, active: 1, wake: 0, crashes: sql`crashes + active` })
    .set({ pause_reason: sql`case when active = 1 then null else pause_reason end` })
    .where("id", "=", id)
    .where("epoch", "=", epoch)
    .where("ended_at", "is", null)
    .returningAll(),
);

/** Takes the run as it was seen, and shuts out whoever had it. Undefined if it has changed hands or ended since. */
export async function claimRun(db: Db, { id, epoch }: RunRow, owner: string): Promise<RunRow | undefined> {
  return (await updateClaim(db, { id, epoch, owner })).rows[0];
}

/** A run as its writer last left it. */
export type Claim = Pick<RunRow, "id" | "epoch" | "next_seq">;

const updateClaimed = prepared<Partial<RunRow> & { runId: string; claimedEpoch: number; knownSeq: number }>(
  (db, { runId, claimedEpoch, knownSeq, ...changes }) =>
    db
      .updateTable("runs")
      .set(changes)
      .where("id", "=", runId)
      .where("epoch", "=", claimedEpoch)
      .where("next_seq", "=", knownSeq),
);

/** Changes a claimed run, unless it has been claimed again or has more events than the writer knows of. */
export async function updateClaimedRun(trx: Db, claim: Claim, changes: Partial<RunRow>): Promise<boolean> {
  const values = { ...changes, runId: claim.id, claimedEpoch: claim.epoch, knownSeq: claim.next_seq };
  return (await updateClaimed(trx, values)).numAffectedRows === 1n;
}

/** As `updateClaimedRun`, for many runs at once whose only change is `next_seq`. Returns those that it changed. */
export async function advanceClaimedRuns(
  trx: Db,
  claims: readonly (Claim & { to: number })[],
): Promise<Pick<RunRow, "id" | "epoch">[]> {
  if (claims.length === 0) return [];
  const integer = (value: number): Expression<number> => sql`cast(${value} as integer)`;
  const values = claims.map(
    ({ id, epoch, next_seq, to }) => sql`(${id}, ${sql.join([epoch, next_seq, to].map(integer))})`,
  );
  const { rows } = await sql<Pick<RunRow, "id" | "epoch">>`
    with claims (run_id, run_epoch, seq_before, seq_after) as (values ${sql.join(values)})
    update runs set next_seq = seq_after from claims
    where id = run_id and epoch = run_epoch and next_seq = seq_before
    returning id, epoch`.execute(trx);
  return rows;
}

function withContents(db: Db): SelectQueryBuilder<Tables, "runs" | "run_contents", ContentRow> {
  return db
    .selectFrom("runs")
    .innerJoin("run_contents", "run_id", "id")
    .selectAll("runs")
    .select(["request", "result"]);
}

function toRun(row: ContentRow, spent: Spent): Run {
  const result = row.result === null ? undefined : fromJson<RunResult>(row.result);
  const { prompt, metadata = {}, model, effort, mode, maxTurns } = fromJson<StoredRequest>(row.request);
  return {
    runId: row.id,
    threadId: row.thread_id,
    status: row.status,
    prompt,
    metadata,
    model,
    effort,
    mode,
    maxTurns,
    plan: result?.plan,
    text: result?.text ?? "",
    output: result?.output ?? null,
    ...spent,
    cacheReadShare: cacheReadShareOf(spent.usage),
    context: result?.context ?? null,
    error: result?.error ?? null,
    eventCount: row.next_seq,
    rewound: row.rewound === 1,
    startedBy: row.started_by,
    createdAt: row.created_at,
    endedAt: row.ended_at,
  };
}

export async function describeRun(db: Db, id: string): Promise<Run> {
  const row = await withContents(db).where("id", "=", id).executeTakeFirst();
  // Its thread may have been deleted since it was found.
  if (!row) throw new LongreinError("not_found", "run_not_found", `There is no run ${id}.`);
  return toRun(row, (await spentByRuns(db, [id])).get(id) ?? NOTHING_SPENT);
}

/** A fork's transcript begins as a copy, and a run's prompt is stored under the run's id. */
function inheritedBy(db: Db, threadId: string): SelectQueryBuilder<Tables, "runs" | "run_contents", ContentRow> {
  const prompts = db.selectFrom("transcripts").select("uuid").where("project", "=", threadId);
  return withContents(db).where("id", "in", prompts).where("thread_id", "!=", threadId);
}

async function listInherited(db: Db, threadId: string, { limit, cursor, metadata }: RunsFilter): Promise<Page<Run>> {
  let query = inheritedBy(db, threadId).where(hasMetadata("run_contents.metadata", metadata));
  if (cursor) query = query.where(beforeCursor("created_at", "id", cursor));
  const rows = await query
    .orderBy("created_at", "desc")
    .orderBy("id", "desc")
    .limit(limit + 1)
    .execute();
  return pageOfRuns(db, rows, limit, (row) => timeCursor(row.created_at, row.id));
}

async function pageOfRuns(
  db: Db,
  rows: ContentRow[],
  limit: number,
  cursorOf: (row: ContentRow) => string,
): Promise<Page<Run>> {
  const spent = await spentByRuns(
    db,
    rows.map(({ id }) => id),
  );
  return toPage(rows, limit, (row) => toRun(row, spent.get(row.id) ?? NOTHING_SPENT), cursorOf);
}

type RunsFilter = { limit: number } & Pick<ThreadRunsQuery, "cursor" | "only" | "metadata">;

export async function listRuns(db: Db, threadId: string, page: RunsFilter): Promise<Page<Run>> {
  if (page.only === "inherited") return listInherited(db, threadId, page);
  let query = withContents(db)
    .where("thread_id", "=", threadId)
    .where(hasMetadata("run_contents.metadata", page.metadata));
  if (page.only) query = query.where("ended_at", page.only === "ended" ? "is not" : "is", null);
  if (page.cursor) query = query.where("position", "<", numberCursor(page.cursor));
  const rows = await query
    .orderBy("position", "desc")
    .limit(page.limit + 1)
    .execute();
  return pageOfRuns(db, rows, page.limit, (row) => String(row.position));
}
