import { z } from "zod";
import { eventPayloads, toolInputSchema } from "./events.js";
import { pageQuerySchema } from "./paging.js";
import { nameSchema } from "./runs.js";

const approvalStatusSchema = z.enum(["pending", "approved", "denied", "expired", "cancelled"]);
export type ApprovalStatus = z.infer<typeof approvalStatusSchema>;

export const approvalSchema = eventPayloads["approval.requested"].extend({
  runId: z.string(),
  threadId: z.string(),
  status: approvalStatusSchema,
  createdAt: z.string(),
  resolvedBy: z.string().nullable(),
  mayAnswer: z.boolean().optional().describe("Whether the caller may. Left out where a token's scopes alone decide."),
});
export type Approval = z.infer<typeof approvalSchema>;

export const approvalQuerySchema = pageQuerySchema.extend({
  status: approvalStatusSchema.optional(),
  threadId: nameSchema.optional(),
  runId: nameSchema.optional(),
});
export type ApprovalQuery = z.input<typeof approvalQuerySchema>;

const answerText = z.string().max(10_000);

export const approvalAnswerSchema = z.strictObject({
  decision: z.enum(["approve", "deny"]),
  input: toolInputSchema.optional().describe("Run the call with this input instead. The policy judges it again."),
  answers: z
    .record(answerText, z.union([answerText, z.array(answerText).max(50)]))
    .optional()
    .describe("For AskUserQuestion: each question's text, and its answer."),
  reason: answerText.optional().describe("What the model is told with the decision."),
  remember: z.literal("thread").optional(),
  useGitCredential: z
    .boolean()
    .optional()
    .describe("Admins only: this one push to `gitCredentialFor` uses the operator's git credential helper."),
});
export type ApprovalAnswer = z.infer<typeof approvalAnswerSchema>;

/** The input of an AskUserQuestion call. */
export const questionsSchema = z.object({
  questions: z.array(
    z.object({
      question: z.string(),
      header: z.string().optional(),
      options: z.array(z.object({ label: z.string(), description: z.string().optional() })).default([]),
      multiSelect: z.boolean().optional(),
    }),
  ),
});
