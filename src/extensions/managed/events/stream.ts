import type { BetaManagedAgentsStreamSessionEvents } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { codeOf } from "../../../protocol/errors.js";
import type { Context } from "../../../runtime/context.js";
import { findRun } from "../../../store/runs.js";
import { type Db, now } from "../../../store/schema.js";
import type { Signal } from "../../../store/signals.js";
import { STORAGE_UNREACHABLE } from "../../../store/store.js";
import { waitAlive } from "../../../util/keep-alive.js";
import { eventIdOf, newId } from "../ids.js";
import { deltasBetween, eventsAfter, latestEventUpTo, type PlacedRow, runAt } from "../store/events.js";
import { dropMark, findSession } from "../store/sessions.js";
import type { SessionRow } from "../store/tables.js";
import type { Previews } from "../wire/events.js";
import type { SessionLog } from "./session-log.js";

/** Both stock clients drop a frame that has no name. */
function frame(type: string, json: string): string {
  return `event: ${type}\ndata: ${json}\n\n`;
}

function frameOf(event: BetaManagedAgentsStreamSessionEvents): string {
  return frame(event.type, JSON.stringify(event));
}

/** Once a client has seen the idle event that answers its send, its next stream is for the next turn. */
export async function noteSeen(db: Db, session: SessionRow, seen: readonly PlacedRow[]): Promise<void> {
  const { mark } = session;
  if (mark !== null && seen.some(({ type, position }) => type === "session.status_idle" && position > mark))
    await dropMark(db, session);
}

/** The text of messages as it arrives. It comes straight from the run's log, and is never stored again. */
class MessagePreviews {
  #messageId = "";

  constructor(
    private readonly db: Db,
    private runId: string | null,
    private seq: number,
  ) {}

  async upTo(runId: string | null, before: number): Promise<string> {
    if (runId !== this.runId) Object.assign(this, { runId, seq: -1 });
    const deltas = runId === null ? [] : await deltasBetween(this.db, runId, this.seq, before);
    this.seq = Math.max(this.seq, before - 1);
    let frames = "";
    for (const { payload } of deltas.filter(({ parentToolId }) => !parentToolId)) {
      const id = eventIdOf(payload.messageId);
      if (id !== this.#messageId) frames += frameOf({ type: "event_start", event: { type: "agent.message", id } });
      this.#messageId = id;
      const content = { type: "text", text: payload.textDelta } as const;
      frames += frameOf({ type: "event_delta", event_id: id, delta: { type: "content_delta", index: 0, content } });
    }
    return frames;
  }
}

/** One client's place in a session. It is only a cursor, so a slow client holds no events. */
export class SessionStream {
  #position: number;
  #runId: string | undefined;
  #previews: MessagePreviews | undefined;
  #isOver = false;

  /** Clients send first and open the stream second, so it starts at the last send if nobody has seen that answered. */
  constructor(
    private readonly context: Context,
    private readonly log: SessionLog,
    private readonly session: SessionRow,
    private readonly wanted: Previews,
    /** Hides the server's paths from a tenant. */
    private readonly shown: (json: string) => string,
  ) {
    const { mark, mark_until, position } = session;
    this.#position = mark !== null && (mark_until ?? "") > now() ? mark : position;
    this.#isOver = session.archived_at !== null;
  }

  /** Server-sent events, across turns, until the session is archived or deleted, or one of `ends` aborts. */
  async *frames(ends: readonly AbortSignal[]): AsyncGenerator<string> {
    let hasNews = true;
    let resume = (): void => {};
    const wake = (): void => {
      hasNews = true;
      resume();
    };
    const unsubscribe = this.context.store.signals.subscribe((signal) => this.#concerns(signal) && wake());
    for (const end of ends) end.addEventListener("abort", wake);
    try {
      while (!ends.some(({ aborted }) => aborted) && !this.#isOver) {
        if (!hasNews) {
          await waitAlive((resolve) => {
            resume = resolve;
          });
          continue;
        }
        hasNews = false;
        try {
          yield* this.#news();
        } catch (error) {
          // The database's return is signalled.
          if (codeOf(error) !== STORAGE_UNREACHABLE) throw error;
        }
      }
    } finally {
      unsubscribe();
      for (const end of ends) end.removeEventListener("abort", wake);
    }
  }

  #concerns(signal: Signal): boolean {
    if (signal.kind === "unknown") return true;
    if (signal.kind === "events") return this.#runId === undefined || signal.runId === this.#runId;
    return "threadId" in signal && signal.threadId === this.session.thread_id;
  }

  async *#news(): AsyncGenerator<string> {
    const { db } = this.context.store;
    const threadId = this.session.thread_id;
    const previews = await this.#messagePreviews();
    // How far the log reaches is read first, so that no preview overtakes an event that comes before it.
    const reach = previews && this.#runId ? await findRun(db, this.#runId) : undefined;
    const session = await this.log.catchUp(threadId);
    if (!session) {
      this.#isOver = true;
      yield frameOf({ type: "session.deleted", id: newId("sevt"), processed_at: now() });
      return;
    }
    while (this.#position < session.position) {
      const rows = await eventsAfter(db, threadId, this.#position);
      if (rows.length === 0) break;
      if (rows.some(({ type }) => type === "session.status_idle"))
        await noteSeen(db, (await findSession(db, threadId)) ?? session, rows);
      for (const row of rows) {
        yield ((await previews?.upTo(row.run_id, row.seq)) ?? "") + this.#framesOf(row);
        this.#position = row.position;
      }
    }
    this.#isOver = session.archived_at !== null;
    const current = await runAt(db, threadId, session.next_run);
    if (previews && reach && reach.id === current?.id) yield await previews.upTo(reach.id, reach.next_seq);
    const isAnotherRun = current !== undefined && current.id !== this.#runId;
    this.#runId = current?.id ?? "";
    // Its signals were not being listened for.
    if (isAnotherRun) yield* this.#news();
  }

  #framesOf({ id, type, json }: PlacedRow): string {
    const isPreviewed = type === "agent.thinking" && this.wanted.includes(type);
    return (isPreviewed ? frameOf({ type: "event_start", event: { type, id } }) : "") + frame(type, this.shown(json));
  }

  /** A stream that opens in the middle of a message previews it from its beginning. */
  async #messagePreviews(): Promise<MessagePreviews | undefined> {
    if (this.#previews || !this.wanted.includes("agent.message")) return this.#previews;
    const { db } = this.context.store;
    const last = await latestEventUpTo(db, this.session.thread_id, this.#position);
    this.#previews = new MessagePreviews(db, last?.run_id ?? null, last?.seq ?? -1);
    return this.#previews;
  }
}
