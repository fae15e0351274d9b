import type { Toolbox } from "../policy/tools.js";
import { LongreinError } from "../protocol/errors.js";
import {
  type Flow,
  type FlowQuery,
  type FlowRun,
  type FlowsApi,
  flowQuerySchema,
  flowRunPatchSchema,
  flowRunRequestSchema,
  resumeRequestSchema,
} from "../protocol/flows.js";
import type { Scope } from "../protocol/overview.js";
import { pageQuerySchema } from "../protocol/paging.js";
import { parseRequest } from "../protocol/parse.js";
import { type Actor, requireAgent, requireScope, requireScopeAt, requireWorkspace } from "../runtime/actor.js";
import type { Core } from "../runtime/core.js";
import { latestAgent } from "../runtime/definitions/choose.js";
import { announceSharing, requireOwnUser, share } from "../runtime/people/owners.js";
import { checkModel } from "../runtime/plan/models.js";
import { ToolChoice } from "../runtime/plan/tool-choice.js";
import type { Agent } from "../runtime/settings/types.js";
import { workspaceOf } from "../runtime/tenants/root.js";
import { requireRoomForThread } from "../runtime/tenants/threads.js";
import {
  actorOf,
  type FlowRecord,
  findFlowRun,
  listFlowRuns,
  spentBy,
  summaryOf,
  unfinishedFlowRuns,
} from "../store/flows.js";
import { findOwnership } from "../store/ownerships.js";
import { findRun } from "../store/runs.js";
import { now } from "../store/schema.js";
import { findThread } from "../store/threads.js";
import { requireProposable } from "../util/pull-requests.js";
import { commit } from "./commit.js";
import { findFlow, listFlows, parseFlow } from "./definition/catalogue.js";
import { resolveInputs } from "./definition/inputs.js";
import { driveFlowRun } from "./drive.js";
import { identify, sameRequest } from "./idempotency.js";
import { applyMove, MAX_VISITS, redo, reopen } from "./machine/moves.js";
import { copyFor } from "./own-copy.js";
import { rewoundVisits } from "./rewound.js";

const MAX_UNFINISHED_FLOW_RUNS = 1000;
const CANCEL_WAIT_MS = 15_000;

/** A step can only narrow its agent's tools, and would otherwise start without one that it counts on. */
function checkTools(flow: Flow, agent: Agent, known: Toolbox): void {
  for (const { id, tools = [], verify } of flow.steps) {
    const needed = [...tools, ...(verify === undefined ? [] : ["Bash"])];
    const [lacking] = new ToolChoice(known, agent, { tools: needed }).lacking(false);
    if (!lacking) continue;
    const message = `Step "${id}" needs ${lacking}, which agent "${agent.name}" lacks. Add it to the agent in longrein.yaml, or choose another agent.`;
    throw new LongreinError("invalid", "tool_not_available", message);
  }
}

async function describe({ store }: Core, record: FlowRecord): Promise<FlowRun> {
  const { setup, task, visits, maxBudgetUsd } = record;
  const run = task?.runId ? await findRun(store.db, task.runId) : undefined;
  const status = run?.status === "waiting" ? run.status : record.status;
  const rewound = await rewoundVisits(store.db, record);
  const ownership = await findOwnership(store.db, record.id);
  return {
    ...summaryOf(record),
    ownerId: ownership?.person_id ?? null,
    shared: ownership?.shared !== 0,
    status,
    flow: setup.flow,
    inputs: setup.inputs,
    maxBudgetUsd,
    usage: spentBy(record).usage,
    steps: visits.map((visit, place) => ({
      ...visit,
      ...(visit.status === "running" && { status }),
      ...(rewound.includes(place) && { rewound: true }),
    })),
  };
}

