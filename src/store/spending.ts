import { type AliasedRawBuilder, type RawBuilder, sql } from "kysely";
import { cacheReadShareOf } from "../protocol/cache-share.js";
import type { UsageQuery, UsageRow } from "../protocol/overview.js";
import { addSpent, NOTHING_SPENT, type Spent } from "../util/spent.js";
import { type Db, now, type SpendingTable } from "./schema.js";
import { type Visibility, visibleIn } from "./visibility.js";

const MAX_USAGE_ROWS = 1000;

/** The runs of no user, or of no tenant, are under the empty key. */
const GROUPS = { day: "day", agent: "agent", thread: "thread_id", user: "user_id", tenant: "tenant" } as const;

type Spender = Pick<SpendingTable, "run_id" | "thread_id" | "agent" | "workspace" | "user_id" | "tenant">;
type Amounts = Omit<SpendingTable, keyof Spender | "day">;

function sum<Column extends keyof Amounts>(column: Column): AliasedRawBuilder<number, Column> {
  return sql<number>`coalesce(sum(${sql.ref(column)}), 0)`.as(column);
}

const SUMS = [
  sum("input_tokens"),
  sum("output_tokens"),
  sum("cache_read_tokens"),
  sum("cache_write_tokens"),
  sum("cost_usd"),
  sum("unpriced_tokens"),
];

function toSpent(row: Amounts): Spent {
  const usage = {
    inputTokens: row.input_tokens,
    outputTokens: row.output_tokens,
    cacheReadTokens: row.cache_read_tokens,
    cacheWriteTokens: row.cache_write_tokens,
  };
  return addSpent(NOTHING_SPENT, { usage, costUsd: row.cost_usd, unpricedTokens: row.unpriced_tokens });
}

function today(): string {
  return now().slice(0, 10);
}

/** Spending is kept apart from runs, so that deleting a thread changes no bill and frees no budget. */
export async function addSpending(
  db: Db,
  spender: Spender,
  { usage, costUsd, unpricedTokens = 0 }: Spent,
): Promise<void> {
  const amounts: Amounts = {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_tokens: usage.cacheReadTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    cost_usd: costUsd,
    unpriced_tokens: unpricedTokens,
  };
  const added = (column: string): [string, RawBuilder<number>] => [
    column,
    sql`spending.${sql.ref(column)} + excluded.${sql.ref(column)}`,
  ];
  await db
    .insertInto("spending")
    .values({ ...spender, day: today(), ...amounts })
    .onConflict((conflict) =>
      conflict.columns(["run_id", "day"]).doUpdateSet(Object.fromEntries(Object.keys(amounts).map(added))),
    )
    .execute();
}

export async function spentByRuns(db: Db, runIds: readonly string[]): Promise<Map<string, Spent>> {
  if (runIds.length === 0) return new Map();
  const rows = await db
    .selectFrom("spending")
    .select(["run_id", ...SUMS])
    .where("run_id", "in", runIds)
    .groupBy("run_id")
    .execute();
  return new Map(rows.map((row) => [row.run_id, toSpent(row)]));
}

export async function spentByThread(db: Db, threadId: string): Promise<Spent> {
  const spending = db.selectFrom("spending").select(SUMS).where("thread_id", "=", threadId);
  return toSpent(await spending.executeTakeFirstOrThrow());
}

export async function costToday(db: Db, { agent, tenant }: { agent: string; tenant?: string | null }): Promise<number> {
  const spending = db.selectFrom("spending").select(sum("cost_usd")).where("day", "=", today());
  return (await spending.where((row) => row.and({ agent, tenant })).executeTakeFirstOrThrow()).cost_usd;
}

/** What a tenant has spent on this day and in this month, in UTC. */
export async function costOfTenant(db: Db, tenant: string): Promise<{ todayUsd: number; thisMonthUsd: number }> {
  const day = today();
  const days = await db
    .selectFrom("spending")
    .select(["day", sum("cost_usd")])
    .where("tenant", "=", tenant)
    .where("day", ">=", `${day.slice(0, 8)}01`)
    .groupBy("day")
    .execute();
  return {
    todayUsd: days.find((each) => each.day === day)?.cost_usd ?? 0,
    thisMonthUsd: days.reduce((total, { cost_usd }) => total + cost_usd, 0),
  };
}

/** Days come in order, up to the latest; all else comes dearest first. */
export async function summariseSpending(
  db: Db,
  filter: UsageQuery & Required<Pick<UsageQuery, "groupBy">>,
  visibility: Visibility,
): Promise<UsageRow[]> {
  const key = GROUPS[filter.groupBy];
  let query = db
    .selectFrom("spending")
    .select([`${key} as key`, sql`count(distinct run_id)`.as("runs"), ...SUMS])
    .where(visibleIn("spending", visibility));
  if (filter.from) query = query.where("day", ">=", filter.from);
  if (filter.to) query = query.where("day", "<=", filter.to);
  if (filter.agent) query = query.where("agent", "=", filter.agent);
  if (filter.threadId) query = query.where("thread_id", "=", filter.threadId);
  if (filter.userId) query = query.where("user_id", "=", filter.userId);
  if (filter.tenant) query = query.where("tenant", "=", filter.tenant);
  const order = key === "day" ? sql`day` : sql`sum(cost_usd)`;
  const rows = await query.groupBy(key).orderBy(order, "desc").limit(MAX_USAGE_ROWS).execute();
  const items = rows.map((row) => {
    const spent = toSpent(row);
    return { key: row.key ?? "", runs: Number(row.runs), ...spent, cacheReadShare: cacheReadShareOf(spent.usage) };
  });
  return key === "day" ? items.reverse() : items;
}
