import type { BetaManagedAgentsSessionStatusIdleEvent } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { ToolInput, Usage } from "../../../protocol/events.js";
import { NOTHING_SPENT, type Spent } from "../../../util/spent.js";
import type { SessionStatus } from "../store/tables.js";

/** A call from the model's request to its result. */
export interface OpenCall {
  toolId: string;
  toolName: string;
  eventId: string;
  /** Kept until its event has gone out, which waits for the verdict. */
  unshownInput?: ToolInput;
  /** A running command's request for a host or a push, or a subagent's call. It is shown only if it needs an answer. */
  isInner: boolean;
  state: "undecided" | "running" | "awaits_confirmation" | "confirmed" | "awaits_result" | "answered";
  approvalId?: string;
}

/** One call of the model. */
export interface Span {
  id: string;
  hasThought?: boolean;
  /** Set when the response has ended, while the span waits for its first call's verdict. */
  usage?: Usage;
}

/** Where the translation of a session stands. It is stored as JSON, so only add optional fields. */
export interface Progress {
  status: SessionStatus;
  statusSince: string;
  /** The time spent running, up to `statusSince`. */
  activeMs: number;
  /** That of the latest event. */
  at: string;
  /** By the runs that have ended. */
  spent: Spent;
  /** The run whose log is being read. */
  runId?: string;
  span?: Span;
  calls: OpenCall[];
  /** Set while an idle event is the last word. */
  stopReason?: BetaManagedAgentsSessionStatusIdleEvent["stop_reason"];
  /** The id of a message that needs no event when its run starts. */
  shownMessage?: string;
  /** No `requires_action` goes out before this time: a client is in the middle of answering. */
  heldUntil?: string;
  /** For a client that repeats a request whose answer it never got. */
  lastSend?: { hash: string; eventIds: string[]; at: string };
}

export function noProgress(at: string): Progress {
  return { status: "idle", statusSince: at, activeMs: 0, at, spent: NOTHING_SPENT, calls: [] };
}

export function isAwaited({ state }: OpenCall): boolean {
  return state === "awaits_confirmation" || state === "awaits_result";
}

export function activeMsAt({ status, statusSince, activeMs }: Progress, at: string): number {
  return activeMs + (status === "running" ? Math.max(0, Date.parse(at) - Date.parse(statusSince)) : 0);
}