/** Flows as one actor may see and run them. It only stores what is wanted: the driver of `owner` does the work. */
export function flowsApi(core: Core, actor: Actor, owner: string | null = null): FlowsApi {
  const { settings, store } = core;
  const { revoked, sessionId, ...rights } = actor;

  function workspaceAt(folder: string): string {
    const workspace = workspaceOf(settings, actor.tenant, folder);
    requireWorkspace(actor, workspace);
    return workspace;
  }

  function catalogueOf(query: FlowQuery): string | undefined {
    requireScope(actor, "read");
    const { workingDirectory } = parseRequest(flowQuerySchema, query);
    return workingDirectory === undefined ? undefined : workspaceAt(workingDirectory);
  }

  async function find(scope: Scope, id: string): Promise<FlowRecord> {
    requireScope(actor, scope);
    const record = await findFlowRun(store.db, id, actor);
    if (!record)
      throw new LongreinError("not_found", "flow_run_not_found", `There is no flow run ${id.slice(0, 100)}.`);
    requireScopeAt(actor, scope, record);
    return record;
  }

  /** Applies `change` to the latest state. It returns undefined where there is nothing to do. */
  async function update(
    id: string,
    change: (record: FlowRecord) => Promise<FlowRecord | undefined>,
  ): Promise<FlowRecord> {
    const record = await find("run", id);
    const next = await change(record);
    return next ? ((await commit(store, next)) ?? update(id, change)) : record;
  }

  /** Nobody else may be driving it, and a second driver does no harm. */
  function finishCancelling(id: string): Promise<void> {
    return driveFlowRun(core, id, AbortSignal.timeout(CANCEL_WAIT_MS), { cancelling: true });
  }

  return {
    list: async (query = {}) => listFlows(catalogueOf(query), settings.tools),
    get: async (key, query = {}) => findFlow(key, catalogueOf(query), settings.tools),

    async start(input, { idempotencyKey } = {}) {
      requireScope(actor, "run");
      const request = parseRequest(flowRunRequestSchema, input);
      if (request.pullRequest) requireScope(actor, "approve");
      const agent = await latestAgent(core, actor, request.agent);
      requireAgent(actor, agent.name);
      const workspace = workspaceAt(request.workingDirectory);
      requireScopeAt(actor, "run", { agent: agent.name, workspace });
      if (request.pullRequest) requireScopeAt(actor, "approve", { agent: agent.name, workspace });
      await requireOwnUser(store.db, actor, request.userId);
      const { id, requestHash } = identify(actor, request, idempotencyKey);
      const earlier = await findFlowRun(store.db, id);
      if (earlier) return describe(core, sameRequest(earlier, requestHash));
      const flow =
        typeof request.flow === "string"
          ? findFlow(request.flow, workspace, settings.tools)
          : parseFlow(request.flow, settings.tools);
      checkTools(flow, agent, settings.tools);
      for (const { model } of flow.steps) checkModel(agent, model);
      const setup = {
        flow,
        inputs: resolveInputs(flow, request.inputs),
        actor: rights,
        userId: request.userId ?? (actor.person && actor.name),
        metadata: request.metadata,
        requestHash,
      };
      const unfinished = await unfinishedFlowRuns(store.db);
      if (unfinished.filter(({ tenant }) => tenant === (actor.tenant ?? null)).length >= MAX_UNFINISHED_FLOW_RUNS) {
        const message = `${MAX_UNFINISHED_FLOW_RUNS} flow runs are unfinished. Cancel some, or wait for them.`;
        throw new LongreinError("rate_limited", "queue_full", message, { details: { retryAfterSeconds: 30 } });
      }
      // Its later steps are not held to this, so that it cannot fail half way.
      if (actor.tenant) await store.transaction((trx) => requireRoomForThread(trx, actor.tenant, settings.tenants));
      const { threads } = core.as(actor);
      const copy = await copyFor(threads, agent, flow, request);
      const pullRequest = request.pullRequest === true ? {} : request.pullRequest || undefined;
      if (copy && pullRequest) await requireProposable(core.as(actor), copy.threadId, { isNew: true });
      const record: FlowRecord = {
        id,
        workspace,
        agent: agent.name,
        version: 0,
        owner,
        setup: { ...setup, copy, pullRequest },
        status: "running",
        error: null,
        maxBudgetUsd: request.maxBudgetUsd ?? flow.max_budget_usd ?? null,
        unattended: request.unattended ?? false,
        cancelRequested: false,
        taskCount: 0,
        task: null,
        visits: [],
        createdAt: now(),
        endedAt: null,
      };
      const begun = applyMove(record, { to: "step", stepId: flow.steps[0]?.id ?? null }, record.createdAt);
      const stored = await commit(store, begun);
      if (copy && !stored) await threads.delete(copy.threadId, { force: true });
      return describe(core, stored ?? sameRequest(await find("run", id), requestHash));
    },

    async listRuns(query = {}) {
      requireScope(actor, "read");
      return listFlowRuns(store.db, parseRequest(pageQuerySchema, query), actor);
    },

    getRun: async (id) => describe(core, await find("read", id)),

    async update(id, patch) {
      const record = await find("run", id);
      const { shared } = parseRequest(flowRunPatchSchema, patch);
      await store.transaction((trx) => share(trx, actor, id, shared));
      announceSharing(store);
      return describe(core, record);
    },

    async cancel(id) {
      await update(id, async (record) => (record.task ? { ...record, cancelRequested: true } : undefined));
      await finishCancelling(id);
      return describe(core, await find("run", id));
    },

    async resume(id, input = {}) {
      const { maxBudgetUsd, unattended } = parseRequest(resumeRequestSchema, input);
      // A cancel that a crash cut short would otherwise end what is resumed now.
      if ((await find("run", id)).cancelRequested) await finishCancelling(id);
      const resumed = await update(id, async (record) => {
        const rewound = await rewoundVisits(store.db, record);
        if (record.status === "completed" && rewound.length === 0) return undefined;
        if (record.visits.length > MAX_VISITS)
          throw new LongreinError(
            "conflict",
            "too_many_steps",
            "This flow run has used all its steps. Start a new one.",
          );
        workspaceOf(settings, record.setup.actor.tenant, record.workspace);
        const next = {
          ...record,
          owner,
          resumedBy: rights,
          maxBudgetUsd: maxBudgetUsd ?? record.maxBudgetUsd,
          unattended: unattended ?? record.unattended,
        };
        if (next.task) return { ...next, task: { ...next.task, actor: actorOf(record, next.task) } };
        if (rewound.length > 0) return redo(next, rewound, now());
        const threadId = record.visits.at(-1)?.threadId;
        return reopen(next, threadId ? !(await findThread(store.db, threadId)) : false, now());
      });
      return describe(core, resumed);
    },
  };
}
