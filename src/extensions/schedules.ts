// Schedules whose work is another extension's. One keeps and fires them, and neither may import the other.
import type { Firing, Trigger } from "../protocol/automations.js";
import type { Page } from "../protocol/paging.js";

export interface ScheduleDraft {
  description: string;
  agent: string;
  /** With no `cron`, it fires only by hand. */
  on: Pick<Trigger, "cron" | "timezone">;
  /** Only shown: the work keeps to it by itself. */
  maxBudgetUsd: number | undefined;
  /** JSON, for `startScheduled`. */
  order: string;
  /** Each firing keeps it as it was then. */
  stamp: string;
  /** It is stored encrypted. Null erases it, and undefined leaves it as it is. */
  secret: string | null | undefined;
}

export interface Schedule extends Omit<ScheduleDraft, "secret"> {
  name: string;
  paused: Firing["problem"];
  /** Also while it is paused. */
  nextTimes: string[];
  /** When its schedule last started work. */
  lastStartedAt: string | null;
  createdAt: string;
  updatedAt: string;
  archivedAt: string | null;
}

/** A firing that has started its work, or has failed to. */
export interface Start {
  id: string;
  schedule: string;
  stamp: string;
  /** Null for one that was fired by hand. */
  dueAt: string | null;
  /** It stays when the thread is deleted. */
  threadId: string | null;
  problem: Firing["problem"];
  createdAt: string;
}

export type CreatedBounds = readonly (readonly [">" | ">=" | "<" | "<=", string])[];

interface Listing {
  limit: number;
  cursor: string | undefined;
  created: CreatedBounds;
}

/** Those of one caller's tenant, with the rights that an automation takes. */
export interface Schedules {
  create(name: string, draft: ScheduleDraft): Promise<Schedule>;
  /** Refuses with `automation_changed` unless it is still as `before`. */
  replace(before: Schedule, draft: ScheduleDraft): Promise<Schedule>;
  get(name: string): Promise<Schedule>;
  list(query: Listing & { agent?: string; isPaused?: boolean; includeArchived: boolean }): Promise<Page<Schedule>>;
  archive(name: string): Promise<Schedule>;
  pause(name: string): Promise<Schedule>;
  resume(name: string): Promise<Schedule>;
  /** Resolves once a server has tried to start it. */
  run(name: string): Promise<Start>;
  start(id: string): Promise<Start>;
  starts(query: Listing & { schedule?: string; hasFailed?: boolean; isByHand?: boolean }): Promise<Page<Start>>;
}

export interface ScheduledWork {
  schedule: string;
  order: string;
  secret: string | undefined;
  /** For its thread, by which a later try finds that. */
  metadata: Record<string, string>;
  /** The thread of an earlier try, which was cut short at any point. */
  threadId: string | undefined;
}

declare module "../runtime/core.js" {
  interface ExtensionApis {
    schedules?: Schedules;
    /** Gives the thread, which has a run. If it throws a `LongreinError` whose details have `pauses`, the schedule does. */
    startScheduled?(work: ScheduledWork): Promise<string>;
  }
}
