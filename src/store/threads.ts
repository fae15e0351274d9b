import { randomUUID } from "node:crypto";
import { isAbsolute, sep } from "node:path";
import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { withoutServerSecrets } from "../protocol/agents.js";
import type { ContextUse } from "../protocol/events.js";
import type { Metadata } from "../protocol/metadata.js";
import { NO_WORKSPACE, OWN_PATHS } from "../protocol/own-folder.js";
import type { Page } from "../protocol/paging.js";
import type { RunStatus } from "../protocol/runs.js";
import type { Thread } from "../protocol/threads.js";
import { hasMetadata, metadataIn } from "./metadata.js";
import { beforeCursor, isId, timeCursor, toPage } from "./paging.js";
import { prepared } from "./prepared.js";
import type { ThreadSetup } from "./records.js";
import { type Db, type Flag, fromJson, now, type Tables, type ThreadsTable } from "./schema.js";
import { requireLiveTenant } from "./tenants.js";
import { seesEveryThread, type Visibility, visibleIn } from "./visibility.js";

export type ThreadRow = ThreadsTable;
export type ThreadPlace = Pick<ThreadRow, "agent" | "workspace" | "tenant">;
type SummaryRow = ThreadRow & {
  status: RunStatus | null;
  cost_usd: number | null;
  unpriced_tokens: number | null;
  owner_id: string | null;
  shared: Flag | null;
};

export type NewThread = Pick<ThreadRow, "workspace" | "agent" | "title" | "user_id" | "tenant" | "preamble"> &
  Partial<Pick<ThreadRow, "forked_from" | "session_id" | "cwd" | "branch" | "base" | "metadata" | "setup" | "owner">>;

export function titleColumns(title: string | null, workspace: string): Pick<ThreadRow, "title" | "search_text"> {
  return { title, search_text: `${title ?? ""}\n${workspace}`.toLowerCase() };
}

export async function insertThread(db: Db, thread: NewThread): Promise<ThreadRow> {
  const row: ThreadRow = {
    id: randomUUID(),
    cwd: null,
    branch: null,
    base: null,
    metadata: null,
    setup: null,
    owner: null,
    forked_from: null,
    session_id: null,
    engine_id: null,
    run_count: 0,
    locked_until: null,
    locked_by: null,
    context: null,
    created_at: now(),
    updated_at: now(),
    ...thread,
    ...titleColumns(thread.title, thread.workspace),
  };
  await requireLiveTenant(db, row.tenant);
  await db.insertInto("threads").values(row).execute();
  return row;
}

const selectThread = prepared<{ id: string }, ThreadRow>((db, { id }) =>
  db.selectFrom("threads").selectAll().where("id", "=", id),
);

export async function findThread(db: Db, id: string, visibility: Visibility = {}): Promise<ThreadRow | undefined> {
  if (!isId(id)) return undefined;
  if (seesEveryThread(visibility)) return (await selectThread(db, { id })).rows[0];
  const visible = db.selectFrom("threads").selectAll().where(visibleIn("threads", visibility));
  return visible.where("id", "=", id).executeTakeFirst();
}

const updateRow = prepared<Partial<ThreadRow> & { threadId: string }>((db, { threadId, ...changes }) =>
  db.updateTable("threads").set(changes).where("id", "=", threadId),
);

export async function updateThread(db: Db, threadId: string, changes: Partial<ThreadRow>): Promise<void> {
  await updateRow(db, { ...changes, threadId });
}

const updateActivity = prepared<{ id: string; at: string }, ThreadRow>((db, { id, at }) =>
  db.updateTable("threads").set({ updated_at: at }).where("id", "=", id).returningAll(),
);

/** Marks the thread as active now. Until the transaction ends, it also keeps other writers of the thread out. */
export async function touchThread(trx: Db, id: string): Promise<ThreadRow | undefined> {
  return (await updateActivity(trx, { id, at: now() })).rows[0];
}

