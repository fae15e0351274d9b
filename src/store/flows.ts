import type { Kysely } from "kysely";
import type { Flow, FlowRunSummary, Phase, StepVisit } from "../protocol/flows.js";
import type { Metadata } from "../protocol/metadata.js";
import type { Scope } from "../protocol/overview.js";
import type { Page } from "../protocol/paging.js";
import type { PullRequestRequest } from "../protocol/pull-requests.js";
import type { RunRequest } from "../protocol/runs.js";
import { addSpent, NOTHING_SPENT, type Spent } from "../util/spent.js";
import { isId, newestFirst } from "./paging.js";
import type { RunNeeds } from "./records.js";
import { withNeeds } from "./released-needs.js";
import { type Db, fromJson, type Tables } from "./schema.js";
import { type Visibility, visibleIn } from "./visibility.js";

const MAX_TASK_LENGTH = 200;

/** The one run that a flow run needs next. It is stored whole before it starts, so whoever starts it asks the same. */
export interface FlowTask {
  /** Counts up through the flow run, and makes the run's idempotency key. */
  serial: number;
  phase: Phase;
  /** How often this phase has been asked in a row, from 1. */
  ask: number;
  /** Null until it is saved, where it needs a new thread. */
  threadId: string | null;
  runId: string | null;
  request: Omit<RunRequest, "threadId">;
  needs: RunNeeds;
  /** Set when another person resumes the flow run meanwhile: an idempotency key is one actor's. */
  actor?: FlowActor;
}

type FlowActor = Visibility & { name: string; scopes: readonly Scope[]; actsFor?: readonly string[] };

/** A flow run's own copy, and the thread that stands for it. */
export interface FlowCopy {
  threadId: string;
  cwd: string;
  branch: string;
  base: string | null;
}

/** What never changes. */
interface FlowSetup {
  flow: Flow;
  inputs: Record<string, string>;
  /** Whoever started it. */
  actor: FlowActor;
  /** These two are given to each of its threads. */
  userId?: string;
  metadata?: Metadata;
  /** Of the request, where it came with an idempotency key. */
  requestHash?: string;
  copy?: FlowCopy;
  pullRequest?: PullRequestRequest;
}

interface FlowProgress {
  status: Exclude<FlowRunSummary["status"], "waiting">;
  error: FlowRunSummary["error"];
  maxBudgetUsd: number | null;
  unattended: boolean;
  cancelRequested: boolean;
  taskCount: number;
  pullRequest?: FlowRunSummary["pullRequest"];
  /** Whoever resumed it last. */
  resumedBy?: FlowActor;
  /** Null once the flow run has ended. */
  task: FlowTask | null;
}

export interface FlowRecord extends FlowProgress {
  id: string;
  workspace: string;
  agent: string;
  /** Grows with each write. A write that was decided from an older version is refused. */
  version: number;
  /** The short-lived process that drives it. With none, or once that has died, any server does. */
  owner: string | null;
  setup: FlowSetup;
  /** Only the last is ever changed. */
  visits: StepVisit[];
  createdAt: string;
  endedAt: string | null;
}

type FlowRunRow = {
  id: string;
  tenant: string | null;
  user_id: string | null;
  workspace: string;
  agent: string;
  version: number;
  owner: string | null;
  run_id: string | null;
  /** JSON, apart from the rest so that a list reads little. */
  summary: string;
  setup: string;
  progress: string;
  created_at: string;
  ended_at: string | null;
};

type FlowTables = { flow_runs: FlowRunRow; flow_steps: { flow_run_id: string; position: number; visit: string } };

function tables(db: Db): Kysely<Tables & FlowTables> {
  return db.withTables<FlowTables>();
}

/** In whose name, and with whose rights, a task's run is started. */
export function actorOf({ resumedBy, setup }: FlowRecord, task: FlowTask): FlowActor {
  return task.actor ?? resumedBy ?? setup.actor;
}

export function spentBy({ visits }: FlowRecord): Spent {
  return visits.map(({ receipt }): Spent => receipt).reduce(addSpent, NOTHING_SPENT);
}

/** The first input that had to be given, or else the first that differs from its default. */
function taskOf({ flow, inputs }: FlowSetup): string {
  const given = Object.entries(flow.inputs).filter(([name, input]) => inputs[name] !== input.default);
  const [name = ""] = given.find(([, input]) => input.default === undefined) ?? given[0] ?? [];
  return [...(inputs[name] ?? "").replace(/\s+/g, " ").trim()].slice(0, MAX_TASK_LENGTH).join("");
}

function doubtsOf(visits: readonly StepVisit[]): FlowRunSummary["doubts"] {
  const latest = new Map(visits.map((visit) => [visit.stepId, visit]));
  return [...latest.values()].flatMap(({ stepId, status, handoff }) =>
    status === "completed" && handoff && handoff.status !== "VERIFIED" ? { stepId, status: handoff.status } : [],
  );
}

export function summaryOf(record: FlowRecord): FlowRunSummary {
  const { id, workspace, agent, setup, status, error, visits, createdAt, endedAt } = record;
  const { copy } = setup;
  return {
    flowRunId: id,
    flowKey: setup.flow.key,
    title: setup.flow.title,
    workingDirectory: workspace,
    ...(copy && { threadId: copy.threadId, branch: copy.branch, cwd: copy.cwd }),
    ...(record.pullRequest && { pullRequest: record.pullRequest }),
    agent,
    status,
    task: taskOf(setup),
    startedBy: setup.actor.name,
    userId: setup.userId,
    tenant: setup.actor.tenant,
    metadata: setup.metadata,
    doubts: doubtsOf(visits),
    stepId: visits.at(-1)?.stepId ?? "",
    costUsd: spentBy(record).costUsd,
    unpricedTokens: spentBy(record).unpricedTokens,
    error,
    createdAt,
    endedAt,
  };
}

