import { z } from "zod";
import { toolInputSchema } from "./events.js";
import { pageQuerySchema } from "./paging.js";
import { nameSchema } from "./runs.js";
import { tenantNameSchema } from "./tenants.js";
import { approversSchema, tierSchema } from "./tiers.js";

/**
 * A call leaves a record at each step: `asked` if it waits, then `allowed` or `refused`, then how it ended.
 * Each one repeats what is known of the call by then, so that it can be read by itself.
 */
const auditOutcomeSchema = z.enum(["asked", "allowed", "refused", "succeeded", "failed", "unknown"]);

export const auditEntrySchema = z.object({
  at: z.string(),
  runId: z.string(),
  threadId: z.string(),
  agent: z.string(),
  workingDirectory: z.string(),
  tenant: z.string().optional(),
  startedBy: z.string(),
  toolId: z.string(),
  toolName: z.string(),
  outcome: auditOutcomeSchema,
  input: toolInputSchema.optional(),
  tier: tierSchema.optional(),
  rule: z.string().optional(),
  reason: z.string().optional(),
  sandbox: z.boolean().optional(),
  cwd: z.string().optional().describe("The shell's folder, where it is not the workspace."),
  decision: z.enum(["approve", "deny", "expired", "cancelled", "remembered", "unattended"]).optional(),
  approver: z.string().optional(),
  answeredBy: z.string().optional().describe("For a client tool: who sent the result."),
  approvers: z.array(approversSchema).optional().describe("Who the policy said may answer."),
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

export const auditRecordSchema = auditEntrySchema.extend({ seq: z.number(), hash: z.string() });
export type AuditRecord = z.infer<typeof auditRecordSchema>;

export const auditQuerySchema = pageQuerySchema.extend({
  tenant: tenantNameSchema.optional(),
  threadId: nameSchema.optional(),
  runId: nameSchema.optional(),
  toolName: nameSchema.optional().describe("Its name or the console's label for it, in any letter case."),
  approver: nameSchema.optional(),
  tier: tierSchema.optional(),
  outcome: auditOutcomeSchema.optional(),
  order: z.enum(["newest", "oldest"]).default("newest"),
});
export type AuditQuery = z.input<typeof auditQuerySchema>;

export const auditCheckSchema = z.object({
  ok: z.boolean(),
  records: z.number(),
  head: z.string().describe("The last hash. Keep it elsewhere, and a rewrite of the whole chain shows too."),
  problem: z.object({ seq: z.number(), message: z.string() }).nullable(),
});
export type AuditCheck = z.infer<typeof auditCheckSchema>;

export const auditExportQuerySchema = auditQuerySchema
  .omit({ limit: true, cursor: true, order: true })
  .extend({ format: z.enum(["jsonl", "csv"]).default("jsonl") });
export type AuditExportQuery = z.input<typeof auditExportQuerySchema>;
