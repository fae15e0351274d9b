import type { Kysely } from "kysely";
import type { Db, Flag, Tables } from "../../../store/schema.js";

export type SessionStatus = "idle" | "running" | "rescheduling" | "terminated";

/** What makes a thread a session. */
export interface SessionRow {
  thread_id: string;
  agent_version: number;
  deployment_id: string | null;
  /** JSON: a `SessionSetup`. */
  setup: string;
  status: SessionStatus;
  /** The first event of the thread's logs that has not been translated: its run's position, and its own number. */
  next_run: number;
  next_seq: number;
  /** JSON: the `Progress` of the translation. */
  progress: string;
  /** A call waits, and the idle event that says so is still held back. */
  owes_idle: Flag;
  /** That of its latest event. */
  position: number;
  /** The position after which a new stream starts, if it opens before `mark_until`. */
  mark: number | null;
  mark_until: string | null;
  created_at: string;
  updated_at: string;
  archived_at: string | null;
}

export interface EventRow {
  thread_id: string;
  id: string;
  /** Null for a message that the runtime has not accepted yet. A queued one gets another when it is taken up. */
  position: number | null;
  type: string;
  placed_at: string;
  /** The place in a run's log up to which it had been read. */
  run_id: string | null;
  seq: number;
  json: string;
}

/** A file, a skill or a skill's version. */
export interface UploadRow {
  id: string;
  kind: string;
  /** Empty for the operator's. */
  tenant: string;
  parent_id: string | null;
  /** JSON. */
  details: string;
  size: number;
  /** It does not exist for anyone until all its bytes are stored. */
  is_whole: Flag;
  created_by: string;
  created_at: string;
  expires_at: string | null;
}

type OwnTables = {
  managed_sessions: SessionRow;
  managed_events: EventRow;
  uploads: UploadRow;
  /** `data` is base64. */
  upload_parts: { upload_id: string; position: number; data: string };
};
export type ManagedTables = Tables & OwnTables;

export function tables(db: Db): Kysely<ManagedTables> {
  return db.withTables<OwnTables>();
}
