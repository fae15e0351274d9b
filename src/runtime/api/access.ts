import { LongreinError } from "../../protocol/errors.js";
import type { Scope } from "../../protocol/overview.js";
import { findRun, type RunRow } from "../../store/runs.js";
import { findThread, type ThreadRow } from "../../store/threads.js";
import { type Actor, requireScope, requireScopeAt } from "../actor.js";
import type { Context } from "../context.js";

export function notFound(what: "thread" | "run" | "approval", id: string): LongreinError {
  return new LongreinError("not_found", `${what}_not_found`, `There is no ${what} ${String(id).slice(0, 100)}.`);
}

/** A thread that an actor may not see does not exist for that actor. */
export function visibleThread({ store }: Context, actor: Actor, threadId: string): Promise<ThreadRow | undefined> {
  return findThread(store.db, threadId, actor);
}

export async function threadFor(context: Context, actor: Actor, scope: Scope, threadId: string): Promise<ThreadRow> {
  requireScope(actor, scope);
  const thread = await visibleThread(context, actor, threadId);
  if (!thread) throw notFound("thread", threadId);
  if (actor.grants) requireScopeAt(actor, scope, thread);
  return thread;
}

export async function runFor(
  context: Context,
  actor: Actor,
  scope: Scope,
  runId: string,
): Promise<{ run: RunRow; thread: ThreadRow }> {
  requireScope(actor, scope);
  const run = await findRun(context.store.db, runId);
  const thread = run && (await visibleThread(context, actor, run.thread_id));
  if (!run || !thread) throw notFound("run", runId);
  if (actor.grants) requireScopeAt(actor, scope, thread);
  return { run, thread };
}

/** What ends an actor's stream: the caller, a revoked token, or the runtime closing. */
export function endSignals(context: Context, actor: Actor, signal: AbortSignal | undefined): AbortSignal[] {
  return [signal, actor.revoked, context.closed].filter((each) => each !== undefined);
}
