import { z } from "zod";
import { isolationFields } from "./branches.js";
import { spentShape, usageSchema } from "./events.js";
import { changedFileSchema, handoffSchema, routingSignalSchema } from "./handoff.js";
import { metadataSchema } from "./metadata.js";
import type { Page, PageQuery } from "./paging.js";
import { pullRequestRequestSchema, refusalSchema } from "./pull-requests.js";
import { nameSchema } from "./runs.js";
import { folderSchema } from "./threads.js";

export const MAX_INPUT_LENGTH = 20_000;

const target = z.string().nullable().describe("A step's id, or null where the flow ends.");

const routingSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("linear"), next: target }),
  z.object({
    kind: z.literal("microloop"),
    next: target,
    loop_target: z.string(),
    loop_condition_field: z.enum(["status", "can_further_iteration_help", "proposed_next_step"]),
    loop_success_values: z.array(z.string()),
    max_iterations: z.number(),
  }),
  z.object({ kind: z.literal("branch"), branches: z.record(z.string(), target) }),
]);
export type Routing = z.infer<typeof routingSchema>;

const stepSchema = z.object({
  id: z.string(),
  role: z.string(),
  tools: z.array(z.string()).optional(),
  model: z.string().optional(),
  max_turns: z.number().optional(),
  verify: z.string().optional(),
  verify_timeout_seconds: z.number().optional(),
  max_attempts: z.number().optional(),
  routing: routingSchema,
});
export type Step = z.infer<typeof stepSchema>;

/** A checked flow with its routing spelled out. It keeps the file's snake_case, and is itself a valid flow file. */
export const flowSchema = z.object({
  key: z.string(),
  title: z.string(),
  description: z.string().optional(),
  inputs: z.record(z.string(), z.object({ description: z.string().optional(), default: z.string().optional() })),
  max_budget_usd: z.number().optional(),
  steps: z.array(stepSchema),
});
export type Flow = z.infer<typeof flowSchema>;

export const flowQuerySchema = z.strictObject({
  workingDirectory: folderSchema.optional().describe("Adds the flows in this workspace's .longrein/flows."),
});
export type FlowQuery = z.infer<typeof flowQuerySchema>;

export const flowListSchema = z.object({
  items: z.array(flowSchema),
  nextCursor: z.null(),
  problems: z.array(z.string()).describe("Why each flow file that is not listed was refused."),
  warnings: z.array(z.string()).optional().describe("What a listed flow says that may not be what its author meant."),
});
export type FlowList = z.infer<typeof flowListSchema>;

export const resumeRequestSchema = z.strictObject({
  maxBudgetUsd: z.number().positive().optional().describe("For the whole flow run, in place of max_budget_usd."),
  unattended: z.boolean().optional().describe("A tool call that needs a person is denied. A pause still waits."),
});
export type ResumeRequest = z.infer<typeof resumeRequestSchema>;

export const flowRunRequestSchema = resumeRequestSchema.extend({
  flow: z.union([nameSchema, z.record(z.string(), z.unknown())]).describe("A flow's key, or a whole flow."),
  workingDirectory: folderSchema,
  agent: nameSchema.optional(),
  userId: nameSchema.optional().describe("That of each of its threads."),
  metadata: metadataSchema.optional(),
  ...isolationFields,
  pullRequest: z
    .union([z.boolean(), pullRequestRequestSchema])
    .optional()
    .describe("Opens one when the flow has passed. It implies `branch`, and needs the `approve` scope."),
  inputs: z
    .record(
      nameSchema,
      z
        .string()
        .max(MAX_INPUT_LENGTH)
        .regex(/^[^\0]*$/, "must not hold a NUL character"),
    )
    .optional(),
});
export type FlowRunRequest = z.infer<typeof flowRunRequestSchema>;

export const flowRunPatchSchema = z.strictObject({ shared: z.boolean() });
export type FlowRunPatch = z.infer<typeof flowRunPatchSchema>;

const phaseSchema = z.enum(["work", "finalize", "verify", "route", "pause"]);
export type Phase = z.infer<typeof phaseSchema>;

const flowStatusSchema = z.enum(["running", "waiting", "completed", "failed", "cancelled"]);

