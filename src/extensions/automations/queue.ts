// Which firings are let in, and whose turn it is. All of it is decided while the automation's row is locked.
import { LongreinError } from "../../protocol/errors.js";
import { type Db, fromJson } from "../../store/schema.js";
import { budgetsOf, overlapOf } from "./definition.js";
import {
  type Detail,
  firingsOf,
  firingWithKey,
  insertFiring,
  keyFor,
  type NewFiring,
  spending,
  summaryOf,
  today,
  unfinished,
} from "./firings.js";
import type { AutomationRecord, Problem } from "./records.js";
import { notStarted } from "./reports.js";
import { type FiringRow, tables } from "./tables.js";

const MAX_WAITING = 1000;
const MAX_AT_WORK = 10;

type Unfinished = Omit<FiringRow, "detail">;

function isAtWork({ phase }: Unfinished): boolean {
  return phase === "starting" || phase === "running";
}

/** A person who asked on a forge is told, and whoever else sees it in the list. */
export function skipped(detail: Detail, problem: Problem): Required<Pick<NewFiring, "status" | "phase" | "detail">> {
  return detail.origin
    ? { status: "skipped", phase: "reporting", detail: { ...detail, problem, report: notStarted(problem) } }
    : { status: "skipped", phase: "done", detail: summaryOf({ ...detail, problem }) };
}

function hindranceTo({ cause, phase }: NewFiring, automation: AutomationRecord, others: Unfinished[]): Problem | null {
  if (cause === "manual" || phase !== undefined) return null;
  if (automation.paused) return { code: "automation_paused", message: "The automation is paused." };
  if (overlapOf(automation.fields) === "skip" && others.some((other) => isAtWork(other) || other.phase === "pending"))
    return { code: "overlap", message: "The firing before it had not ended." };
  // A schedule that is slower than its times would otherwise fall ever further behind.
  if (
    cause === "schedule" &&
    (others.length >= MAX_WAITING || others.some((other) => other.phase === "pending" && other.cause === cause))
  )
    return { code: "overlap", message: "Another firing was already waiting for its turn." };
  return null;
}

export async function enqueue(
  trx: Db,
  automation: AutomationRecord,
  firing: NewFiring,
): Promise<{ id: string | undefined; isNew: boolean }> {
  const earlier = await firingWithKey(trx, keyFor(automation.id, firing));
  if (earlier) return { id: earlier, isNew: false };
  const others = await unfinished(trx, automation.id);
  const isFromOutside = firing.cause === "manual" || firing.cause === "webhook" || firing.phase === "checking";
  if (isFromOutside && others.length >= MAX_WAITING) {
    const message = `${MAX_WAITING} firings of "${automation.name}" are unfinished. Send this again later.`;
    throw new LongreinError("rate_limited", "queue_full", message, { details: { retryAfterSeconds: 60 } });
  }
  const problem = hindranceTo(firing, automation, others);
  const id = await insertFiring(trx, automation.id, { ...firing, ...(problem && skipped(firing.detail, problem)) });
  return { id, isNew: id !== undefined };
}

/** Gives a waiting firing this much to spend. Zero, with delegated work, leaves the limit to that work. */
async function letStart(
  trx: Db,
  { id, fields, delegated }: AutomationRecord,
  firingId: string,
  budget: number,
): Promise<void> {
  const row = await firingsOf(trx, id).select("detail").where("id", "=", firingId).executeTakeFirstOrThrow();
  const detail = fromJson<Detail>(row.detail);
  const message = `The automation has spent its $${budgetsOf(fields).dailyUsd} for today (UTC). Raise dailyBudgetUsd, or wait.`;
  const next =
    budget > 0 || delegated
      ? ({
          phase: "starting",
          cost_usd: budget,
          day: today(),
          detail: { ...detail, fields, stamp: delegated?.stamp },
        } as const)
      : skipped(detail, { code: "budget_exceeded", message });
  const update = tables(trx).updateTable("firings").where("id", "=", firingId);
  await update.set({ ...next, detail: JSON.stringify(next.detail) }).execute();
}

/** Starts those that wait, the oldest first, as far as there is room and money. */
export async function giveTurns(trx: Db, automation: AutomationRecord): Promise<void> {
  const { id, fields, delegated, paused } = automation;
  const all = await unfinished(trx, id);
  const waiting = all.filter(({ phase, cause }) => phase === "pending" && (!paused || cause === "manual"));
  if (delegated) {
    for (const firing of waiting) await letStart(trx, automation, firing.id, 0);
    return;
  }
  const { firingUsd, dailyUsd } = budgetsOf(fields);
  const busyLanes = new Set(all.filter((each) => isAtWork(each) || each.phase === "reporting").map(({ lane }) => lane));
  let room = (overlapOf(fields) === "allow" ? MAX_AT_WORK : 1) - all.filter(isAtWork).length;
  for (const firing of waiting) {
    if (room <= 0) return;
    if (firing.lane !== null && busyLanes.has(firing.lane)) continue;
    const { spent, reserved } = await spending(trx, id);
    const budget = Math.min(firingUsd, dailyUsd - spent - reserved);
    // Those at work will most likely leave some of theirs.
    if (reserved > 0 && budget < firingUsd) return;
    await letStart(trx, automation, firing.id, budget);
    busyLanes.add(firing.lane);
    if (budget > 0) room--;
  }
}
