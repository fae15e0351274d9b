import { Cron } from "croner";
import type { Trigger } from "../../protocol/automations.js";
import { messageOf } from "../../protocol/errors.js";

export type Schedule = Pick<Trigger, "cron" | "timezone">;

/** Some zones skip no more than this. */
const HALF_HOUR_MS = 1_800_000;
/** A skipped hour takes two, so these cover fifteen years of them. */
const MAX_SKIPPED_TRIES = 30;

/** With no callback, it sets no timer. */
function parse(cron: string, timezone = "UTC"): Cron {
  return new Cron(cron, { timezone, mode: "5-or-6-parts" });
}

export function timezoneFault(timeZone: string): string | undefined {
  try {
    new Intl.DateTimeFormat("en", { timeZone }).format();
    return undefined;
  } catch {
    return `"${timeZone}" is no time zone. Name one such as Europe/Oslo or UTC.`;
  }
}

export function cronFault(cron: string): string | undefined {
  const advice = 'Give minute, hour, day, month and weekday, such as "0 3 * * *", and seconds before them if you wish.';
  // The library would take a date for a schedule of one time.
  if (cron.includes(":") || !/^(@[a-z]+|\S+(\s+\S+){4,5})$/i.test(cron)) return `"${cron}" is no cron line. ${advice}`;
  try {
    return parse(cron).nextRun() ? undefined : `"${cron}" names a day that never comes.`;
  } catch (error) {
    return `"${cron}" is no cron line (${messageOf(error).replace(/^CronPattern: |\.$/g, "")}). ${advice}`;
  }
}

/**
 * For a line and a zone that are each right. The library would look for such a schedule's next time through every skipped
 * second of thousands of years, so its times are first worked out for a clock that skips none.
 */
export function skippedFault(cron: string, timezone: string): string | undefined {
  const [onTheWall, inTheZone] = [parse(cron), parse(cron, timezone)];
  let wall = onTheWall.nextRun();
  for (let tries = 0; wall && tries < MAX_SKIPPED_TRIES; tries++) {
    const moment = new Cron(wall.toISOString().slice(0, 19), { timezone }).getOnce();
    if (moment && inTheZone.match(moment)) return undefined;
    wall = onTheWall.nextRun(new Date((Math.floor(wall.getTime() / HALF_HOUR_MS) + 1) * HALF_HOUR_MS - 1));
  }
  return `"${cron}" names only times that the clocks of ${timezone} skip. Choose another hour.`;
}

/** None if there is no schedule. */
export function nextTimes({ cron, timezone }: Schedule, after = new Date(), count = 5): string[] {
  const times = cron === undefined ? [] : parse(cron, timezone).nextRuns(count, after);
  return times.map((time) => time.toISOString());
}

/** The latest of its times up to and including `limit`. */
export function latestTime({ cron, timezone }: Schedule, limit: Date): string | undefined {
  const nextSecond = new Date(Math.floor(limit.getTime() / 1000) * 1000 + 1000);
  return cron === undefined ? undefined : parse(cron, timezone).previousRuns(1, nextSecond)[0]?.toISOString();
}
