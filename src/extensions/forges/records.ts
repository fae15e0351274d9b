import type { Kysely } from "kysely";
import type { PullRequest } from "../../protocol/pull-requests.js";
import { type Db, fromJson, now, type Tables } from "../../store/schema.js";
import type { OwnPullRequest } from "../repositories.js";

export type Problem = NonNullable<PullRequest["problem"]>;
/** What the forge last said. */
export type Seen = Pick<
  PullRequest,
  "url" | "number" | "base" | "title" | "state" | "draft" | "mergeable" | "commit" | "checks" | "checkedAt" | "problem"
>;
/** What Longrein did. */
export interface Opened extends Pick<PullRequest, "forge" | "repository" | "branch" | "openedBy"> {
  /** The base that the thread had then. One that a person chose on the forge stands until the thread's changes. */
  threadBase: string;
}

type Row = {
  thread_id: string;
  forge_url: string;
  /** JSON. These three are apart, since a push and a look at the forge may write at the same time. */
  opened: string;
  seen: string;
  push_problem: string | null;
  /** The run whose work is yet to be pushed. */
  due_run_id: string | null;
  due_at: string | null;
  attempts: number;
};

export interface PullRequestRecord {
  forgeUrl: string;
  opened: Opened;
  seen: Seen;
  pushProblem: Problem | null;
  dueRunId: string | null;
  dueAt: string | null;
  attempts: number;
}

function tables(db: Db): Kysely<Tables & { pull_requests: Row }> {
  return db.withTables<{ pull_requests: Row }>();
}

export async function findRecord(db: Db, threadId: string): Promise<PullRequestRecord | undefined> {
  const row = await tables(db)
    .selectFrom("pull_requests")
    .selectAll()
    .where("thread_id", "=", threadId)
    .executeTakeFirst();
  if (!row) return undefined;
  return {
    forgeUrl: row.forge_url,
    opened: fromJson(row.opened),
    seen: fromJson(row.seen),
    pushProblem: fromJson(row.push_problem ?? "null"),
    dueRunId: row.due_run_id,
    dueAt: row.due_at,
    attempts: row.attempts,
  };
}

export async function saveRecord(
  db: Db,
  threadId: string,
  forgeUrl: string,
  opened: Opened,
  seen: Seen,
): Promise<void> {
  const columns = { opened: JSON.stringify(opened), seen: JSON.stringify(seen), push_problem: null, attempts: 0 };
  await tables(db)
    .insertInto("pull_requests")
    .values({ thread_id: threadId, forge_url: forgeUrl, due_run_id: null, due_at: null, ...columns })
    .onConflict((conflict) => conflict.column("thread_id").doUpdateSet(columns))
    .execute();
}

/** Stores nothing if a push has stored something newer since `before` was read. */
export async function replaceSeen(db: Db, threadId: string, before: Seen, seen: Seen): Promise<void> {
  const update = tables(db)
    .updateTable("pull_requests")
    .set({ seen: JSON.stringify(seen) });
  await update.where("thread_id", "=", threadId).where("seen", "=", JSON.stringify(before)).execute();
}

/** It does nothing for a thread that has no pull request. */
export async function markDue(db: Db, threadId: string, runId: string): Promise<void> {
  const update = tables(db).updateTable("pull_requests").set({ due_run_id: runId, due_at: now(), attempts: 0 });
  await update.where("thread_id", "=", threadId).execute();
}

/** Ends the wait for this run's work, or with `retry` puts it off. A later run's mark stays. */
export async function settleDue(
  db: Db,
  threadId: string,
  runId: string,
  problem: Problem | null,
  retry?: { afterSeconds: number; attempts: number },
): Promise<void> {
  const next = retry
    ? { due_at: new Date(Date.now() + retry.afterSeconds * 1000).toISOString(), attempts: retry.attempts }
    : { due_at: null, due_run_id: null, attempts: 0 };
  const update = tables(db).updateTable("pull_requests");
  await update
    .set({ ...next, push_problem: problem && JSON.stringify(problem) })
    .where("thread_id", "=", threadId)
    .where("due_run_id", "=", runId)
    .execute();
}

/** Those with no run under way, the longest waiting first. */
export async function dueThreads(db: Db, forgeUrls: readonly string[], limit: number): Promise<string[]> {
  const rows = await tables(db)
    .selectFrom("pull_requests")
    .select("thread_id")
    .where("due_at", "<=", now())
    .where("forge_url", "in", forgeUrls)
    .where("thread_id", "not in", (query) => query.selectFrom("runs").select("thread_id").where("ended_at", "is", null))
    .orderBy("due_at")
    .limit(limit)
    .execute();
  return rows.map(({ thread_id }) => thread_id);
}

export function describe({ opened, seen, pushProblem, dueRunId }: PullRequestRecord): PullRequest {
  const { threadBase, ...known } = opened;
  return { ...seen, ...known, updating: dueRunId !== null, problem: pushProblem ?? seen.problem };
}

/** By its number, or else by its latest commit. */
export async function findUnmerged(
  db: Db,
  forgeUrl: string,
  repository: string,
  { number, commit }: { number?: number; commit?: string },
): Promise<OwnPullRequest | undefined> {
  const rows = await tables(db)
    .selectFrom("pull_requests")
    .select(["thread_id", "opened", "seen"])
    .where("forge_url", "=", forgeUrl)
    .where("seen", "like", `%${JSON.stringify(number === undefined ? { commit } : { number }).slice(1, -1)}%`)
    .execute();
  return rows
    .filter(({ opened }) => fromJson<Opened>(opened).repository.toLowerCase() === repository.toLowerCase())
    .map(({ thread_id, seen }) => ({ threadId: thread_id, ...fromJson<Seen>(seen) }))
    .find(
      (each) => each.state !== "merged" && (number === undefined ? each.commit === commit : each.number === number),
    );
}
