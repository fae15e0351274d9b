import type { LongreinApi } from "../protocol/api.js";
import type { Approval } from "../protocol/approvals.js";
import { codeOf, LongreinError } from "../protocol/errors.js";
import type { RunEvent } from "../protocol/events.js";
import type { FlowRun, FlowsApi, Phase, StepVisit } from "../protocol/flows.js";

export type FlowEvent =
  | {
      type: "phase.started";
      flowRunId: string;
      stepId: string;
      attempt: number;
      phase: Phase;
      runId: string;
      threadId: string;
    }
  | { type: "step.ended"; flowRunId: string; step: StepVisit };

/** All that has happened so far, in order. */
function eventsOf({ flowRunId, steps }: FlowRun): FlowEvent[] {
  return steps.flatMap((step): FlowEvent[] => {
    const { stepId, attempt, runs, status } = step;
    const phases = runs.map((run) => ({ type: "phase.started", flowRunId, stepId, attempt, ...run }) as const);
    return status === "completed" ? [...phases, { type: "step.ended", flowRunId, step }] : phases;
  });
}

async function isUnderWay(api: LongreinApi, runId: string): Promise<boolean> {
  try {
    return (await api.runs.get(runId)).endedAt === null;
  } catch (error) {
    // Its thread was deleted.
    if (codeOf(error) === "run_not_found") return false;
    throw error;
  }
}

/** A flow run's progress, from the phase that it was in at `since` until it ends. It loses nothing while the reader is busy. */
export async function* followFlowRun(api: LongreinApi, flows: FlowsApi, since: FlowRun): AsyncGenerator<FlowEvent> {
  if (since.endedAt !== null) return;
  const latest = since.steps.at(-1)?.runs.at(-1);
  const underWay = latest && (await isUnderWay(api, latest.runId));
  let seen = eventsOf(since).length - (underWay ? 1 : 0);
  for await (const _ of api.activity()) {
    const flowRun = await flows.getRun(since.flowRunId);
    const events = eventsOf(flowRun);
    yield* events.slice(seen);
    seen = events.length;
    if (flowRun.endedAt !== null) return;
  }
  throw new LongreinError(
    "unavailable",
    "runtime_closed",
    `The runtime closed before flow run ${since.flowRunId} ended.`,
  );
}

/** Follows a run to its end, and gives each approval that still needs an answer when it is reached. */
export async function* openApprovals(
  api: LongreinApi,
  runId: string,
  onEvent?: (event: RunEvent) => void,
): AsyncGenerator<Approval> {
  for await (const event of api.runs.events(runId)) {
    onEvent?.(event);
    if (event.type !== "approval.requested") continue;
    const approval = await api.approvals.get(event.payload.approvalId);
    if (approval.status === "pending") yield approval;
  }
}