/** The same, for a change that is no activity. */
export function lockUntouched(trx: Db, id: string): Promise<ThreadRow | undefined> {
  return trx.updateTable("threads").set({ title: sql`title` }).where("id", "=", id).returningAll().executeTakeFirst();
}

/** Whether this engine still writes the thread's transcript. If so, that holds until the transaction ends. */
export async function holdsThread(trx: Db, id: string, engineId: string): Promise<boolean> {
  const held = trx.updateTable("threads").set({ engine_id: engineId });
  const result = await held.where("id", "=", id).where("engine_id", "=", engineId).executeTakeFirst();
  return result.numUpdatedRows > 0n;
}

/** Extends a hold on the thread, or ends it, unless it has passed to another. */
export async function updateHold(db: Db, id: string, holder: string, until: string | null): Promise<void> {
  const held = db.updateTable("threads").where("id", "=", id).where("locked_by", "=", holder);
  await held.set({ locked_until: until, locked_by: until && holder }).execute();
}

/** The threads that work in one copy, as the steps of a flow do. The first is the one that it was made for. */
export async function threadsIn(db: Db, cwd: string): Promise<string[]> {
  const rows = await db
    .selectFrom("threads")
    .select("id")
    .where("cwd", "=", cwd)
    .orderBy("created_at")
    .orderBy("run_count")
    .execute();
  return rows.map(({ id }) => id);
}

export async function unfinishedRunIn(db: Db, cwd: string): Promise<string | undefined> {
  const runs = db.selectFrom("runs").innerJoin("threads", "threads.id", "runs.thread_id").select("runs.id");
  return (await runs.where("cwd", "=", cwd).where("ended_at", "is", null).executeTakeFirst())?.id;
}

/** Those with a run that has not ended. */
export function busyThreads(db: Db): Promise<Pick<ThreadRow, "id" | "workspace">[]> {
  const unfinished = db.selectFrom("runs").select("thread_id").where("ended_at", "is", null);
  return db.selectFrom("threads").select(["id", "workspace"]).where("id", "in", unfinished).execute();
}

/** The copies and own folders of threads that lie under none of `roots`. */
export async function foldersOutside(db: Db, roots: readonly string[]): Promise<string[]> {
  let query = db.selectFrom("threads").select("cwd").distinct().where("cwd", "is not", null);
  for (const prefix of roots.map((root) => root + sep))
    query = query.where(sql<boolean>`substr(cwd, 1, length(${prefix})) != ${prefix}`);
  const rows = await query.execute();
  return rows.flatMap(({ cwd }) => cwd ?? []);
}

export async function moveThreads(db: Db, from: string, to: string): Promise<void> {
  await db.updateTable("threads").set({ cwd: to }).where("cwd", "=", from).execute();
}

export async function setBase(db: Db, cwd: string, base: string | null): Promise<void> {
  await db.updateTable("threads").set({ base }).where("cwd", "=", cwd).execute();
}

export async function deleteThread(db: Db, id: string): Promise<void> {
  await db.deleteFrom("threads").where("id", "=", id).execute();
}

function summaries(db: Db): SelectQueryBuilder<Tables, "threads", SummaryRow> {
  return db
    .selectFrom("threads")
    .selectAll()
    .select([
      sql<RunStatus | null>`coalesce(
        (select status from runs where thread_id = threads.id and ended_at is null order by position limit 1),
        (select status from runs where thread_id = threads.id order by position desc limit 1))`.as("status"),
      sql<number | null>`(select sum(cost_usd) from spending where thread_id = threads.id)`.as("cost_usd"),
      sql<number | null>`(select sum(unpriced_tokens) from spending where thread_id = threads.id)`.as(
        "unpriced_tokens",
      ),
      sql<string | null>`(select person_id from ownerships where ownerships.id = threads.id)`.as("owner_id"),
      sql<Flag | null>`(select shared from ownerships where ownerships.id = threads.id)`.as("shared"),
    ]);
}

export function setupOfThread({ setup }: { setup?: string | null }): ThreadSetup {
  return setup ? fromJson<ThreadSetup>(setup) : {};
}

