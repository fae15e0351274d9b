import type { AuditEntry } from "../../src/protocol/audit.js";
import { insertRun } from "../../src/store/runs.js";
import { type Db, now } from "../../src/store/schema.js";
import { insertThread, type NewThread } from "../../src/store/threads.js";

/** Text that a database is likely to mangle. */
export const AWKWARD = "nul \0, lone \ud800, quote ' \" \\ $1 ? %, émoji 🐎";

export function addThread(db: Db, thread: Partial<NewThread> = {}) {
  const blank = { title: null, user_id: null, tenant: null, preamble: null };
  return insertThread(db, { workspace: "/srv/app", agent: "default", ...blank, ...thread });
}

export function addRun(db: Db, threadId: string, position = 1, owner: string | null = null) {
  const run = { thread_id: threadId, position, started_by: "admin", owner };
  return insertRun(db, { ...run, request: { prompt: AWKWARD }, images: undefined });
}

export function auditEntry(changes: Partial<AuditEntry> = {}) {
  const about = { runId: "run", threadId: "thread", agent: "default", workingDirectory: "/srv/app" };
  const call = { toolId: "call", toolName: "Bash", input: { command: AWKWARD }, outcome: "allowed" };
  return JSON.stringify({ at: now(), ...about, startedBy: "admin", ...call, ...changes });
}
