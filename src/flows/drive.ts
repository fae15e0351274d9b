import { setTimeout as sleep } from "node:timers/promises";
import type { LongreinApi } from "../protocol/api.js";
import { LongreinError } from "../protocol/errors.js";
import type { RunEvent } from "../protocol/events.js";
import type { Core } from "../runtime/core.js";
import { actorOf, type FlowRecord, type FlowTask, findFlowRun } from "../store/flows.js";
import { fromJson, now } from "../store/schema.js";
import { STORAGE_UNREACHABLE } from "../store/store.js";
import { NOTHING_SPENT } from "../util/spent.js";
import { commit } from "./commit.js";
import { decide, type Outcome } from "./machine/decide.js";
import { withVisit } from "./machine/moves.js";
import { engineSettings, orderFor, positionOf, stepNamed } from "./machine/tasks.js";
import { withPullRequest } from "./pull-request.js";
import { rewoundVisits } from "./rewound.js";

const RETRY_MS = 1000;
/** Faults that waiting will cure. */
const PASSING = ["queue_full", "thread_busy", STORAGE_UNREACHABLE];

/** A fault in what the flow asked for, which asking again would not cure. */
function isRefusal(error: unknown): error is LongreinError {
  return error instanceof LongreinError && ["invalid", "forbidden", "not_found", "too_large"].includes(error.kind);
}

/** Starts the engine that the flow is most likely to need next, while this one works. */
function warmUpNext(core: Core, record: FlowRecord, { phase }: FlowTask): Promise<void> | undefined {
  const position = positionOf(record);
  const { routing, verify } = position.step;
  const thread = {
    workspace: record.workspace,
    cwd: record.setup.copy?.cwd,
    agent: record.agent,
    user_id: record.setup.userId ?? null,
    tenant: record.setup.actor.tenant,
    preamble: null,
  };
  if (phase === "work" && verify !== undefined)
    return core.warmUp(thread, { needs: orderFor(position, "verify").needs });
  if (phase !== "work" && phase !== "verify") return undefined;
  const next = routing.kind === "branch" ? Object.values(routing.branches)[0] : routing.next;
  return next ? core.warmUp(thread, engineSettings(stepNamed(record, next))) : undefined;
}

async function start(core: Core, record: FlowRecord, task: FlowTask): Promise<FlowRecord> {
  const { phase, serial, request, needs } = task;
  // The task is the words of whoever started the flow run, also when another has resumed it.
  const alsoStartedBy = record.resumedBy && [record.setup.actor.name, ...(record.setup.actor.actsFor ?? [])];
  const options = { needs: { ...needs, alsoStartedBy }, idempotencyKey: `flow:${record.id}:${serial}` };
  const { runId, threadId } = await core
    .as(actorOf(record, task))
    .startRun({ ...request, threadId: task.threadId ?? "" }, options);
  const runs = [...positionOf(record).visit.runs, { phase, runId, threadId }];
  return { ...withVisit(record, { runs }), task: { ...task, runId } };
}

/** Work that has finished stands, even where its changes can no longer be measured. */
async function changesOf(api: LongreinApi, runId: string): Promise<Outcome["fileChanges"]> {
  try {
    return (await api.runs.diff(runId)).items;
  } catch (error) {
    if (isRefusal(error)) return [];
    throw error;
  }
}

async function outcomeOf(
  core: Core,
  record: FlowRecord,
  task: FlowTask,
  runId: string,
  signal: AbortSignal,
): Promise<Outcome> {
  const api = core.as(actorOf(record, task));
  if (record.cancelRequested) await api.runs.cancel(runId);
  if (task.threadId) core.wake(task.threadId);
  // By id, since a call that its workspace asks about is let start twice.
  const calls = new Map<string, string>();
  let warmedUp = false;
  for await (const batch of await api.openLog(runId, { signal })) {
    for (const { type, json } of batch) {
      if (type === "ui.tool.call.start") {
        const { toolId, toolName } = fromJson<RunEvent<typeof type>>(json).payload;
        calls.set(toolId, toolName);
      }
      if (type === "ui.tool.blocked") calls.delete(fromJson<RunEvent<typeof type>>(json).payload.toolId);
      // Any sooner, and the engine that this run is about to take would pass for the next one.
      if (warmedUp || (type !== "ui.iteration" && type !== "ui.tool.call")) continue;
      warmedUp = true;
      await warmUpNext(core, record, task);
    }
  }
  const run = await api.runs.wait(runId, { signal });
  const fileChanges = task.phase === "work" ? await changesOf(api, runId) : [];
  return {
    ...run,
    durationMs: Date.parse(run.endedAt ?? run.createdAt) - Date.parse(run.createdAt),
    calls: [...calls.values()],
    fileChanges,
    rewound: await rewoundVisits(core.store.db, record),
  };
}

/** Does the one thing that the stored state calls for, and gives the state that follows. */
async function perform(core: Core, record: FlowRecord, task: FlowTask, signal: AbortSignal): Promise<FlowRecord> {
  try {
    if (task.runId === null) return await start(core, record, task);
    const next = decide(record, task, await outcomeOf(core, record, task, task.runId, signal), now());
    return await withPullRequest(core.as(actorOf(record, task)), next);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const nothing = { ...NOTHING_SPENT, text: "", output: undefined, durationMs: 0, calls: [], fileChanges: [] };
    return decide(
      record,
      task,
      { ...nothing, status: "failed", error: { code: error.code, message: error.message } },
      now(),
    );
  }
}

/** Threads that the flow has left for good, whose engines would otherwise idle. */
function threadsLeft(before: FlowRecord, after: FlowRecord): string[] {
  const inUse = ({ task, visits }: FlowRecord): string[] =>
    task ? [task.threadId, visits.at(-1)?.threadId].filter((id) => typeof id === "string") : [];
  return [...new Set(inUse(before))].filter((id) => !inUse(after).includes(id));
}

/**
 * Takes a flow run to its end, or until `signal` aborts. Any number of processes may do this at once, and any may die
 * at any point: a run starts under an idempotency key, and a state is stored only over the one that it was decided from.
 */
export async function driveFlowRun(
  core: Core,
  flowRunId: string,
  signal: AbortSignal,
  { cancelling = false }: { cancelling?: boolean } = {},
): Promise<void> {
  const releases: Promise<unknown>[] = [];
  let record: FlowRecord | undefined;
  while (!signal.aborted) {
    try {
      const before = record ?? (await findFlowRun(core.store.db, flowRunId));
      // Whoever only came to cancel it must not carry on a flow run that was resumed meanwhile.
      if (!before?.task || (cancelling && !before.cancelRequested)) break;
      record = await commit(core.store, await perform(core, before, before.task, signal));
      if (record) releases.push(Promise.allSettled(threadsLeft(before, record).map((id) => core.release(id))));
    } catch (error) {
      if (signal.aborted) break;
      if (!(error instanceof LongreinError && PASSING.includes(error.code))) throw error;
      record = undefined;
      await sleep(RETRY_MS);
    }
  }
  await Promise.all(releases);
}
