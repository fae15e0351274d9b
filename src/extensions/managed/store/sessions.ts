import type {
  BetaManagedAgentsFileResource,
  BetaManagedAgentsGitHubRepositoryResource,
} from "@anthropic-ai/sdk/resources/beta/sessions/resources";
import type {
  BetaManagedAgentsBudgetLimit,
  BetaManagedAgentsSessionAgent,
} from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import { type Expression, type SqlBool, sql } from "kysely";
import type { CreatedRange } from "../../../server/managed/pages.js";
import { beforeCursor, timeCursor } from "../../../store/paging.js";
import { prepared } from "../../../store/prepared.js";
import { type Db, fromJson } from "../../../store/schema.js";
import { type Visibility, visibleIn } from "../../../store/visibility.js";
import type { SessionQuery } from "../wire/sessions.js";
import { type SessionRow, tables } from "./tables.js";

export type Resource = BetaManagedAgentsFileResource | BetaManagedAgentsGitHubRepositoryResource;

/** What a session was given. It is stored as JSON, so only add optional fields. It holds no secret. */
export interface SessionSetup {
  agent: BetaManagedAgentsSessionAgent;
  environmentId: string;
  /** If set, the only hosts at which its environment lets it have MCP servers. */
  serverHosts?: string[];
  /** The thread names itself after its first prompt; a session does not. */
  title: string | null;
  budget: BetaManagedAgentsBudgetLimit | null;
  resources: Resource[];
  vaultIds: string[];
}

export function setupOf(row: SessionRow): SessionSetup {
  return fromJson<SessionSetup>(row.setup);
}

export async function insertSession(db: Db, row: SessionRow): Promise<void> {
  await tables(db).insertInto("managed_sessions").values(row).execute();
}

const selectSession = prepared<{ threadId: string }, SessionRow>((db, { threadId }) =>
  tables(db).selectFrom("managed_sessions").selectAll().where("thread_id", "=", threadId),
);

export async function findSession(db: Db, threadId: string): Promise<SessionRow | undefined> {
  return (await selectSession(db, { threadId })).rows[0];
}

/** Keeps other writers of the session out until the transaction ends. */
export function lockSession(trx: Db, threadId: string): Promise<SessionRow | undefined> {
  const session = tables(trx).updateTable("managed_sessions").where("thread_id", "=", threadId);
  return session.set({ position: sql`managed_sessions.position` }).returningAll().executeTakeFirst();
}

export async function updateSession(db: Db, threadId: string, changes: Partial<SessionRow>): Promise<void> {
  await tables(db).updateTable("managed_sessions").set(changes).where("thread_id", "=", threadId).execute();
}

/** Unless a later send has left another. */
export async function dropMark(db: Db, { thread_id, mark }: SessionRow): Promise<void> {
  const session = tables(db).updateTable("managed_sessions").where("thread_id", "=", thread_id);
  await session.where("mark", "=", mark).set({ mark: null, mark_until: null }).execute();
}

/** The threads whose logs have more than their sessions, or whose sessions owe an idle event. */
export async function sessionsBehind(db: Db): Promise<string[]> {
  // Not a join, for which SQLite would read every run of every thread.
  const isBehind = sql<boolean>`(select runs.next_seq > session.next_seq or session.owes_idle = 1 from runs
    where runs.thread_id = session.thread_id and runs.position = session.next_run)`;
  const rows = await tables(db).selectFrom("managed_sessions as session").select("thread_id").where(isBehind).execute();
  return rows.map(({ thread_id }) => thread_id);
}

export function isWithin(column: string, range: CreatedRange): Expression<SqlBool> {
  const bounds = [
    [">", range["created_at[gt]"]],
    [">=", range["created_at[gte]"]],
    ["<", range["created_at[lt]"]],
    ["<=", range["created_at[lte]"]],
  ] as const;
  const tests = bounds.flatMap(([sign, time]) => (time ? sql`${sql.ref(column)} ${sql.raw(sign)} ${time}` : []));
  return sql`(${sql.join([sql`1 = 1`, ...tests], sql` and `)})`;
}

export interface SessionPage {
  rows: SessionRow[];
  next: string | null;
  previous: string | null;
}

const BACKWARDS = "back_";

function cursorOf(row: SessionRow | undefined, prefix = ""): string | null {
  return row ? prefix + timeCursor(row.created_at, row.thread_id) : null;
}

export async function listSessions(db: Db, filter: SessionQuery, visibility: Visibility): Promise<SessionPage> {
  const isBackwards = filter.page?.startsWith(BACKWARDS) === true;
  const cursor = isBackwards ? filter.page?.slice(BACKWARDS.length) : filter.page;
  const order = (filter.order === "desc") === isBackwards ? "asc" : "desc";
  let query = tables(db)
    .selectFrom("managed_sessions as session")
    .innerJoin("threads", "threads.id", "session.thread_id")
    .selectAll("session")
    .where(visibleIn("threads", visibility))
    .where(isWithin("session.created_at", filter));
  if (cursor !== undefined) {
    const isOlder = beforeCursor("session.created_at", "session.thread_id", cursor);
    const isNewer = sql<boolean>`not (${isOlder}) and session.thread_id != ${cursor.slice(cursor.indexOf("_") + 1)}`;
    query = query.where(order === "desc" ? isOlder : isNewer);
  }
  if (!filter.include_archived) query = query.where("session.archived_at", "is", null);
  if (filter.agent_id) query = query.where("threads.agent", "=", filter.agent_id);
  if (filter.agent_id && filter.agent_version) query = query.where("session.agent_version", "=", filter.agent_version);
  if (filter.deployment_id) query = query.where("deployment_id", "=", filter.deployment_id);
  if (filter.statuses) query = query.where("session.status", "in", filter.statuses);
  const found = await query
    .orderBy("session.created_at", order)
    .orderBy("session.thread_id", order)
    .limit(filter.limit + 1)
    .execute();
  const hasMore = found.length > filter.limit;
  const rows = found.slice(0, filter.limit);
  if (isBackwards) rows.reverse();
  return {
    rows,
    next: isBackwards || hasMore ? cursorOf(rows.at(-1)) : null,
    previous: (isBackwards ? hasMore : cursor !== undefined) ? cursorOf(rows[0], BACKWARDS) : null,
  };
}
