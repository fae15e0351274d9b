import type { BetaManagedAgentsSendSessionEvents } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { Page } from "../../../protocol/paging.js";
import { requireScope } from "../../../runtime/actor.js";
import { endSignals } from "../../../runtime/api/access.js";
import { whileInSight } from "../../../runtime/people/sight.js";
import { pathsShownTo } from "../../../runtime/tenants/shown-paths.js";
import { fromJson } from "../../../store/schema.js";
import { noteSeen, SessionStream } from "../events/stream.js";
import type { SessionEvent } from "../events/timeline.js";
import { listEvents } from "../store/events.js";
import type { EventQuery, InputEvent, Previews } from "../wire/events.js";
import type { Caller } from "./caller.js";
import { Sending, scopeFor } from "./send.js";

export class Events {
  constructor(private readonly caller: Caller) {}

  /** `isRepeat`: the client says that it has sent this request before, and got no answer. */
  async send(
    sessionId: string,
    events: readonly InputEvent[],
    isRepeat: boolean,
  ): Promise<BetaManagedAgentsSendSessionEvents> {
    for (const event of events) requireScope(this.caller.actor, scopeFor(event));
    // Whether they may give a confirmation is for its approval to say.
    const scope = events.some((event) => scopeFor(event) === "run") ? "run" : "read";
    const { session } = await this.caller.liveSession(scope, sessionId);
    const sending = new Sending(this.caller, session);
    const earlier = isRepeat ? await sending.earlierAnswer(events) : undefined;
    return { data: earlier ?? (await (await sending.check(events))()) };
  }

  async list(sessionId: string, query: EventQuery): Promise<Page<SessionEvent>> {
    const { db } = this.caller.context.store;
    const { session, thread } = await this.caller.session("read", sessionId);
    const { items, nextCursor } = await listEvents(db, thread.id, query);
    await noteSeen(db, session, items);
    return { items: items.map(({ json }) => fromJson<SessionEvent>(json)), nextCursor };
  }

  /** It rejects for an unknown session before any streaming begins. */
  async stream(sessionId: string, previews: Previews, signal: AbortSignal): Promise<AsyncIterable<string>> {
    const { context, log, actor } = this.caller;
    const { session } = await this.caller.session("read", sessionId);
    const stream = new SessionStream(context, log, session, previews, pathsShownTo(context.settings, actor.tenant));
    return whileInSight(context, actor, session.thread_id, (lost) =>
      stream.frames([...endSignals(context, actor, signal), ...lost]),
    );
  }
}
