import type {
  BetaManagedAgentsSessionEvent,
  BetaManagedAgentsSessionStatusIdleEvent,
} from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { Usage } from "../../../protocol/events.js";
import { NOTHING_SPENT } from "../../../util/spent.js";
import { eventIdOf, newId } from "../ids.js";
import type { SessionStatus } from "../store/tables.js";
import { activeMsAt, type Progress } from "./progress.js";
import { spanUsage } from "./usage.js";

export type SessionEvent = BetaManagedAgentsSessionEvent;
export type StopReason = BetaManagedAgentsSessionStatusIdleEvent["stop_reason"];

/** An event before the timeline gives it a time, and an id unless it has one. */
export type Draft<Event = SessionEvent> = Event extends unknown
  ? Omit<Event, "id" | "processed_at"> & { id?: string }
  : never;

export interface Placed {
  event: SessionEvent;
  at: string;
  runId: string | undefined;
  seq: number;
}

/** Adds events to the end of one session, and keeps its status and its spans in step with them. */
export class Timeline {
  readonly added: Placed[] = [];
  #source: { id: string; events: number } | undefined;

  constructor(
    readonly progress: Progress,
    /** The last of the present run's log that has been read. */
    public seq: number,
  ) {}

  /** What follows comes of this event of a log, and takes its ids from it. */
  readAt(event: { runId: string; seq: number; at: string }): void {
    this.moveTo(event.at);
    this.#source = { id: `${event.runId}_${event.seq}`, events: 0 };
    this.progress.runId = event.runId;
    this.seq = event.seq;
  }

  /** Time never runs backwards, whichever machine's clock it came from. */
  moveTo(at: string): void {
    this.#source = undefined;
    if (at > this.progress.at) this.progress.at = at;
  }

  nextId(): string {
    const source = this.#source;
    return source ? eventIdOf(`${source.id}_${source.events++}`) : newId("sevt");
  }

  add(draft: Draft): SessionEvent {
    return this.#place({ ...draft, id: draft.id ?? this.nextId(), processed_at: this.progress.at });
  }

  /** It is added again, under the same id, when it is taken up. */
  queue(message: Extract<SessionEvent, { type: "user.message" }>): void {
    this.#place({ ...message, processed_at: null });
  }

  run(): void {
    if (this.#become("running")) this.add({ type: "session.status_running" });
  }

  reschedule(): void {
    if (this.#become("rescheduling")) this.add({ type: "session.status_rescheduled" });
  }

  terminate(): void {
    if (this.#become("terminated")) this.add({ type: "session.status_terminated" });
  }

  idle(reason: StopReason, details: BetaManagedAgentsSessionStatusIdleEvent["stop_details"] = null): void {
    if (this.progress.status === "terminated") return;
    this.#become("idle");
    this.add({ type: "session.status_idle", stop_reason: reason, stop_details: details });
    this.progress.stopReason = reason;
  }

  openSpan(): void {
    this.closeSpan();
    this.progress.span = { id: this.add({ type: "span.model_request_start" }).id };
  }

  /** A response that never ended has no usage to report. */
  closeSpan({ isError = false }: { isError?: boolean } = {}): void {
    const { span } = this.progress;
    if (!span) return;
    const usage: Usage = span.usage ?? NOTHING_SPENT.usage;
    this.progress.span = undefined;
    this.add({
      type: "span.model_request_end",
      model_request_start_id: span.id,
      is_error: isError && !span.usage,
      model_usage: spanUsage(usage),
    });
  }

  #place(event: SessionEvent): SessionEvent {
    const { progress } = this;
    if (event.type !== "session.updated") progress.stopReason = undefined;
    this.added.push({ event, at: progress.at, runId: progress.runId, seq: this.seq });
    return event;
  }

  #become(status: SessionStatus): boolean {
    const { progress } = this;
    if (progress.status === status || progress.status === "terminated") return false;
    Object.assign(progress, { activeMs: activeMsAt(progress, progress.at), status, statusSince: progress.at });
    return true;
  }
}
