import { findOwnership } from "../../store/ownerships.js";
import { findThread, type ThreadRow } from "../../store/threads.js";
import { pendingInHidden } from "../../store/waits.js";
import { Routine } from "../../util/routine.js";
import type { Actor } from "../actor.js";
import type { Context } from "../context.js";
import { mayAnswer } from "./answering.js";

type Reader = Pick<Context, "store">;

/** The thread if it is within the actor's limits, whoever owns it. */
export function withinLimits({ store }: Reader, actor: Actor, threadId: string): Promise<ThreadRow | undefined> {
  return findThread(store.db, threadId, { ...actor, person: undefined });
}

/** The ids of the approvals that wait for this person in threads that are otherwise hidden from them. */
export async function awaitingInHidden({ store }: Reader, actor: Actor, threadId?: string): Promise<string[]> {
  const pending = actor.person ? await pendingInHidden(store.db, actor.person, threadId) : [];
  return pending.filter(({ wait, thread }) => mayAnswer(actor, wait.shown, thread)).map(({ wait }) => wait.id);
}

/** Another person's hidden thread, for as long as it waits for an answer that this one may give. It is only to be read. */
export async function lentThread(context: Reader, actor: Actor, threadId: string): Promise<ThreadRow | undefined> {
  const thread = actor.person && (await withinLimits(context, actor, threadId));
  return thread && (await awaitingInHidden(context, actor, threadId)).length > 0 ? thread : undefined;
}

export async function readableThread(context: Reader, actor: Actor, threadId: string): Promise<ThreadRow | undefined> {
  return (await findThread(context.store.db, threadId, actor)) ?? lentThread(context, actor, threadId);
}

/** Only another person's thread can go out of an actor's sight while it exists. */
export async function mayLoseSight({ store }: Reader, { person }: Actor, threadId: string): Promise<boolean> {
  const ownership = person && (await findOwnership(store.db, threadId));
  return ownership !== undefined && ownership.person_id !== person?.id;
}

/** Calls `onLost` when the actor can no longer read the thread, or that cannot be told. Returns what stops it. */
export function watchSight(context: Reader, actor: Actor, threadId: string, onLost: () => void): () => void {
  const check = new Routine(async () => void ((await readableThread(context, actor, threadId)) ?? onLost()), onLost);
  const unsubscribe = context.store.signals.subscribe((signal) => {
    if (signal.kind === "unknown" || (signal.kind === "approval" && signal.threadId === threadId)) check.trigger();
  });
  check.trigger();
  return () => {
    unsubscribe();
    void check.stop();
  };
}

/** Passes on what `open` gives only while the actor can read the thread. Its stream must end when one of `lost` aborts. */
export async function whileInSight<T>(
  context: Reader,
  actor: Actor,
  threadId: string,
  open: (lost: readonly AbortSignal[]) => AsyncIterable<T>,
): Promise<AsyncIterable<T>> {
  if (!(await mayLoseSight(context, actor, threadId))) return open([]);
  return untilLost(context, actor, threadId, (lost) => open([lost]));
}

/** A signal may come late, so each item asks anew. */
async function* untilLost<T>(
  context: Reader,
  actor: Actor,
  threadId: string,
  open: (lost: AbortSignal) => AsyncIterable<T>,
): AsyncGenerator<T> {
  const lost = new AbortController();
  const stop = watchSight(context, actor, threadId, () => lost.abort());
  try {
    for await (const item of open(lost.signal)) {
      if (!(await readableThread(context, actor, threadId))) return;
      yield item;
    }
  } finally {
    stop();
  }
}
