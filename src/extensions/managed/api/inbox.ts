import { redacted, withoutSecrets } from "../../../runtime/redact.js";
import { vaultSecretsOf } from "../../../runtime/vaults/credentials.js";
import { fromJson } from "../../../store/schema.js";
import { findThread } from "../../../store/threads.js";
import type { Addition } from "../events/session-log.js";
import type { SessionEvent } from "../events/timeline.js";
import { missing, sessionIdOf } from "../ids.js";
import { findEvent } from "../store/events.js";
import type { InputEvent } from "../wire/events.js";
import type { Caller } from "./caller.js";

/** For a run to stop, and for one that was parked to hand a confirmed call over. */
export const PATIENCE_MS = 30_000;

export type Input<Type> = Extract<InputEvent, { type: Type }>;
/** Carries out one event that has been checked, and gives its id. */
export type Step = () => Promise<string>;

/** Where a client's events join those of one session. */
export class Inbox {
  constructor(
    private readonly caller: Caller,
    readonly threadId: string,
  ) {}

  /** As the run's own log has it. */
  async clean<T>(sent: T): Promise<T> {
    const { context } = this.caller;
    const thread = await findThread(context.store.db, this.threadId);
    return redacted(context, withoutSecrets(thread ? await vaultSecretsOf(context, thread) : [], sent));
  }

  async add(addition: Addition): Promise<void> {
    if (!(await this.caller.log.add(this.threadId, addition))) throw missing("session", sessionIdOf(this.threadId));
  }

  async event<Event = SessionEvent>(id: string): Promise<Event | undefined> {
    const row = await findEvent(this.caller.context.store.db, this.threadId, id);
    return row && fromJson<Event>(row.json);
  }
}
