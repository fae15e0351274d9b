import type { Kysely } from "kysely";
import type { ApprovalStatus } from "../protocol/approvals.js";
import type { EventType } from "../protocol/events.js";
import type { RunStatus } from "../protocol/runs.js";

// Columns are text, integer or double, which mean the same on SQLite and Postgres. Times are ISO 8601 in UTC. Free
// text is stored inside JSON, because neither database keeps a NUL character.

export type Dialect = "sqlite" | "postgres";

/** SQLite has no boolean. */
export type Flag = 0 | 1;

export interface ThreadsTable {
  id: string;
  workspace: string;
  /** Its copy's counterpart of the workspace, or its own folder. Null if it works in the workspace itself. */
  cwd: string | null;
  branch: string | null;
  base: string | null;
  agent: string;
  /** JSON: the versions that it began with, and its own choices. Null if the settings say it all. */
  setup: string | null;
  title: string | null;
  /** The title and folder in lower case, since SQLite folds only ASCII. */
  search_text: string;
  user_id: string | null;
  /** Null for the operator's own. */
  tenant: string | null;
  /** As `metadataColumn` writes it. */
  metadata: string | null;
  /** The name of whoever made it. Null for one from the first release. */
  owner: string | null;
  forked_from: string | null;
  /** JSON: text added to the system prompt for the whole life of the thread. */
  preamble: string | null;
  session_id: string | null;
  /** The one engine that may add to the transcript. */
  engine_id: string | null;
  run_count: number;
  /** No run may start before this time: a rewind is under way. */
  locked_until: string | null;
  /** Names a lock file in the home, which shows at once that its holder has died. */
  locked_by: string | null;
  context: string | null;
  created_at: string;
  updated_at: string;
}

export interface RunsTable {
  id: string;
  thread_id: string;
  position: number;
  status: RunStatus;
  started_by: string;
  /** The process that answers for the run. */
  owner: string | null;
  /** Grows with each claim. A write under an older epoch is refused. */
  epoch: number;
  /** Claimed, and not yet released. Still set when the run is claimed again, it means a crash. */
  active: Flag;
  /** Something has happened that a parked run must look at. */
  wake: Flag;
  cancel_requested: Flag;
  /** A tenant's run that has no place among those which the tenant may have going at once. */
  held_back: Flag;
  /** Crashes since the run last made progress. */
  crashes: number;
  /** JSON: why the run last let go of its engine. */
  pause_reason: string | null;
  /** A run that let go of its engine to wait for the model needs no process before this time. */
  resume_at: string | null;
  steer_count: number;
  steerable: Flag;
  next_seq: number;
  checkpoint_before: string | null;
  checkpoint_after: string | null;
  /** JSON: which files its running calls could be changing. Null if it was never watched, as in the first release. */
  reach: string | null;
  rewound: Flag;
  created_at: string;
  ended_at: string | null;
}

export interface ApprovalsTable {
  id: string;
  run_id: string;
  thread_id: string;
  status: ApprovalStatus;
  request: string;
  answer: string | null;
  resolved_by: string | null;
  /** Set once a person has asked to remember it: the hash of what it covers. */
  remembered: string | null;
  /** Set if it waits for a client tool's result, and not for a person: the call's id. */
  result_of: string | null;
  created_at: string;
  expires_at: string;
}

export interface SpendingTable {
  run_id: string;
  day: string;
  thread_id: string;
  agent: string;
  workspace: string;
  user_id: string | null;
  tenant: string | null;
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  cost_usd: number;
  unpriced_tokens: number;
}

export interface AuditTable {
  seq: number;
  hash: string;
  entry: string;
  thread_id: string;
  run_id: string;
  agent: string;
  workspace: string;
  tenant: string | null;
  tool_name: string;
  tier: string | null;
  outcome: string;
  approver: string | null;
}

export interface FileStepsTable {
  id: string;
  /** Null once the thread is deleted. The row stays while it explains a step of another thread. */
  thread_id: string | null;
  run_id: string | null;
  position: number;
  folder: string;
  began_at: string;
  ended_at: string;
  record: string;
}

export interface TenantsTable {
  /** The name in lower case, since some file systems would give two spellings one folder. */
  key: string;
  name: string;
  /** JSON: those that differ from the settings'. */
  limits: string;
  /** Set for good as its deletion begins. The row stays, since the audit trail and the usage figures keep its name. */
  deleting: Flag;
  deleted_at: string | null;
  created_at: string;
}

/** A signed-in person's thread or flow run. The row outlives that, as its audit records and usage do. */
export interface OwnershipsTable {
  id: string;
  /** The row that it is shared with: its own, or for a flow run and its threads the first of theirs. */
  whole: string;
  person_id: string;
  shared: Flag;
}

export interface Tables {
  ownerships: OwnershipsTable;
  tenants: TenantsTable;
  threads: ThreadsTable;
  runs: RunsTable;
  run_contents: {
    run_id: string;
    request: string;
    result: string | null;
    images: string | null /** The copy of the request's that filters read. */;
    metadata: string | null;
  };
  events: { run_id: string; seq: number; type: EventType; json: string };
  steers: { id: string; run_id: string; position: number; message: string };
  idempotency_keys: { key: string; request_hash: string; run_id: string };
  approvals: ApprovalsTable;
  spending: SpendingTable;
  audit: AuditTable;
  audit_head: { id: number; records: number; hash: string };
  transcripts: {
    project: string;
    session_id: string;
    subpath: string;
    position: number;
    uuid: string | null;
    entry: string;
    written_at: string;
  };
  file_steps: FileStepsTable;
  unredacted_calls: { run_id: string; tool_id: string; input: string };
  rewinds: { run_id: string; thread_id: string; record: string };
  webhook_deliveries: {
    id: string;
    url: string;
    body: string;
    attempts: number;
    due_at: string;
    tenant: string | null;
    user_id: string | null;
  };
}

/** The database, or a transaction in it. */
export type Db = Kysely<Tables>;

export function now(): string {
  return new Date().toISOString();
}

/** Reads back JSON that Longrein itself wrote from a `T`. */
export function fromJson<T>(json: string): T {
  return JSON.parse(json);
}