function toThread(row: SummaryRow): Thread {
  const { agent, environment, overrides, vaults } = setupOfThread(row);
  return {
    threadId: row.id,
    ...(row.workspace === NO_WORKSPACE
      ? { workingDirectory: OWN_PATHS.workspace, cwd: OWN_PATHS.workspace, ownFolder: true }
      : { workingDirectory: row.workspace, cwd: row.cwd ?? row.workspace }),
    isolation: row.branch === null ? "none" : "branch",
    branch: row.branch,
    base: row.base,
    agent: row.agent,
    ...(agent && { agentVersion: agent.version }),
    ...(environment && { environment: environment.name }),
    ...(environment?.version && { environmentVersion: environment.version }),
    ...(overrides && { overrides: withoutServerSecrets(overrides) }),
    ...(vaults && { vaults }),
    title: row.title,
    userId: row.user_id,
    owner: row.owner,
    ownerId: row.owner_id,
    shared: row.shared !== 0,
    tenant: row.tenant,
    metadata: metadataIn(row.metadata),
    status: row.status ?? "idle",
    costUsd: row.cost_usd ?? 0,
    ...(row.unpriced_tokens ? { unpricedTokens: row.unpriced_tokens } : {}),
    context: row.context === null ? null : fromJson<ContextUse>(row.context),
    forkedFrom: row.forked_from,
    createdAt: row.created_at,
    updatedAt: row.updated_at,
  };
}

export async function describeThread(db: Db, id: string): Promise<Thread> {
  return toThread(await summaries(db).where("id", "=", id).executeTakeFirstOrThrow());
}

/** Every thread's folder begins with the root, so that part counts only for a word that is a whole path. */
function mentions(word: string, root = ""): Expression<SqlBool> {
  const shared = isAbsolute(word) ? "" : root.toLowerCase();
  const literal = word.toLowerCase().replace(/[!%_]/g, "!$&");
  return sql`replace(search_text, ${`\n${shared}`}, ${"\n"}) like ${`%${literal}%`} escape '!'`;
}

/**
 * Each of these columns has an index in the list's order. SQLite cannot tell which leaves the fewest rows, so only the
 * first that has a value is offered to it.
 */
function hasValues(narrowestFirst: Record<string, string | undefined>): Expression<SqlBool> {
  const tests = Object.entries(narrowestFirst)
    .filter(([, value]) => value)
    .map(([name, value], place) =>
      place === 0 ? sql`${sql.ref(name)} = ${value}` : sql`coalesce(${sql.ref(name)}, '') = ${value}`,
    );
  return sql`(${sql.join([sql`1 = 1`, ...tests], sql` and `)})`;
}

export async function listThreads(
  db: Db,
  filter: {
    limit: number;
    cursor?: string;
    search?: string;
    root?: string;
    agent?: string;
    userId?: string;
    owner?: string;
    tenant?: string;
    metadata?: Metadata;
    isolation?: Thread["isolation"];
  },
  visibility: Visibility,
): Promise<Page<Thread>> {
  let query = summaries(db).where(visibleIn("threads", visibility));
  if (filter.cursor) query = query.where(beforeCursor("updated_at", "id", filter.cursor));
  const { userId, tenant = visibility.tenant, owner, agent } = filter;
  query = query.where(hasValues({ user_id: userId, tenant, owner, agent }));
  if (filter.isolation) query = query.where("branch", filter.isolation === "none" ? "is" : "is not", null);
  if (filter.metadata) query = query.where(hasMetadata("metadata", filter.metadata));
  for (const word of filter.search?.match(/[^\s\0]+/g) ?? []) query = query.where(mentions(word, filter.root));
  const rows = await query
    .orderBy("updated_at", "desc")
    .orderBy("id", "desc")
    .limit(filter.limit + 1)
    .execute();
  return toPage(rows, filter.limit, toThread, (row) => timeCursor(row.updated_at, row.id));
}
