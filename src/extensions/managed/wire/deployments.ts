import { z } from "zod";
import { archiveParams, createdParams, pageParams } from "../../../server/managed/pages.js";
import { idSchema, metadataPatchSchema, metadataSchema } from "./common.js";
import { initialEventsSchema } from "./events.js";
import { agentReferenceSchema, sessionCreateSchema } from "./sessions.js";

const { environment_id, budget, resources, vault_ids, async_tools } = sessionCreateSchema.shape;

const schedule = z.strictObject({
  type: z.literal("cron"),
  expression: z
    .string()
    .trim()
    .max(200)
    .regex(/^\S+(\s+\S+){4}$/, 'expected five fields, such as "0 9 * * 1-5".')
    .regex(/^(?:[\d\s*,/-]|[a-z]{3})*$/i, "L, W, # and ? are not part of this API."),
  timezone: z.string().trim().min(1).max(200),
});

export const deploymentCreateSchema = z.strictObject({
  ...{ environment_id, budget, resources, vault_ids, async_tools },
  name: z.string().trim().min(1).max(256),
  description: z.string().max(2048).nullish(),
  agent: agentReferenceSchema,
  initial_events: initialEventsSchema.min(1),
  metadata: metadataSchema.nullish(),
  schedule: schedule.nullish(),
});
export type DeploymentCreate = z.infer<typeof deploymentCreateSchema>;

export const deploymentUpdateSchema = deploymentCreateSchema.partial().extend({ metadata: metadataPatchSchema });
export type DeploymentUpdate = z.infer<typeof deploymentUpdateSchema>;

export const deploymentQuerySchema = archiveParams.extend({
  ...createdParams,
  agent_id: idSchema.optional(),
  status: z.enum(["active", "paused"]).optional(),
});
export type DeploymentQuery = z.infer<typeof deploymentQuerySchema>;

export const deploymentRunQuerySchema = pageParams.extend({
  ...createdParams,
  deployment_id: idSchema.optional(),
  has_error: z.stringbool().optional(),
  trigger_type: z.enum(["schedule", "manual"]).optional(),
});
export type DeploymentRunQuery = z.infer<typeof deploymentRunQuerySchema>;
