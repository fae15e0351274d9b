import { codeOf } from "../../../protocol/errors.js";
import type { Scope } from "../../../protocol/overview.js";
import { type Actor, requireScope } from "../../../runtime/actor.js";
import { allowedThread } from "../../../runtime/api/access.js";
import type { Context } from "../../../runtime/context.js";
import type { CoreApi } from "../../../runtime/core.js";
import type { ThreadRow } from "../../../store/threads.js";
import type { SessionLog } from "../events/session-log.js";
import { invalid, missing, sessionIdOf, threadIdOf } from "../ids.js";
import type { SessionRow } from "../store/tables.js";
import { announce, type News } from "../webhooks.js";

export interface FoundSession {
  session: SessionRow;
  thread: ThreadRow;
}

/** One caller of the API, and the runtime as they see it. */
export class Caller {
  constructor(
    readonly context: Context,
    readonly log: SessionLog,
    readonly actor: Actor,
    readonly core: CoreApi,
  ) {}

  /** Up to date with its thread's logs. */
  async session(scope: Scope, id: string): Promise<FoundSession> {
    requireScope(this.actor, scope);
    const thread = await allowedThread(this.context, this.actor, scope, threadIdOf(id));
    const session = thread && (await this.log.catchUp(thread.id));
    if (!thread || !session) throw missing("session", id);
    return { session, thread };
  }

  /** One that can still be changed. */
  async liveSession(scope: Scope, id: string): Promise<FoundSession> {
    const found = await this.session(scope, id);
    requireLive(found.session);
    return found;
  }

  announce(news: News, tenant: string | null | undefined = this.actor.tenant): Promise<void> {
    return announce(this.context, this.context.store.db, tenant, news);
  }
}

/** For `catch`: a thread that is not there, or not for this caller, gives nothing. */
export function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== "thread_not_found") throw error;
}

export function requireLive({ thread_id, archived_at }: SessionRow): void {
  if (archived_at === null) return;
  throw invalid("session_archived", `The session ${sessionIdOf(thread_id)} is archived. Start another.`);
}
