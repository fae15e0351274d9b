import { sql } from "kysely";
import type { Db } from "../../store/schema.js";
import { latestTime } from "./cron.js";
import type { NewFiring } from "./firings.js";
import { enqueue } from "./queue.js";
import { type AutomationRecord, known, planned, updateAutomation, withAutomation } from "./records.js";
import type { Keeper } from "./tables.js";

/** A time that is dealt with later than this was missed. */
const LATE_MS = 60_000;
/** More than servers' clocks differ by. */
const SET_BACK_MS = 300_000;

function firingAt(time: string): NewFiring {
  return { cause: "schedule", key: ["schedule", time], fired_at: time, detail: {} };
}

function missed(time: string, message: string): NewFiring {
  return { ...firingAt(time), phase: "done", status: "missed", detail: { problem: { code: "missed", message } } };
}

/** Of several times that have come, only the latest can fire, and one entry stands for the others. */
function firingsDue({ fields, next_at: first }: AutomationRecord, at: Date): NewFiring[] {
  if (first === null || first > at.toISOString() || !fields.on.cron) return [];
  const latest = [first, latestTime(fields.on, at) ?? first].sort().at(-1) ?? first;
  if (fields.catchUp === false && at.getTime() - Date.parse(latest) > LATE_MS)
    return [missed(first, `No server ran at its times from then until ${at.toISOString()}, and catchUp is false.`)];
  if (latest === first) return [firingAt(first)];
  return [
    missed(first, `No server ran in time. The firing of ${latest} stands for all since this one.`),
    firingAt(latest),
  ];
}

/**
 * The firing and the next time are stored together. If the clock was set back, the next time is worked out anew, lest a
 * clock that was once far ahead silence the schedule; a time that comes twice has its key already.
 */
async function fire(trx: Db, automation: AutomationRecord, at: Date): Promise<void> {
  const due = firingsDue(automation, at);
  const wasSetBack = Date.parse(automation.planned_at) - at.getTime() > SET_BACK_MS;
  if (automation.next_at === null || (automation.next_at > at.toISOString() && !wasSetBack)) return;
  for (const firing of due) await enqueue(trx, automation, firing);
  await updateAutomation(trx, automation.id, planned(automation.fields, at));
}

/** Deals with the times that have come. Any number of servers may do so at once. */
export async function fireSchedules(keeper: Keeper, at = new Date()): Promise<void> {
  const ahead = new Date(at.getTime() + SET_BACK_MS).toISOString();
  const due = await known(keeper.store.db, keeper.settings)
    .clearSelect()
    .select("id")
    .where(sql<boolean>`next_at is not null and (next_at <= ${at.toISOString()} or planned_at > ${ahead})`)
    .execute();
  for (const { id } of due) await withAutomation(keeper, id, (trx, automation) => fire(trx, automation, at));
}
