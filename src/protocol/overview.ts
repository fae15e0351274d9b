import { z } from "zod";
import { approvalSchema } from "./approvals.js";
import { cacheReadShareSchema, spentShape, toolInputSchema } from "./events.js";
import { nameSchema, runStatusSchema } from "./runs.js";
import { type Scope, scopeSchema } from "./scopes.js";
import { tenantNameSchema } from "./tenants.js";
import { folderSchema } from "./threads.js";

export const usageQuerySchema = z.strictObject({
  groupBy: z.enum(["day", "agent", "thread", "user", "tenant"]).default("day"),
  from: z.iso.date().optional().describe("The first day, in UTC."),
  to: z.iso.date().optional().describe("The last day, in UTC."),
  agent: nameSchema.optional(),
  threadId: nameSchema.optional(),
  userId: nameSchema.optional(),
  tenant: tenantNameSchema.optional(),
});
export type UsageQuery = z.input<typeof usageQuerySchema>;

export const usageRowSchema = z.object({
  key: z.string().describe("Empty for the runs of no user, or of no tenant."),
  runs: z.number(),
  ...spentShape,
  cacheReadShare: cacheReadShareSchema,
});
export type UsageRow = z.infer<typeof usageRowSchema>;

export const policyQuestionSchema = z.strictObject({
  tool: nameSchema,
  input: toolInputSchema,
  agent: nameSchema.optional(),
  workingDirectory: folderSchema.optional(),
});
export type PolicyQuestion = z.infer<typeof policyQuestionSchema>;

/** One message of the stream across threads. It is not stored: after `resync`, read the lists again. */
export const activitySchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("run.status"), threadId: z.string(), runId: z.string(), status: runStatusSchema }),
  z.object({ type: z.literal("approval.requested"), threadId: z.string(), approval: approvalSchema }),
  z.object({ type: z.literal("approval.resolved"), threadId: z.string(), approval: approvalSchema }),
  z.object({ type: z.literal("thread.changed"), threadId: z.string() }),
  z.object({ type: z.literal("resync") }),
]);
export type Activity = z.infer<typeof activitySchema>;

export { type Scope, scopeSchema };

export const infoSchema = z.object({
  version: z.string(),
  workspacesRoot: z.string(),
  sandbox: z.object({
    on: z.boolean(),
    reason: z.string(),
    boxes: z.boolean().describe("Whether each thread gets a box, which previews need."),
  }),
  policyEnabled: z.boolean(),
  demo: z
    .object({
      workingDirectory: z.string(),
      prompt: z.string(),
      agent: z.string().describe("The one that the console guides a visitor with."),
      startedAt: z.string(),
    })
    .nullable(),
  caller: z.object({
    name: z.string(),
    scopes: z.array(scopeSchema),
    tenant: z.string().optional(),
    expiresAt: z.string().optional().describe("When the token stops working."),
    person: z
      .object({
        personId: z.string(),
        displayName: z.string(),
        login: z.string().optional(),
        email: z.string().nullable(),
        groups: z.array(z.string()),
      })
      .optional()
      .describe("Set for someone who signed in with the OpenID provider."),
    limitedTo: z
      .array(z.enum(["agents", "workspaces"]))
      .optional()
      .describe("Where the token may use only some of them."),
  }),
});
export type Info = z.infer<typeof infoSchema>;
