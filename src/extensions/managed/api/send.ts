import { createHash, randomUUID } from "node:crypto";
import type { BetaManagedAgentsSendSessionEvents } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { Scope } from "../../../protocol/overview.js";
import { unfinishedRuns } from "../../../store/runs.js";
import { now } from "../../../store/schema.js";
import { overspent } from "../contribution.js";
import { isAwaited } from "../events/progress.js";
import { progressOf } from "../events/session-log.js";
import { eventIdOf, invalid, newId } from "../ids.js";
import { deleteUnplaced, findEvent, saveEvent } from "../store/events.js";
import type { SessionRow } from "../store/tables.js";
import type { InputEvent } from "../wire/events.js";
import { Answers } from "./answers.js";
import type { Caller } from "./caller.js";
import { Files } from "./files.js";
import { Inbox, type Input, PATIENCE_MS, type Step } from "./inbox.js";
import { type Prompt, promptOf } from "./prompts.js";

/** How long after a send a new stream starts at it. */
const MARK_MS = 5000;
/** How long a client's repeat of a request is taken for the same request. */
const REPEAT_MS = 30_000;
const GO_ON = "Your budget has been raised. Go on from where you stopped.";

type Sent = NonNullable<BetaManagedAgentsSendSessionEvents["data"]>[number];

function inMs(ms: number): string {
  return new Date(Date.now() + ms).toISOString();
}

function hashOf(events: readonly InputEvent[]): string {
  return createHash("sha256").update(JSON.stringify(events)).digest("hex");
}

function movesRun({ type }: InputEvent): boolean {
  return type === "user.message" || type === "user.interrupt";
}

export function scopeFor({ type }: InputEvent): Scope {
  return type === "user.tool_confirmation" ? "approve" : "run";
}

/** One request's events, on their way into one session. All are checked before the first is carried out. */
export class Sending {
  readonly #inbox: Inbox;
  readonly #answers: Answers;
  readonly #files: Files;

  constructor(
    private readonly caller: Caller,
    private readonly session: SessionRow,
  ) {
    this.#inbox = new Inbox(caller, session.thread_id);
    this.#answers = new Answers(caller, session);
    this.#files = new Files(caller);
  }

  /** What the last request was answered, if it held these events and its turn has not been seen to end. */
  async earlierAnswer(events: readonly InputEvent[]): Promise<Sent[] | undefined> {
    const { lastSend } = progressOf(this.session);
    const isSame = lastSend?.hash === hashOf(events) && lastSend.at > inMs(-REPEAT_MS) && this.session.mark !== null;
    return isSame ? this.#stored(lastSend.eventIds) : undefined;
  }

