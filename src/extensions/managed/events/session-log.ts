import { isFinalType } from "../../../protocol/endings.js";
import { codeOf } from "../../../protocol/errors.js";
import type { EventType, RunEvent } from "../../../protocol/events.js";
import type { Context } from "../../../runtime/context.js";
import { readEvents } from "../../../store/events.js";
import type { RunRow } from "../../../store/runs.js";
import { type Db, fromJson, now } from "../../../store/schema.js";
import { STORAGE_UNREACHABLE } from "../../../store/store.js";
import { findEvent, hasOtherEvent, runAt, saveEvent } from "../store/events.js";
import { findSession, lockSession, setupOf, updateSession } from "../store/sessions.js";
import type { SessionRow } from "../store/tables.js";
import { announceEvents } from "../webhooks.js";
import type { Progress } from "./progress.js";
import type { SessionEvent } from "./timeline.js";
import { type Circumstances, messageIdOf, Translation } from "./translation.js";

const OWED_IDLE_MS = 100;

/** Adds to a session that is up to date and locked. Its changes to `row` and to the translation's set-up are stored. */
export type Addition = (translation: Translation, row: SessionRow, trx: Db) => void | Promise<void>;

export function progressOf(row: SessionRow): Progress {
  return fromJson<Progress>(row.progress);
}

/** The many small events that would add nothing now. */
function idleTypes({ span, status }: Progress): EventType[] {
  const types: EventType[] = ["ui.tool.call.progress"];
  if (status !== "rescheduling") types.push("ui.message.assistant.delta");
  return span?.hasThought ? [...types, "ui.message.thinking.delta"] : types;
}

/**
 * Keeps each session's events in step with the logs of its thread. The logs stay the truth, and no run waits for this:
 * whoever is about to read or add first catches up, in any process, and a transaction makes that happen once.
 */
export class SessionLog {
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #working = new Set<Promise<unknown>>();
  #isClosed = false;

  constructor(private readonly context: Context) {}

  /** Undefined if the thread is no session, or has gone. */
  async catchUp(threadId: string): Promise<SessionRow | undefined> {
    const { db } = this.context.store;
    const row = await findSession(db, threadId);
    const run = row && (await runAt(db, threadId, row.next_run));
    if (!row || !run) return row;
    const hasNews =
      run.next_seq > row.next_seq && (await hasOtherEvent(db, run.id, row.next_seq, idleTypes(progressOf(row))));
    return hasNews || row.owes_idle ? this.add(threadId) : row;
  }

  /** Catches up in the background, where nobody may be reading. */
  follow(threadId: string): void {
    if (this.#isClosed) return;
    const work: Promise<unknown> = this.catchUp(threadId)
      .catch((error: unknown) => this.report(error))
      .finally(() => this.#working.delete(work));
    this.#working.add(work);
  }

  async add(threadId: string, addition?: Addition): Promise<SessionRow | undefined> {
    const { store } = this.context;
    let isBeyondLog = false;
    const saved = await store.transaction(async (trx) => {
      const row = await lockSession(trx, threadId);
      if (!row) return undefined;
      const translation = new Translation(progressOf(row), setupOf(row), row.next_seq - 1);
      const { timeline, calls } = translation;
      const run = await this.#readLogs(trx, row, translation);
      const fromLog = timeline.added.length;
      timeline.moveTo(addition ? now() : "");
      await addition?.(translation, row, trx);
      calls.settle(now(), run?.active === 0);
      isBeyondLog = timeline.added.length > fromLog;
      return this.#save(trx, row, translation);
    });
    // Streams hear of a log's own events from its run.
    if (isBeyondLog) store.signals.publish({ kind: "thread", threadId });
    if (saved?.owes_idle) this.#followSoon(threadId);
    return saved;
  }

  /** For a fault in the background. An outage is no news, and the next look makes up for it. */
  report(error: unknown): void {
    if (codeOf(error) !== STORAGE_UNREACHABLE) this.context.onError(error, {});
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all(this.#working);
  }

  #followSoon(threadId: string): void {
    if (this.#timers.has(threadId) || this.#isClosed) return;
    const follow = (): void => {
      this.#timers.delete(threadId);
      this.follow(threadId);
    };
    this.#timers.set(threadId, setTimeout(follow, OWED_IDLE_MS).unref());
  }

  /** Gives the run at which the logs end, unless that has ended too. */
  async #readLogs(trx: Db, row: SessionRow, translation: Translation): Promise<RunRow | undefined> {
    for (;;) {
      const run = await runAt(trx, row.thread_id, row.next_run);
      if (!run || run.next_seq <= row.next_seq) return run;
      for (const { seq, type, json } of await readEvents(trx, run.id, row.next_seq - 1)) {
        const event = fromJson<RunEvent>(json);
        translation.read(event, await this.#circumstancesOf(trx, run, event));
        Object.assign(row, isFinalType(type) ? { next_run: run.position + 1, next_seq: 0 } : { next_seq: seq + 1 });
      }
    }
  }

  async #circumstancesOf(trx: Db, run: RunRow, event: RunEvent): Promise<Circumstances> {
    if (isFinalType(event.type)) {
      const next = await runAt(trx, run.thread_id, run.position + 1);
      return { isFollowed: next !== undefined && (next.created_at <= event.at || next.ended_at === null) };
    }
    const sent = event.type === "ui.message.user" && (await findEvent(trx, run.thread_id, messageIdOf(event)));
    const message = sent ? fromJson<SessionEvent>(sent.json) : undefined;
    return message?.type === "user.message" ? { content: message.content } : {};
  }

  async #save(trx: Db, row: SessionRow, { timeline, calls, progress, setup }: Translation): Promise<SessionRow> {
    const { context } = this;
    const { thread_id } = row;
    for (const { event, at, runId = null, seq } of timeline.added) {
      const json = context.redact(JSON.stringify(event));
      const { id, type } = event;
      await saveEvent(trx, { thread_id, id, type, position: ++row.position, placed_at: at, run_id: runId, seq, json });
    }
    await announceEvents(context, trx, thread_id, timeline.added);
    const saved: SessionRow = {
      ...row,
      status: progress.status,
      progress: JSON.stringify(progress),
      setup: JSON.stringify(setup),
      owes_idle: calls.owesIdle ? 1 : 0,
      updated_at: progress.at,
    };
    const { thread_id: _, ...changes } = saved;
    await updateSession(trx, thread_id, changes);
    return saved;
  }
}
