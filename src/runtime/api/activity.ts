import type { Activity } from "../../protocol/overview.js";
import type { Signal } from "../../store/signals.js";
import { seesEveryThread } from "../../store/visibility.js";
import { findWait } from "../../store/waits.js";
import { waitAlive } from "../../util/keep-alive.js";
import { type Actor, requireScope } from "../actor.js";
import type { Context } from "../context.js";
import { approvalFor, mayAnswer } from "../people/answering.js";
import { readableThread, withinLimits } from "../people/sight.js";
import { redacted } from "../redact.js";
import { shownTo } from "../tenants/shown-paths.js";
import { endSignals } from "./access.js";

/** A reader that falls further behind than this is told to read the lists again. */
const MAX_UNREAD = 1000;
/** Another process's every commit says "anything may have changed", so that is passed on sparingly. */
const RESYNC_GAP_MS = 1000;

type Change = Exclude<Signal, { kind: "events" | "control" }>;

async function toActivity(context: Context, actor: Actor, change: Change): Promise<Activity | undefined> {
  if (change.kind === "unknown") return { type: "resync" };
  const { threadId } = change;
  if (change.kind === "approval") return approvalActivity(context, actor, change);
  if (!seesEveryThread(actor) && !(await readableThread(context, actor, threadId))) return undefined;
  if (change.kind === "thread") return { type: "thread.changed", threadId };
  return { type: "run.status", threadId, runId: change.runId, status: change.status };
}

async function approvalActivity(
  context: Context,
  actor: Actor,
  { approvalId, threadId, settled }: Extract<Change, { kind: "approval" }>,
): Promise<Activity | undefined> {
  const thread = await withinLimits(context, actor, threadId);
  const wait = thread && (await findWait(context.store.db, approvalId));
  if (!thread || !wait) return undefined;
  // Whoever was asked also hears that it is settled, by when its thread may be hidden from them again.
  const isTold =
    !actor.person || mayAnswer(actor, wait.shown, thread) || (await readableThread(context, actor, threadId));
  if (!isTold) return undefined;
  const approval = redacted(context, approvalFor(actor, { wait, thread }));
  return { type: settled ? "approval.resolved" : "approval.requested", threadId, approval };
}

export async function* watchActivity(
  context: Context,
  actor: Actor,
  signal: AbortSignal | undefined,
): AsyncGenerator<Activity> {
  requireScope(actor, "read");
  const ends = endSignals(context, actor, signal);
  let unread: Change[] = [{ kind: "unknown" }];
  let resync: NodeJS.Timeout | undefined;
  let resume = (): void => {};
  const wake = (): void => resume();
  const add = (change: Change): void => {
    if (unread.push(change) > MAX_UNREAD) unread = [{ kind: "unknown" }];
    wake();
  };
  const unsubscribe = context.store.signals.subscribe((heard) => {
    if (heard.kind === "events" || heard.kind === "control") return;
    if (heard.kind !== "unknown") return add(heard);
    if (heard.periodic) return;
    resync ??= setTimeout(() => {
      resync = undefined;
      add(heard);
    }, RESYNC_GAP_MS);
  });
  for (const end of ends) end.addEventListener("abort", wake);
  try {
    while (!ends.some(({ aborted }) => aborted)) {
      const change = unread.shift();
      const activity = change && (await toActivity(context, actor, change));
      if (activity) yield shownTo(context.settings, actor.tenant, activity);
      if (change) continue;
      await waitAlive((resolve) => {
        resume = resolve;
      });
    }
  } finally {
    unsubscribe();
    clearTimeout(resync);
    for (const end of ends) end.removeEventListener("abort", wake);
  }
}
