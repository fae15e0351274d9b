import type { LongreinApi } from "../protocol/api.js";
import { type AuditExportQuery, type AuditRecord, auditEntrySchema } from "../protocol/audit.js";
import { everyPage } from "../util/pages.js";

const COLUMNS = ["seq", ...auditEntrySchema.omit({ answeredBy: true, tenant: true }).keyof().options, "hash"] as const;

/** The trail as JSON Lines or CSV, oldest first, a page at a time. Nothing is yielded before the first page is read. */
export async function* exportAudit(
  audit: Pick<LongreinApi["audit"], "list">,
  { format = "jsonl", ...filter }: AuditExportQuery = {},
): AsyncGenerator<string> {
  let heading = format === "csv" ? `${COLUMNS.join(",")}\r\n` : "";
  for await (const records of everyPage((page) => audit.list({ ...filter, ...page, order: "oldest" }))) {
    yield heading + records.map(format === "csv" ? csvLine : jsonLine).join("");
    heading = "";
  }
}

function jsonLine(record: AuditRecord): string {
  return `${JSON.stringify(record)}\n`;
}

function csvLine(record: AuditRecord): string {
  return `${COLUMNS.map((column) => csvCell(record[column])).join(",")}\r\n`;
}

function csvCell(value: unknown): string {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  // A spreadsheet runs a cell that begins like a formula; an apostrophe makes it text.
  const inert = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}