  /** Throws for any event that is known to fail. Otherwise it gives the function that sends them. */
  async check(events: readonly InputEvent[]): Promise<() => Promise<Sent[]>> {
    const steps: Step[] = [];
    for (const [index, event] of events.entries())
      steps.push(await this.#check(event, events.slice(0, index), events.slice(index + 1)));
    return () => this.#carryOut(steps, hashOf(events));
  }

  async #carryOut(steps: readonly Step[], hash: string): Promise<Sent[]> {
    const eventIds: string[] = [];
    await this.#inbox.add(({ progress, timeline }, row) => {
      Object.assign(row, { mark: row.position + timeline.added.length, mark_until: inMs(MARK_MS) });
      progress.heldUntil = inMs(MARK_MS);
    });
    try {
      for (const step of steps) eventIds.push(await step());
    } finally {
      await this.#inbox.add(({ progress }, row) => {
        if (row.mark !== null) row.mark_until = inMs(MARK_MS);
        progress.heldUntil = undefined;
        if (eventIds.length === steps.length) progress.lastSend = { hash, eventIds, at: now() };
      });
    }
    return this.#stored(eventIds);
  }

  /** Takes up the turn that the budget cut short. */
  async goOn(): Promise<void> {
    const messageId = randomUUID();
    await this.#inbox.add(({ progress, timeline }, row) => {
      Object.assign(row, { mark: row.position + timeline.added.length, mark_until: inMs(MARK_MS) });
      progress.shownMessage = eventIdOf(messageId);
    });
    const { runId } = await this.caller.core.startRun({ threadId: this.#inbox.threadId, prompt: GO_ON }, { messageId });
    await this.#inbox.add(({ progress, timeline }) => {
      if (progress.runId !== runId) timeline.run();
    });
  }

  async #check(event: InputEvent, earlier: readonly InputEvent[], later: readonly InputEvent[]): Promise<Step> {
    switch (event.type) {
      case "user.message": {
        await this.#requireBudget();
        const prompt = await promptOf(event.content, this.#files);
        return () => this.#message(event, prompt, earlier.findLast(movesRun)?.type === "user.interrupt");
      }
      case "user.interrupt":
        return () => this.#interrupt(later.find(movesRun)?.type === "user.message");
      case "user.tool_confirmation":
        return this.#answers.checkConfirmation(event);
      case "user.custom_tool_result": {
        const id = event.custom_tool_use_id;
        return this.#answers.checkResult(
          event,
          earlier.some((each) => "tool_use_id" in each && each.tool_use_id === id),
        );
      }
    }
  }

  async #requireBudget(): Promise<void> {
    const reason = await overspent(this.caller.context.store.db, this.#inbox.threadId);
    if (reason) throw invalid("budget_reached", reason);
  }

  /** After an interrupt, the message is queued before the run is stopped, so that no idle event comes between them. */
  async #message(
    { content }: Input<"user.message">,
    { attachments, ...prompt }: Prompt,
    stopsRun: boolean,
  ): Promise<string> {
    const { core, context } = this.caller;
    const threadId = this.#inbox.threadId;
    const messageId = randomUUID();
    const message = await this.#inbox.clean({ id: eventIdOf(messageId), type: "user.message", content } as const);
    const json = JSON.stringify(message);
    const { id, type } = message;
    await saveEvent(context.store.db, {
      thread_id: threadId,
      id,
      type,
      position: null,
      placed_at: now(),
      run_id: null,
      seq: -1,
      json,
    });
    const [current] = stopsRun ? await unfinishedRuns(context.store.db, threadId) : [];
    try {
      for (const { path, bytes } of attachments) await core.threads.files.upload(threadId, path, bytes);
      await core.startRun({ threadId, ...prompt, whenBusy: stopsRun ? "queue" : "steer" }, { messageId });
    } catch (error) {
      await deleteUnplaced(context.store.db, threadId, id);
      throw error;
    } finally {
      if (current) await core.runs.cancel(current.id);
    }
    await this.#inbox.add(async ({ progress, timeline }, _row, trx) => {
      const isRead =
        timeline.added.some(({ event }) => event.id === id) || (await findEvent(trx, threadId, id))?.position;
      if (isRead) return;
      if (progress.status !== "idle" || progress.calls.length > 0) return timeline.queue(message);
      progress.shownMessage = timeline.add(message).id;
      timeline.run();
    });
    return id;
  }

  async #interrupt(isFollowed: boolean): Promise<string> {
    const id = newId("sevt");
    let runId: string | undefined;
    await this.#inbox.add(async ({ timeline, progress }, row, trx) => {
      timeline.add({ id, type: "user.interrupt" });
      runId = (await unfinishedRuns(trx, row.thread_id))[0]?.id;
      // A client waits for this even if there was nothing to stop.
      if (!runId && !isFollowed && progress.status === "idle" && !progress.calls.some(isAwaited))
        timeline.idle({ type: "end_turn" });
    });
    if (!runId || isFollowed) return id;
    const { runs } = this.caller.core;
    await runs.cancel(runId);
    // Clients archive or delete a session as soon as this returns.
    const signal = AbortSignal.timeout(PATIENCE_MS);
    await runs.wait(runId, { signal }).catch((error: unknown) => signal.aborted || Promise.reject(error));
    return id;
  }

  async #stored(ids: readonly string[]): Promise<Sent[]> {
    return (await Promise.all(ids.map((id) => this.#inbox.event<Sent>(id)))).filter((event) => event !== undefined);
  }
}
