import { createHash } from "node:crypto";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import { sql } from "kysely";
import type { AuditCheck, AuditEntry, AuditRecord } from "../protocol/audit.js";
import type { Page } from "../protocol/paging.js";
import { toolsMeantBy } from "../protocol/tool-labels.js";
import { numberCursor, toPage } from "./paging.js";
import { type AuditTable, type Db, fromJson } from "./schema.js";
import { type Visibility, visibleIn } from "./visibility.js";

const RECORDS_PER_READ = 500;
const RECORDS_PER_INSERT = 100;

function chain(previousHash: string, seq: number, entry: string): string {
  return createHash("sha256").update(`${previousHash}\n${seq}\n${entry}`).digest("hex");
}

/** The copies that filters read. */
function columnsOf(entry: AuditEntry): Omit<AuditTable, "seq" | "hash" | "entry"> {
  return {
    thread_id: entry.threadId,
    run_id: entry.runId,
    agent: entry.agent,
    workspace: entry.workingDirectory,
    tenant: entry.tenant ?? null,
    // The model chooses the name, so it may be anything.
    tool_name: entry.toolName.replace(/[^ -~]/g, "?"),
    tier: entry.tier ?? null,
    outcome: entry.outcome,
    approver: entry.approver ?? null,
  };
}

/** Adds entries, given as JSON, to the chain. The head's row is the lock that orders writers. */
export async function appendAudit(trx: Db, entries: readonly string[]): Promise<void> {
  const head = await trx.updateTable("audit_head").set({ id: sql`id` }).returningAll().executeTakeFirstOrThrow();
  let { records, hash } = head;
  const rows = entries.map((entry) => {
    hash = chain(hash, ++records, entry);
    return { seq: records, hash, entry, ...columnsOf(fromJson(entry)) };
  });
  for (let start = 0; start < rows.length; start += RECORDS_PER_INSERT)
    await trx
      .insertInto("audit")
      .values(rows.slice(start, start + RECORDS_PER_INSERT))
      .execute();
  await trx.updateTable("audit_head").set({ records, hash }).execute();
}

export interface AuditFilter
  extends Partial<Pick<AuditEntry, "tenant" | "threadId" | "runId" | "toolName" | "tier" | "outcome" | "approver">> {
  limit: number;
  cursor?: string;
  order: "newest" | "oldest";
}

export async function listAudit(db: Db, filter: AuditFilter, visibility: Visibility): Promise<Page<AuditRecord>> {
  const newest = filter.order === "newest";
  let query = db.selectFrom("audit").select(["seq", "hash", "entry"]).where(visibleIn("audit", visibility));
  if (filter.cursor) query = query.where("seq", newest ? "<" : ">", numberCursor(filter.cursor));
  if (filter.tenant) query = query.where("tenant", "=", filter.tenant);
  if (filter.threadId) query = query.where("thread_id", "=", filter.threadId);
  if (filter.runId) query = query.where("run_id", "=", filter.runId);
  if (filter.toolName) query = query.where(sql`lower(tool_name)`, "in", toolsMeantBy(filter.toolName));
  if (filter.approver) query = query.where("approver", "=", filter.approver);
  if (filter.tier) query = query.where("tier", "=", filter.tier);
  if (filter.outcome) query = query.where("outcome", "=", filter.outcome);
  const rows = await query
    .orderBy("seq", newest ? "desc" : "asc")
    .limit(filter.limit + 1)
    .execute();
  return toPage(
    rows,
    filter.limit,
    ({ seq, hash, entry }) => ({ seq, ...fromJson<AuditEntry>(entry), hash }),
    (row) => String(row.seq),
  );
}

/** The record of a call's start. */
export async function findAllowed(db: Db, runId: string, toolId: string): Promise<AuditEntry | undefined> {
  const rows = await db
    .selectFrom("audit")
    .select("entry")
    .where("run_id", "=", runId)
    .where("outcome", "=", "allowed")
    .where("entry", "like", `%${toolId.replace(/\W/g, "%")}%`)
    .orderBy("seq", "desc")
    .execute();
  return rows.map(({ entry }) => fromJson<AuditEntry>(entry)).find((entry) => entry.toolId === toolId);
}

function faultIn(
  { seq, hash, entry, ...columns }: AuditTable,
  expectedSeq: number,
  previousHash: string,
): string | undefined {
  if (seq !== expectedSeq) return "is missing";
  if (hash !== chain(previousHash, seq, entry)) return "was changed";
  const found = new Map(Object.entries(columns));
  const intact = Object.entries(columnsOf(fromJson(entry))).every(([name, value]) => found.get(name) === value);
  return intact ? undefined : "was changed";
}

export async function verifyAudit(db: Db): Promise<AuditCheck> {
  const head = await db.selectFrom("audit_head").selectAll().executeTakeFirst();
  let records = 0;
  let hash = "";
  const broken = (seq: number, fault: string): AuditCheck => {
    return { ok: false, records, head: hash, problem: { seq, message: `Record ${seq} ${fault}.` } };
  };
  if (!head) return broken(1, "cannot be trusted: the head of the chain is missing");
  // The export would show a record that is numbered before the chain's first.
  const stray = await db.selectFrom("audit").select("seq").where("seq", "<", 1).limit(1).executeTakeFirst();
  if (stray) return broken(stray.seq, "was added");
  for (; ; await yieldToOthers()) {
    const rows = await db
      .selectFrom("audit")
      .selectAll()
      .where("seq", ">", records)
      .orderBy("seq")
      .limit(RECORDS_PER_READ)
      .execute();
    if (rows.length === 0) break;
    for (const row of rows) {
      const fault = faultIn(row, records + 1, hash);
      if (fault) return broken(records + 1, fault);
      if (row.seq === head.records && row.hash !== head.hash) return broken(row.seq, "was changed");
      ({ seq: records, hash } = row);
    }
  }
  return records < head.records ? broken(records + 1, "is missing") : { ok: true, records, head: hash, problem: null };
}
