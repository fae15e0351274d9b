import type { BetaManagedAgentsUserMessageEvent } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { SUMMARY_NOTICE } from "../../../engine/translator.js";
import type { RunEvent } from "../../../protocol/events.js";
import { addSpent } from "../../../util/spent.js";
import { eventIdOf } from "../ids.js";
import type { SessionSetup } from "../store/sessions.js";
import { Calls, textBlocks } from "./calls.js";
import { failureError, noticeError, retryError } from "./errors.js";
import { activeMsAt, type Progress } from "./progress.js";
import { Timeline } from "./timeline.js";
import { sessionUsage } from "./usage.js";

/** What the log's own event does not say. */
export interface Circumstances {
  /** For a user's message: its blocks, if it was sent through this door. */
  content?: BetaManagedAgentsUserMessageEvent["content"];
  /** For a run's last event: another run was queued by then. */
  isFollowed?: boolean;
}

export function messageIdOf({ runId, payload }: RunEvent<"ui.message.user">): string {
  return eventIdOf(payload.steerId ?? runId);
}

/** Turns the events of a thread's runs into those of its session. It stores nothing. */
export class Translation {
  readonly timeline: Timeline;
  readonly calls: Calls;

  constructor(
    readonly progress: Progress,
    readonly setup: SessionSetup,
    seq: number,
  ) {
    this.timeline = new Timeline(progress, seq);
    this.calls = new Calls(this.timeline, setup.agent);
  }

  read(event: RunEvent, circumstances: Circumstances = {}): void {
    const { timeline, progress } = this;
    timeline.readAt(event);
    if (event.parentToolId) return this.calls.read(event);
    switch (event.type) {
      case "ui.message.user": {
        const id = messageIdOf(event);
        const content = circumstances.content ?? textBlocks(event.payload.text);
        if (progress.shownMessage !== id) timeline.add({ id, type: "user.message", content });
        if (!event.payload.steerId) timeline.run();
        return;
      }
      case "ui.iteration":
        timeline.run();
        return timeline.openSpan();
      case "ui.message.assistant.delta":
        return this.#responds();
      case "ui.message.thinking.delta":
        this.#responds();
        if (!progress.span || progress.span.hasThought) return;
        progress.span.hasThought = true;
        return void timeline.add({ type: "agent.thinking" });
      case "ui.message.assistant.final": {
        const { messageId, text, cutShort } = event.payload;
        if (cutShort) return;
        return void timeline.add({ id: eventIdOf(messageId), type: "agent.message", content: textBlocks(text) });
      }
      case "ui.tool.call":
        this.#responds();
        return this.calls.read(event);
      case "model.responded":
        if (progress.span) progress.span.usage = event.payload.usage;
        // A call belongs inside its span, and is shown once it has a verdict.
        if (progress.calls[0]?.state !== "undecided") timeline.closeSpan();
        return;
      case "run.retrying":
        if (!progress.span) timeline.openSpan();
        timeline.closeSpan({ isError: true });
        timeline.add({ type: "session.error", error: retryError(event.payload) });
        return timeline.reschedule();
      case "run.resumed":
        // To go on after a wait is nothing new to the client.
        if (progress.calls.some(({ state }) => state !== "undecided" && state !== "running")) return;
        timeline.closeSpan({ isError: true });
        timeline.reschedule();
        return timeline.run();
      case "run.notice": {
        const error = noticeError(event.payload, this.setup.agent);
        if (error) timeline.add({ type: "session.error", error });
        if (event.payload.message === SUMMARY_NOTICE) timeline.add({ type: "agent.thread_context_compacted" });
        return;
      }
      case "run.completed":
      case "run.failed":
      case "run.cancelled":
        return this.#end(event, circumstances.isFollowed === true);
      default:
        return this.calls.read(event);
    }
  }

  /** A response that takes the place of one which broke off has no `ui.iteration` of its own. */
  #responds(): void {
    if (this.progress.status !== "rescheduling") return;
    this.timeline.run();
    this.timeline.openSpan();
  }

  #end(event: RunEvent<"run.completed" | "run.failed" | "run.cancelled">, isFollowed: boolean): void {
    const { timeline, progress } = this;
    const failure = event.type === "run.failed" ? event.payload : undefined;
    timeline.closeSpan({ isError: failure !== undefined });
    progress.calls = [];
    progress.spent = addSpent(progress.spent, event.payload);
    const isRefusal = failure?.code === "model_refused";
    const isOverBudget = failure?.code === "budget_exceeded";
    if (failure && !isRefusal && !isOverBudget) timeline.add({ type: "session.error", error: failureError(failure) });
    // Simple clients stop at the first idle event.
    if (isFollowed) return timeline.run();
    const usage = sessionUsage(progress.spent, activeMsAt(progress, progress.at));
    timeline.add({ type: "session.usage", usage, budget: this.setup.budget });
    if (isRefusal) timeline.idle({ type: "refusal" }, { type: "refusal", category: null, explanation: null });
    else timeline.idle({ type: isOverBudget ? "budget_reached" : failure ? "retries_exhausted" : "end_turn" });
  }
}