function changingColumns(
  record: FlowRecord,
): Pick<FlowRunRow, "owner" | "run_id" | "summary" | "progress" | "ended_at"> {
  const { id, workspace, agent, version, owner, setup, visits, createdAt, endedAt, ...progress } = record;
  return {
    owner,
    run_id: progress.task?.runId ?? null,
    summary: JSON.stringify(summaryOf(record)),
    progress: JSON.stringify(progress),
    ended_at: endedAt,
  };
}

/**
 * Makes the next version this transaction's to write; version 0 is a flow run that is not stored yet. False if another
 * writer came first.
 */
export async function claimFlowVersion(trx: Db, record: FlowRecord): Promise<boolean> {
  const { id, workspace, agent, version, setup, createdAt } = record;
  if (version === 0) {
    const fixed = {
      id,
      workspace,
      agent,
      tenant: setup.actor.tenant ?? null,
      user_id: setup.userId ?? null,
      setup: JSON.stringify(setup),
      created_at: createdAt,
    };
    const result = await tables(trx)
      .insertInto("flow_runs")
      .values({ ...fixed, ...changingColumns(record), version: 1 })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirst();
    return result.numInsertedOrUpdatedRows === 1n;
  }
  const update = tables(trx)
    .updateTable("flow_runs")
    .set({ version: version + 1 });
  const result = await update.where("id", "=", id).where("version", "=", version).executeTakeFirst();
  return result.numUpdatedRows > 0n;
}

/** Call it after `claimFlowVersion`. One write ends a visit and begins the next at most, so the last two are saved, and any that is marked as rewound. */
export async function writeFlowRun(trx: Db, record: FlowRecord): Promise<void> {
  await tables(trx).updateTable("flow_runs").set(changingColumns(record)).where("id", "=", record.id).execute();
  const rows = [...record.visits.entries()]
    .filter(([position, { rewound }]) => rewound || position >= record.visits.length - 2)
    .map(([position, visit]) => ({ flow_run_id: record.id, position, visit: JSON.stringify(visit) }));
  await tables(trx)
    .insertInto("flow_steps")
    .values(rows)
    .onConflict((conflict) =>
      conflict.columns(["flow_run_id", "position"]).doUpdateSet(({ ref }) => ({ visit: ref("excluded.visit") })),
    )
    .execute();
}

export async function findFlowRun(db: Db, id: string, visibility: Visibility = {}): Promise<FlowRecord | undefined> {
  if (!isId(id)) return undefined;
  const byId = tables(db).selectFrom("flow_runs").where("id", "=", id).where(visibleIn("flow_runs", visibility));
  const row = await byId.selectAll().executeTakeFirst();
  if (!row) return undefined;
  const steps = await tables(db)
    .selectFrom("flow_steps")
    .select("visit")
    .where("flow_run_id", "=", id)
    .orderBy("position")
    .execute();
  // A write between the two reads would pair one version's task with another's steps.
  if ((await byId.select("version").executeTakeFirst())?.version !== row.version)
    return findFlowRun(db, id, visibility);
  const { workspace, agent, version, owner } = row;
  const progress = fromJson<FlowProgress>(row.progress);
  return {
    ...progress,
    task: progress.task && withNeeds(progress.task),
    id,
    workspace,
    agent,
    version,
    owner,
    setup: fromJson(row.setup),
    visits: steps.map(({ visit }) => fromJson(visit)),
    createdAt: row.created_at,
    endedAt: row.ended_at,
  };
}

export function unfinishedFlowRuns(db: Db): Promise<Pick<FlowRunRow, "id" | "owner" | "workspace" | "tenant">[]> {
  return tables(db)
    .selectFrom("flow_runs")
    .select(["id", "owner", "workspace", "tenant"])
    .where("ended_at", "is", null)
    .orderBy("created_at")
    .execute();
}

export async function listFlowRuns(
  db: Db,
  { limit, cursor }: { limit: number; cursor?: string },
  visibility: Visibility,
): Promise<Page<FlowRunSummary>> {
  const query = tables(db)
    .selectFrom("flow_runs")
    .leftJoin("runs", "runs.id", "flow_runs.run_id")
    .select(["flow_runs.id", "flow_runs.created_at", "summary", "runs.status as run_status"])
    .where(visibleIn("flow_runs", visibility));
  const { items, nextCursor } = await newestFirst(
    query,
    "created_at",
    { limit, cursor, table: "flow_runs" },
    (row) => row,
  );
  const summaries: FlowRunSummary[] = [];
  for (const row of items) {
    const stored = fromJson<FlowRunSummary>(row.summary);
    // An earlier release stored a shorter summary.
    const record = stored.startedBy === undefined ? await findFlowRun(db, row.id) : undefined;
    summaries.push({
      ...(record ? summaryOf(record) : stored),
      ...(row.run_status === "waiting" && { status: row.run_status }),
    });
  }
  return { items: summaries, nextCursor };
}
