import { z } from "zod";
import { doubtSchema, unseenChangeSchema } from "./changes.js";
import { clientToolsSchema } from "./client-tools.js";
import { runControlsSchema, runPlanSchema } from "./control-schemas.js";
import { cacheReadShareSchema, contextUseSchema, spentShape } from "./events.js";
import { metadataSchema } from "./metadata.js";

export const MAX_PROMPT_LENGTH = 500_000;
const MAX_IMAGES = 10;
/** Base64 characters: the Messages API's own limit for one image. */
const MAX_IMAGE_LENGTH = 5 * 1024 * 1024;
const MAX_KEPT_FILES = 100_000;
export const MAX_APPROVAL_SECONDS = 365 * 86_400;

export const nameSchema = z
  .string()
  .min(1)
  .max(200)
  .regex(/^[^\0]*$/, "must not hold a NUL character");

export const runStatusSchema = z.enum(["queued", "running", "waiting", "completed", "failed", "cancelled"]);
export type RunStatus = z.infer<typeof runStatusSchema>;

export const imageSchema = z.strictObject({
  mediaType: z.enum(["image/png", "image/jpeg", "image/gif", "image/webp"]),
  data: z
    .string()
    .min(1)
    .max(MAX_IMAGE_LENGTH)
    .regex(/^[A-Za-z0-9+/]*={0,2}$/, "must be base64, with no data: prefix"),
});
export type Image = z.infer<typeof imageSchema>;

export const runRequestSchema = z.strictObject({
  threadId: nameSchema,
  prompt: z
    .string()
    .max(MAX_PROMPT_LENGTH, `is over the limit of ${MAX_PROMPT_LENGTH} characters. Put long material in a file.`)
    .regex(/\S/, "is empty. Say what the agent should do."),
  skills: z
    .array(nameSchema)
    .max(100)
    .optional()
    .describe("The run has no others, and follows these unless `followSkills` says which."),
  followSkills: z.array(nameSchema).max(100).optional().describe("The run follows these, and may choose others."),
  whenBusy: z.enum(["queue", "steer", "interrupt", "reject"]).optional(),
  outputSchema: z.record(z.string(), z.unknown()).optional(),
  ...runControlsSchema.shape,
  maxBudgetUsd: z.number().positive().optional().describe("Can lower the agent's budget, never raise it."),
  images: z.array(imageSchema).max(MAX_IMAGES).optional(),
  tools: z.array(nameSchema).max(200).optional().describe("Narrows the agent's tools. The policy still applies."),
  clientTools: clientToolsSchema.optional().describe("Tools that the caller runs, beside the agent's own."),
  unattended: z.boolean().optional().describe("Nobody will answer, so a call that needs a person is denied at once."),
  metadata: metadataSchema.optional(),
});
export type RunRequest = z.infer<typeof runRequestSchema>;

export const runSchema = z.object({
  runId: z.string(),
  threadId: z.string(),
  status: runStatusSchema,
  prompt: z.string(),
  metadata: metadataSchema,
  ...runControlsSchema.shape,
  plan: runPlanSchema.optional().describe("Once it has ended: the last plan that it proposed."),
  text: z.string(),
  output: z.unknown(),
  ...spentShape,
  cacheReadShare: cacheReadShareSchema,
  context: contextUseSchema.nullable(),
  error: z.object({ code: z.string(), message: z.string() }).nullable(),
  eventCount: z.number(),
  rewound: z.boolean().describe("A rewind took this run out of the conversation."),
  startedBy: z.string(),
  createdAt: z.string(),
  endedAt: z.string().nullable(),
});
export type Run = z.infer<typeof runSchema>;

export const rewindRequestSchema = z.strictObject({
  force: z.boolean().optional().describe("Go ahead where files may hold someone else's work. That can be undone."),
  keep: z.array(z.string().max(4096)).max(MAX_KEPT_FILES).optional().describe("Files to leave as they are."),
  dryRun: z.boolean().optional().describe("Change nothing, and answer with what would be done."),
});
export type RewindRequest = z.infer<typeof rewindRequestSchema>;

const rewindConflictSchema = z.object({
  path: z.string(),
  reason: z
    .enum(["changed", "only_copy", ...doubtSchema.options])
    .describe(
      "`changed`: it is no longer as it was left. `only_copy`: it may be all that is left of an ignored file. The rest are a diff's doubts.",
    ),
});
export type RewindConflict = z.infer<typeof rewindConflictSchema>;

export const rewindSchema = z.object({
  runIds: z.array(z.string()).describe("The run, and those that followed it in its thread."),
  files: z.array(z.string()),
  conflicts: z.array(rewindConflictSchema).optional().describe("Those of `files` that take `force`."),
  kept: z.array(z.string()).optional().describe("Left as they are: by request, or as the only copy of their bytes."),
  unseen: z.array(unseenChangeSchema).optional().describe("Changes that no checkpoint holds, and that therefore stay."),
});
export type Rewind = z.infer<typeof rewindSchema>;
