import type { RunEvent } from "../events.js";
import { reduceItems } from "./items.js";
import type { RunItem, RunState } from "./state.js";

/**
 * Folds one event into a run's state, as in `events.reduce(reduceRun, undefined)`. It changes neither argument, returns
 * the same state for an event that it has seen, and passes over types that it does not know.
 */
export function reduceRun(state: RunState | undefined, event: RunEvent): RunState {
  const before = state ?? initialState(event.runId);
  if (event.seq <= before.lastSeq) return before;
  const items = reduceItems(before.items, event);
  return { ...before, lastSeq: event.seq, items, ...summaryChange(before, event, items) };
}

function initialState(runId: string): RunState {
  return {
    runId,
    threadId: null,
    lastSeq: -1,
    status: "queued",
    text: "",
    output: undefined,
    items: [],
    iteration: null,
    activeSkills: [],
    pendingApprovals: [],
    pendingTools: [],
    usage: null,
    costUsd: 0,
    context: null,
    error: null,
  };
}

function summaryChange(state: RunState, event: RunEvent, items: readonly RunItem[]): Partial<RunState> {
  const { pendingTools = [] } = state;
  switch (event.type) {
    case "run.started":
      return { status: "running", threadId: event.payload.threadId };
    case "ui.iteration":
      return event.parentToolId ? {} : { iteration: event.payload };
    case "ui.skill.activated": {
      const isKnown = state.activeSkills.some(({ skillName }) => skillName === event.payload.skillName);
      return isKnown ? {} : { activeSkills: [...state.activeSkills, event.payload] };
    }
    case "ui.todos":
      return event.parentToolId ? {} : event.payload;
    case "plan.proposed":
    case "plan.accepted":
      return { plan: { text: event.payload.plan, accepted: event.type === "plan.accepted" } };
    case "ui.message.assistant.delta":
    case "ui.message.assistant.final":
    case "run.retrying":
    case "run.resumed":
      return { text: latestText(items) };
    case "approval.requested":
      return awaiting([...state.pendingApprovals, event.payload], pendingTools);
    case "approval.resolved":
      return awaiting(
        state.pendingApprovals.filter(({ approvalId }) => approvalId !== event.payload.approvalId),
        pendingTools,
      );
    case "tool.requested":
      return awaiting(state.pendingApprovals, [...pendingTools, event.payload]);
    case "ui.tool.result": {
      const left = pendingTools.filter(({ toolId }) => toolId !== event.payload.toolId);
      return left.length === pendingTools.length ? {} : awaiting(state.pendingApprovals, left);
    }
    case "run.completed": {
      const { text, output, context = null } = event.payload;
      return { ...ended(event), status: "completed", text, output, context };
    }
    case "run.failed":
      return { ...ended(event), status: "failed", error: { code: event.payload.code, message: event.payload.message } };
    case "run.cancelled":
      return { ...ended(event), status: "cancelled" };
    default:
      return {};
  }
}

function latestText(items: readonly RunItem[]): string {
  const latest = items.findLast(({ kind }) => kind === "assistant");
  return latest?.kind === "assistant" ? latest.text : "";
}

function awaiting(
  pendingApprovals: RunState["pendingApprovals"],
  pendingTools: NonNullable<RunState["pendingTools"]>,
): Partial<RunState> {
  const isWaiting = pendingApprovals.length + pendingTools.length > 0;
  return { pendingApprovals, pendingTools, status: isWaiting ? "waiting" : "running" };
}

function ended({ payload }: RunEvent<"run.completed" | "run.failed" | "run.cancelled">): Partial<RunState> {
  const { usage, costUsd, unpricedTokens } = payload;
  return { usage, costUsd, ...(unpricedTokens && { unpricedTokens }), pendingApprovals: [], pendingTools: [] };
}
