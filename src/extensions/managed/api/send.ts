import { createHash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { BetaManagedAgentsSendSessionEvents } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { toolResultSchema } from "../../../protocol/client-tools.js";
import { codeOf, LongreinError } from "../../../protocol/errors.js";
import type { Scope } from "../../../protocol/overview.js";
import { parseRequest } from "../../../protocol/parse.js";
import { redacted, withoutSecrets } from "../../../runtime/redact.js";
import { vaultSecretsOf } from "../../../runtime/vaults/credentials.js";
import { unfinishedRuns } from "../../../store/runs.js";
import { fromJson, now } from "../../../store/schema.js";
import { findThread } from "../../../store/threads.js";
import { overspent } from "../contribution.js";
import { confirmationIdOf, resultIdOf, textBlocks } from "../events/calls.js";
import { isAwaited, type OpenCall } from "../events/progress.js";
import { type Addition, progressOf } from "../events/session-log.js";
import type { SessionEvent } from "../events/timeline.js";
import { eventIdOf, invalid, missing, newId, sessionIdOf } from "../ids.js";
import { deleteUnplaced, findEvent, saveEvent } from "../store/events.js";
import type { SessionRow } from "../store/tables.js";
import type { InputEvent } from "../wire/events.js";
import type { Caller } from "./caller.js";
import { Files } from "./files.js";
import { outputOf, type Prompt, promptOf } from "./prompts.js";

/** How long after a send a new stream starts at it. */
const MARK_MS = 5000;
/** How long a client's repeat of a request is taken for the same request. */
const REPEAT_MS = 30_000;
/** For a run to stop, and for one that was parked to hand a confirmed call over. */
const PATIENCE_MS = 30_000;
const LOOK_MS = 25;
const GO_ON = "Your budget has been raised. Go on from where you stopped.";

type Sent = NonNullable<BetaManagedAgentsSendSessionEvents["data"]>[number];
type Input<Type> = Extract<InputEvent, { type: Type }>;
/** Carries out one event that has been checked, and gives its id. */
type Step = () => Promise<string>;

function inMs(ms: number): string {
  return new Date(Date.now() + ms).toISOString();
}

function hashOf(events: readonly InputEvent[]): string {
  return createHash("sha256").update(JSON.stringify(events)).digest("hex");
}

export function scopeFor({ type }: InputEvent): Scope {
  return type === "user.tool_confirmation" ? "approve" : "run";
}

function answeredAlready(id: string): LongreinError {
  return new LongreinError("conflict", "already_answered", `The call ${id} has had another answer, or has ended.`);
}

/** One request's events, on their way into one session. All are checked before the first is carried out. */
export class Sending {
  readonly #threadId: string;

  constructor(
    private readonly caller: Caller,
    private readonly session: SessionRow,
  ) {
    this.#threadId = session.thread_id;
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
    await this.#add(({ progress, timeline }, row) => {
      Object.assign(row, { mark: row.position + timeline.added.length, mark_until: inMs(MARK_MS) });
      progress.heldUntil = inMs(MARK_MS);
    });
    try {
      for (const step of steps) eventIds.push(await step());
    } finally {
      await this.#add(({ progress }, row) => {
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
    await this.#add(({ progress, timeline }, row) => {
      Object.assign(row, { mark: row.position + timeline.added.length, mark_until: inMs(MARK_MS) });
      progress.shownMessage = eventIdOf(messageId);
    });
    const { runId } = await this.caller.core.startRun({ threadId: this.#threadId, prompt: GO_ON }, { messageId });
    await this.#add(({ progress, timeline }) => {
      if (progress.runId !== runId) timeline.run();
    });
  }

  async #check(event: InputEvent, earlier: readonly InputEvent[], later: readonly InputEvent[]): Promise<Step> {
    switch (event.type) {
      case "user.message": {
        await this.#requireBudget();
        const prompt = await promptOf(event.content, new Files(this.caller));
        const isFirstAfterInterrupt =
          earlier.findLast(({ type }) => type === "user.message" || type === "user.interrupt")?.type ===
          "user.interrupt";
        return () => this.#message(event, prompt, isFirstAfterInterrupt);
      }
      case "user.interrupt":
        return () =>
          this.#interrupt(
            later.find(({ type }) => type === "user.message" || type === "user.interrupt")?.type === "user.message",
          );
      case "user.tool_confirmation":
        return this.#checkConfirmation(event);
      case "user.custom_tool_result": {
        const id = event.custom_tool_use_id;
        return this.#checkResult(
          event,
          earlier.some((each) => "tool_use_id" in each && each.tool_use_id === id),
        );
      }
    }
  }

  async #requireBudget(): Promise<void> {
    const reason = await overspent(this.caller.context.store.db, this.#threadId);
    if (reason) throw invalid("budget_reached", reason);
  }

  /** After an interrupt, the message is queued before the run is stopped, so that no idle event comes between them. */
  async #message(
    { content }: Input<"user.message">,
    { attachments, ...prompt }: Prompt,
    stopsRun: boolean,
  ): Promise<string> {
    const { core, context } = this.caller;
    const threadId = this.#threadId;
    const messageId = randomUUID();
    const message = await this.#clean({ id: eventIdOf(messageId), type: "user.message", content } as const);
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
    await this.#add(async ({ progress, timeline }, _row, trx) => {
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
    await this.#add(async ({ timeline, progress }, row, trx) => {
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

  async #checkConfirmation({ tool_use_id, result, deny_message }: Input<"user.tool_confirmation">): Promise<Step> {
    const id = confirmationIdOf(tool_use_id);
    const isSame = async (): Promise<string> => {
      const earlier = await this.#event(id);
      if (earlier?.type === "user.tool_confirmation" && earlier.result === result) return id;
      throw answeredAlready(tool_use_id);
    };
    const call = callOf(this.session, tool_use_id);
    const approvalId = call?.state === "awaits_confirmation" ? call.approvalId : undefined;
    if (approvalId === undefined) {
      const asked = await this.#event(tool_use_id);
      if (!asked || !("evaluated_permission" in asked) || asked.evaluated_permission !== "ask")
        throw invalid("not_awaited", `${tool_use_id} is not the id of an event that asks for a confirmation.`);
      await isSame();
      return isSame;
    }
    const { approvals } = this.caller.core;
    const reason = deny_message || undefined;
    const status = result === "allow" ? "approved" : "denied";
    return async () => {
      await approvals
        .answer(approvalId, { decision: result === "allow" ? "approve" : "deny", reason })
        .catch((error: unknown) => {
          if (codeOf(error) !== "approval_settled") throw error;
          if (!(error instanceof LongreinError) || error.details.approvalStatus !== status)
            throw answeredAlready(tool_use_id);
        });
      await this.#add(({ progress, calls }) => {
        const open = progress.calls.find(({ eventId }) => eventId === tool_use_id);
        if (open?.state === "awaits_confirmation") calls.confirm(open, result, reason);
      });
      return id;
    };
  }

  async #checkResult(event: Input<"user.custom_tool_result">, isConfirmedFirst: boolean): Promise<Step> {
    const useId = event.custom_tool_use_id;
    const id = resultIdOf(useId);
    const result = { output: outputOf(event.content), isError: event.is_error === true };
    parseRequest(toolResultSchema.omit({ toolId: true }), result);
    const asked = await this.#event(useId);
    if (asked?.type !== "agent.custom_tool_use")
      throw invalid("not_awaited", `${useId} is not the id of an agent.custom_tool_use event.`);
    if (callOf(this.session, useId)?.state === "awaits_confirmation" && !isConfirmedFirst)
      throw invalid("not_awaited", `The call ${useId} needs a user.tool_confirmation before its result.`);
    return async () => {
      const { runId, call } = await this.#handedOver(useId);
      if (runId && call?.state === "awaits_result") {
        await this.caller.core.runs.sendToolResult(runId, { toolId: call.toolId, ...result });
        const output = await this.#clean(result.output);
        await this.#add(({ progress, calls }) => {
          const open = progress.calls.find(({ eventId }) => eventId === useId);
          if (open?.state === "awaits_result") calls.answer(open, output, result.isError);
        });
        return id;
      }
      // A result for a call that was denied or cut off has no effect.
      const earlier = await this.#event(id);
      const isSame =
        earlier?.type === "user.custom_tool_result" &&
        (earlier.is_error || JSON.stringify(earlier.content) === JSON.stringify(textBlocks(result.output)));
      if (isSame) return id;
      throw answeredAlready(useId);
    };
  }

  /** A call that has just been confirmed is handed over once its run has an engine again. */
  async #handedOver(eventId: string): Promise<{ runId: string | undefined; call: OpenCall | undefined }> {
    const deadline = Date.now() + PATIENCE_MS;
    for (; ; await sleep(LOOK_MS)) {
      const session = await this.caller.log.catchUp(this.#threadId);
      if (!session) throw missing("session", sessionIdOf(this.#threadId));
      const call = callOf(session, eventId);
      if (call?.state !== "confirmed" && call?.state !== "running") return { runId: progressOf(session).runId, call };
      if (Date.now() < deadline) continue;
      const message = `The call ${eventId} is confirmed, and its run is waiting for an engine. Send the result again.`;
      throw new LongreinError("unavailable", "server_busy", message, { details: { retryAfterSeconds: 5 } });
    }
  }

  /** As the run's own log has it. */
  async #clean<T>(sent: T): Promise<T> {
    const { context } = this.caller;
    const thread = await findThread(context.store.db, this.#threadId);
    return redacted(context, withoutSecrets(thread ? await vaultSecretsOf(context, thread) : [], sent));
  }

  async #add(addition: Addition): Promise<void> {
    if (!(await this.caller.log.add(this.#threadId, addition))) throw missing("session", sessionIdOf(this.#threadId));
  }

  async #event<Event = SessionEvent>(id: string): Promise<Event | undefined> {
    const row = await findEvent(this.caller.context.store.db, this.#threadId, id);
    return row && fromJson<Event>(row.json);
  }

  async #stored(ids: readonly string[]): Promise<Sent[]> {
    return (await Promise.all(ids.map((id) => this.#event<Sent>(id)))).filter((event) => event !== undefined);
  }
}

function callOf(session: SessionRow, eventId: string): OpenCall | undefined {
  return progressOf(session).calls.find((call) => call.eventId === eventId);
}
