import { z } from "zod";
import { agentOverridesSchema } from "./agents.js";
import { isolationFields, isolationSchema } from "./branches.js";
import { flagSchema } from "./definitions.js";
import { contextUseSchema, spentShape } from "./events.js";
import { metadataFilterSchema, metadataPatchSchema, metadataSchema } from "./metadata.js";
import { pageQuerySchema } from "./paging.js";
import { nameSchema, runStatusSchema } from "./runs.js";
import { scopeSchema } from "./scopes.js";
import { tenantNameSchema } from "./tenants.js";
import { MAX_VAULTS_PER_THREAD } from "./vaults.js";

export const folderSchema = z
  .string()
  .min(1)
  .max(4096)
  .regex(/^[^\0]*$/, "must not hold a NUL character");

export const threadRequestSchema = z.strictObject({
  workingDirectory: folderSchema
    .optional()
    .describe("Absolute, or relative to the workspaces root. With none, the thread gets an empty folder of its own."),
  agent: nameSchema.optional(),
  agentVersion: z
    .number()
    .int()
    .min(1)
    .max(1_000_000_000)
    .optional()
    .describe("By default the latest. An earlier one needs `admin`."),
  environment: nameSchema.optional().describe("In place of the agent's."),
  overrides: agentOverridesSchema.optional().describe("In place of the agent's fields. It needs `admin`."),
  vaults: z
    .array(nameSchema)
    .max(MAX_VAULTS_PER_THREAD)
    .optional()
    .describe("The ids of those that serve it, before its user's own."),
  title: nameSchema.optional(),
  userId: nameSchema.optional().describe("Whose memory the thread uses. A signed-in person's own, by default."),
  shared: z
    .boolean()
    .optional()
    .describe("A signed-in person's thread is hidden from other people unless this is set."),
  metadata: metadataSchema.optional(),
  ...isolationFields,
});
export type ThreadRequest = z.infer<typeof threadRequestSchema>;

export const threadPatchSchema = z
  .strictObject({
    title: nameSchema.optional(),
    shared: z.boolean().optional().describe("Whether other signed-in people see it. For its owner, or an admin."),
    metadata: metadataPatchSchema.optional(),
    overrides: agentOverridesSchema
      .optional()
      .describe("Replaces them all, while no run is unfinished. It needs `admin`."),
  })
  .refine(({ title, shared, metadata, overrides }) => (title ?? shared ?? metadata ?? overrides) !== undefined, {
    path: ["title"],
    error: "is missing. Give a title, shared, metadata or overrides.",
  });
export type ThreadPatch = z.infer<typeof threadPatchSchema>;

export const forkRequestSchema = z.strictObject({ afterRunId: nameSchema.optional(), ...isolationFields });
export type ForkRequest = z.infer<typeof forkRequestSchema>;

export const compactRequestSchema = z.strictObject({
  instructions: z.string().max(10_000).optional().describe("What the summary should take care to keep."),
});
export type CompactRequest = z.infer<typeof compactRequestSchema>;

export const threadQuerySchema = pageQuerySchema.extend({
  search: z
    .string()
    .max(200)
    .optional()
    .describe("Words that are each part of the title or of the folder under the root, in any order and letter case."),
  isolation: isolationSchema.optional(),
  agent: nameSchema.optional(),
  userId: nameSchema.optional(),
  owner: nameSchema.optional(),
  tenant: tenantNameSchema.optional(),
  metadata: metadataFilterSchema.optional(),
});
export type ThreadQuery = z.input<typeof threadQuerySchema>;

export const threadRunsQuerySchema = pageQuerySchema.extend({
  only: z
    .enum(["unfinished", "ended", "inherited"])
    .optional()
    .describe("`inherited` lists instead the runs of other threads that a fork's conversation begins with."),
  metadata: metadataFilterSchema.optional(),
});
export type ThreadRunsQuery = z.input<typeof threadRunsQuerySchema>;

export const threadReadSchema = z.object({
  ready: flagSchema.optional().describe("Answer only when all the files of its copy are there."),
});
export type ThreadRead = z.input<typeof threadReadSchema>;

export const threadDeletionSchema = z.object({
  force: flagSchema.optional().describe("Although the work on its branch is neither applied nor pushed."),
});
export type ThreadDeletion = z.input<typeof threadDeletionSchema>;

export const threadSchema = z.object({
  threadId: z.string(),
  workingDirectory: z.string(),
  ownFolder: z.literal(true).optional().describe("It has no workspace, and its files are under `/threads/{id}`."),
  isolation: isolationSchema,
  cwd: z.string().describe("Where its files are: `workingDirectory`, or its copy of that."),
  branch: z.string().nullable().describe("Named after its title, or else after its first prompt once there is one."),
  base: z.string().nullable().describe("The branch or tag that its own came from."),
  agent: z.string(),
  agentVersion: z.number().optional().describe("The one that it began with. An agent of the settings has none."),
  environment: z.string().optional().describe("Only if the thread or its stored agent named one."),
  environmentVersion: z.number().optional(),
  vaults: z.array(z.string()).optional(),
  overrides: agentOverridesSchema.optional().describe("Without its servers' headers and variables."),
  title: z.string().nullable(),
  userId: z.string().nullable(),
  owner: z.string().nullable().describe("The person or token that made it."),
  ownerId: z.string().nullable().describe("The `personId`, if a signed-in person did."),
  shared: z.boolean().describe("False while it is hidden from other signed-in people."),
  scopes: z
    .array(scopeSchema)
    .optional()
    .describe("When a signed-in person reads this one thread: what they may do in it."),
  tenant: z.string().nullable().describe("That of the token which made it."),
  metadata: metadataSchema,
  status: z.enum(["idle", ...runStatusSchema.options]).describe("That of its current run, or else of its last one."),
  costUsd: z.number(),
  unpricedTokens: spentShape.unpricedTokens,
  context: contextUseSchema.nullable(),
  forkedFrom: z.string().nullable(),
  createdAt: z.string(),
  updatedAt: z.string(),
});
export type Thread = z.infer<typeof threadSchema>;

export const threadPortSchema = z.object({
  port: z.number().int(),
  url: z.string().nullable().describe("Opens it in a browser. It holds no secret, and needs a signed-in person."),
  unavailable: z.string().optional().describe("Only when `url` is null: the setting that is missing."),
});
export type ThreadPort = z.infer<typeof threadPortSchema>;
