import { LongreinError } from "../../protocol/errors.js";
import { type Scope, scopeSchema } from "../../protocol/scopes.js";
import { findRun, type RunRow } from "../../store/runs.js";
import { findThread, type ThreadRow } from "../../store/threads.js";
import { type Actor, hasScopeAt, requireScope, requireScopeAt } from "../actor.js";
import type { Context } from "../context.js";
import { lentThread } from "../people/sight.js";

export function notFound(what: "thread" | "run" | "approval", id: string): LongreinError {
  return new LongreinError("not_found", `${what}_not_found`, `There is no ${what} ${String(id).slice(0, 100)}.`);
}

/** A thread that an actor may not see does not exist for that actor. */
export function visibleThread({ store }: Context, actor: Actor, threadId: string): Promise<ThreadRow | undefined> {
  return findThread(store.db, threadId, actor);
}

/** Undefined if it does not exist for the actor. Throws if it does, and they may not use `scope` there. */
export async function allowedThread(
  context: Context,
  actor: Actor,
  scope: Scope,
  id: string,
): Promise<ThreadRow | undefined> {
  const visible = await visibleThread(context, actor, id);
  if (visible && actor.grants) requireScopeAt(actor, scope, visible);
  if (visible) return visible;
  const lent = await lentThread(context, actor, id);
  if (!lent || scope === "read") return lent;
  const message = `This thread is not shared. You can read it while it waits for your answer, and only ${lent.owner} can do more.`;
  throw new LongreinError("forbidden", "thread_not_shared", message);
}

export async function threadFor(context: Context, actor: Actor, scope: Scope, threadId: string): Promise<ThreadRow> {
  requireScope(actor, scope);
  const thread = await allowedThread(context, actor, scope, threadId);
  if (!thread) throw notFound("thread", threadId);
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
  const thread = run && (await allowedThread(context, actor, scope, run.thread_id));
  if (!run || !thread) throw notFound("run", runId);
  return { run, thread };
}

/** What a signed-in person may do in a thread that they can read. */
export async function scopesIn(context: Context, actor: Actor, thread: ThreadRow): Promise<Scope[]> {
  if (!(await visibleThread(context, actor, thread.id))) return ["read"];
  return scopeSchema.options.filter((scope) => hasScopeAt(actor, scope, thread));
}

/** What ends an actor's stream: the caller, a revoked token, or the runtime closing. */
export function endSignals(context: Context, actor: Actor, signal: AbortSignal | undefined): AbortSignal[] {
  return [signal, actor.revoked, context.closed].filter((each) => each !== undefined);
}
