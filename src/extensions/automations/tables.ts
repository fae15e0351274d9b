import type { Kysely } from "kysely";
import type { Automation, Firing } from "../../protocol/automations.js";
import type { Context } from "../../runtime/context.js";
import type { Db, Tables } from "../../store/schema.js";

/** All that keeping automations needs. Firing them takes a `Core`. */
export type Keeper = Pick<Context, "settings" | "store">;

export interface AutomationRow {
  id: string;
  name: string;
  source: Automation["source"];
  tenant: string | null;
  agent: string;
  workspace: string;
  /** JSON. For one of the file's it only shows what has changed: each process goes by its own file. */
  fields: string;
  /** JSON: work that another extension starts, in place of a prompt or a flow. */
  delegated: string | null;
  /** JSON: whose rights it has. */
  maker: string | null;
  /** Its secret, under one of the vault's keys. */
  key_id: string | null;
  sealed: string | null;
  /** JSON: why. */
  paused: string | null;
  /** In a row. */
  failures: number;
  /** The schedule's first time that has not been dealt with, and when that was worked out. */
  next_at: string | null;
  planned_at: string;
  created_at: string;
  updated_at: string;
  archived_at: string | null;
}

/**
 * `checking`: a forge's event, of which it is not yet known whether it starts anything. `pending`: it waits for its
 * turn. `running`: its run or flow has been started. `reporting`: all is over but the comment on the forge.
 */
export type Phase = "checking" | "pending" | "starting" | "running" | "reporting" | "done";

export interface FiringRow {
  id: string;
  automation_id: string;
  /** The hash of what set it off. That it is unique is what makes a firing happen once. */
  key: string;
  cause: Firing["cause"];
  /** The issue or pull request, whose firings go one at a time. */
  lane: string | null;
  phase: Phase;
  status: Firing["status"];
  /** Only its holder may write it, and shows that it lives by raising `beat`. */
  holder: string | null;
  beat: number;
  /** Failed tries of this phase. */
  attempts: number;
  thread_id: string | null;
  run_id: string | null;
  flow_run_id: string | null;
  /** Its budget while it is at work, and then what it spent. */
  cost_usd: number;
  /** The day whose budget that is of. */
  day: string | null;
  detail: string;
  fired_at: string;
  created_at: string;
}

type Own = { automations: AutomationRow; firings: FiringRow };
export type AutomationTables = Tables & Own;

export function tables(db: Db): Kysely<AutomationTables> {
  return db.withTables<Own>();
}