/** One pass through a step. A loop makes several for the same step. */
const stepVisitSchema = z.object({
  stepId: z.string(),
  attempt: z.number().describe("Counts from 1, and starts again once the step has passed."),
  status: flowStatusSchema,
  phase: phaseSchema,
  threadId: z.string().nullable().describe("The conversation that Work, Finalize and Route share."),
  runs: z.array(z.object({ phase: phaseSchema, runId: z.string(), threadId: z.string() })),
  fileChanges: z.array(changedFileSchema),
  rewound: z
    .boolean()
    .optional()
    .describe("A rewind took its work back. The flow does the step again when it goes on."),
  handoff: handoffSchema.nullable(),
  verification: z
    .object({
      passed: z.boolean(),
      exitCode: z.number().nullable(),
      output: z.string(),
      overruled: z.boolean().describe("The step had claimed VERIFIED."),
    })
    .nullable(),
  routing: routingSignalSchema.nullable(),
  routedBy: z.enum(["flow", "model", "person"]).nullable(),
  pause: z
    .object({
      cause: z.enum(["blocked", "needs_human", "attempts_spent"]),
      reason: z.string(),
      answer: z.string().nullable(),
    })
    .nullable(),
  receipt: z.object({
    startedAt: z.string(),
    endedAt: z.string().nullable(),
    durationMs: z.number().describe("The time that its runs took, less any pause."),
    ...spentShape,
    tools: z.record(z.string(), z.number()).describe("How many calls of each tool began during Work."),
  }),
});
export type StepVisit = z.infer<typeof stepVisitSchema>;

export const flowRunSummarySchema = z.object({
  flowRunId: z.string(),
  flowKey: z.string(),
  title: z.string(),
  workingDirectory: z.string(),
  threadId: z
    .string()
    .optional()
    .describe("On its own branch: the thread to review, apply or open a pull request for."),
  branch: z.string().optional(),
  pullRequest: z
    .object({ url: z.string().nullable(), problem: refusalSchema.nullable() })
    .optional()
    .describe("Once it has completed, if it was to open one: its address, or why there is none."),
  cwd: z.string().optional().describe("On its own branch: the copy in which every step works."),
  agent: z.string(),
  status: flowStatusSchema,
  task: z.string().describe("The start of its main input, to tell it from the flow's other runs."),
  startedBy: z.string(),
  userId: z.string().optional(),
  tenant: z.string().optional(),
  metadata: metadataSchema.optional(),
  doubts: z
    .array(z.object({ stepId: z.string(), status: handoffSchema.shape.status }))
    .describe("The steps that it went on from, though their last handoff was not VERIFIED."),
  stepId: z.string().describe("The step that it is at, or ended at."),
  costUsd: z.number(),
  unpricedTokens: spentShape.unpricedTokens,
  error: z.object({ code: z.string(), message: z.string() }).nullable(),
  createdAt: z.string(),
  endedAt: z.string().nullable(),
});
export type FlowRunSummary = z.infer<typeof flowRunSummarySchema>;

export const flowRunSchema = flowRunSummarySchema.extend({
  ownerId: z.string().nullable().describe("The `personId` of whoever started it, if a signed-in person did."),
  shared: z.boolean().describe("False while it and its threads are hidden from other signed-in people."),
  flow: flowSchema.describe("As it was when the flow run began."),
  inputs: z.record(z.string(), z.string()),
  maxBudgetUsd: z.number().nullable(),
  usage: usageSchema,
  steps: z.array(stepVisitSchema),
});
export type FlowRun = z.infer<typeof flowRunSchema>;

export interface FlowsApi {
  list(query?: FlowQuery): Promise<FlowList>;
  get(key: string, query?: FlowQuery): Promise<Flow>;
  /** Repeating a request with the same `idempotencyKey` gives the same flow run. */
  start(request: FlowRunRequest, options?: { idempotencyKey?: string }): Promise<FlowRun>;
  /** The newest first. */
  listRuns(query?: PageQuery): Promise<Page<FlowRunSummary>>;
  getRun(flowRunId: string): Promise<FlowRun>;
  /** Shares a signed-in person's flow run with its threads, or hides them again. For its owner, or an admin. */
  update(flowRunId: string, patch: FlowRunPatch): Promise<FlowRun>;
  /** Cancelling a flow run that has ended changes nothing. */
  cancel(flowRunId: string): Promise<FlowRun>;
  /** Takes up a failed, cancelled or abandoned flow run at the phase where it stopped. */
  resume(flowRunId: string, request?: ResumeRequest): Promise<FlowRun>;
}
