import { isDeepStrictEqual } from "node:util";
import type {
  BetaManagedAgentsDeletedSession,
  BetaManagedAgentsSession,
  BetaManagedAgentsSessionAgent,
} from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import { requireScope } from "../../../runtime/actor.js";
import type { ManagedPage } from "../../../server/managed/pages.js";
import { unfinishedRuns } from "../../../store/runs.js";
import { spentByThread } from "../../../store/spending.js";
import { changedSpec } from "../agent-spec.js";
import { progressOf } from "../events/session-log.js";
import { dollarsOf } from "../events/usage.js";
import { invalid, sessionIdOf } from "../ids.js";
import { showSession } from "../show-session.js";
import { dropMark, listSessions, setupOf } from "../store/sessions.js";
import type { SessionRow } from "../store/tables.js";
import { sessionNews } from "../webhooks.js";
import { patched } from "../wire/common.js";
import type { SessionCreate, SessionQuery, SessionUpdate } from "../wire/sessions.js";
import { Agents } from "./agents.js";
import { type Caller, type FoundSession, unlessGone } from "./caller.js";
import { Sending } from "./send.js";
import { checkServerHosts, startSession, threadTitleOf } from "./start-session.js";

const STOP_MS = 15_000;

function requireResting({ status }: SessionRow, action: string): void {
  if (status !== "running" && status !== "rescheduling") return;
  throw invalid(
    "session_running",
    `The session is running. To ${action} it, send user.interrupt or wait until it is idle.`,
  );
}

/** A session is a thread, with a record of what the API knows beside it. */
export class Sessions {
  constructor(private readonly caller: Caller) {}

  async create(given: SessionCreate, deploymentId?: string): Promise<BetaManagedAgentsSession> {
    const threadId = await startSession(this.caller, given, deploymentId);
    return this.#show((await this.caller.session("read", sessionIdOf(threadId))).session);
  }

  async get(id: string): Promise<BetaManagedAgentsSession> {
    const { session } = await this.caller.session("read", id);
    // The client now knows that its last send has been answered.
    if (session.status === "idle" && session.mark !== null && !progressOf(session).heldUntil)
      await dropMark(this.caller.context.store.db, session);
    return this.#show(session);
  }

  async list(query: SessionQuery): Promise<ManagedPage<BetaManagedAgentsSession> & { prev_page: string | null }> {
    const { actor, context } = this.caller;
    requireScope(actor, "read");
    const { rows, next, previous } = await listSessions(context.store.db, query, actor);
    const data = [];
    for (const row of rows) data.push((await this.#show(row).catch(unlessGone)) ?? []);
    return { data: data.flat(), next_page: next, prev_page: previous };
  }

  async update(id: string, given: SessionUpdate): Promise<BetaManagedAgentsSession> {
    const found = await this.caller.liveSession("run", id);
    const { session, thread } = found;
    const { core, log } = this.caller;
    const before = (await core.threads.get(thread.id)).metadata;
    const metadata = given.metadata ? patched(before, given.metadata) : before;
    await this.#checkBudget(session, given.budget);
    const agent = given.agent && (await this.#retool(found, given.agent));
    const title = threadTitleOf(given.title);
    if (title ?? given.metadata) await core.threads.update(thread.id, { title, metadata: given.metadata ?? undefined });

    const after = await log.add(thread.id, ({ setup, timeline }) => {
      const changes = {
        ...(agent && !isDeepStrictEqual(agent, setup.agent) && { agent }),
        ...(given.title !== undefined && given.title !== setup.title && { title: given.title }),
        ...(given.budget !== undefined && !isDeepStrictEqual(given.budget, setup.budget) && { budget: given.budget }),
      };
      Object.assign(setup, changes);
      const isRelabelled = !isDeepStrictEqual(metadata, before);
      if (!isRelabelled && Object.keys(changes).length === 0) return;
      timeline.add({
        type: "session.updated",
        ...changes,
        ...(isRelabelled && Object.keys(metadata).length > 0 && { metadata }),
      });
    });
    if (after && given.budget !== undefined && progressOf(after).stopReason?.type === "budget_reached")
      await new Sending(this.caller, after).goOn();
    return this.#show((await this.caller.session("read", id)).session);
  }

  /** For good. The thread stays, to be read here and in the console, and takes no more prompts at any door. */
  async archive(id: string): Promise<BetaManagedAgentsSession> {
    const { session, thread } = await this.caller.session("run", id);
    if (session.archived_at !== null) return this.#show(session);
    requireResting(session, "archive");
    await this.#endWaits(thread.id);
    const archived = await this.caller.log.add(thread.id, ({ timeline, progress }, row) => {
      if (row.archived_at !== null) return;
      requireResting({ ...row, status: progress.status }, "archive");
      row.archived_at = progress.at;
      timeline.terminate();
    });
    return this.#show(archived ?? session);
  }

  async delete(id: string): Promise<BetaManagedAgentsDeletedSession> {
    const { session, thread } = await this.caller.session("run", id);
    requireResting(session, "delete");
    await this.#endWaits(thread.id);
    await this.caller.core.threads.delete(thread.id);
    await this.caller.announce(sessionNews("session.deleted", thread.id), thread.tenant);
    return { id, type: "session_deleted" };
  }

  /** An idle session may have a run that waits for an answer, and messages behind it. */
  async #endWaits(threadId: string): Promise<void> {
    const { core, context } = this.caller;
    const signal = AbortSignal.timeout(STOP_MS);
    for (;;) {
      const last = (await unfinishedRuns(context.store.db, threadId)).at(-1);
      if (!last) return;
      await core.runs.cancel(last.id);
      await core.runs.wait(last.id, { signal });
    }
  }

  async #checkBudget(session: SessionRow, budget: SessionUpdate["budget"]): Promise<void> {
    if (!budget) return;
    const { costUsd } = await spentByThread(this.caller.context.store.db, session.thread_id);
    if (dollarsOf(budget.max_list_cost) > costUsd) return;
    throw invalid("budget_not_raised", `The session has spent $${costUsd.toFixed(2)}. Give it a budget above that.`);
  }

  async #retool(
    { session, thread }: FoundSession,
    given: NonNullable<SessionUpdate["agent"]>,
  ): Promise<BetaManagedAgentsSessionAgent> {
    const { core } = this.caller;
    requireResting(session, "change");
    if (progressOf(session).calls.length > 0)
      throw invalid(
        "session_running",
        "A tool call is waiting. To change the tools, answer it or send user.interrupt.",
      );
    const { agent, serverHosts } = setupOf(session);
    const spec = changedSpec(agent, given);
    checkServerHosts(spec, serverHosts);
    const { overrides } = await core.threads.get(thread.id);
    const changed = await new Agents(this.caller).changedFields(spec, given);
    await core.threads.update(thread.id, { overrides: { ...overrides, ...changed } });
    return { ...agent, ...spec };
  }

  async #show(row: SessionRow): Promise<BetaManagedAgentsSession> {
    const { core, context } = this.caller;
    const { metadata } = await core.threads.get(row.thread_id);
    return showSession(row, metadata, await spentByThread(context.store.db, row.thread_id));
  }
}
