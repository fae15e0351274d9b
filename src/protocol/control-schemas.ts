import { z } from "zod";
import { EFFORTS, MAX_TURNS, MODEL_NAME } from "./controls.js";

export const effortSchema = z.enum(EFFORTS);

/** Each holds for one run. A door that keeps them for a thread finds them on its latest run. */
export const runControlsSchema = z.object({
  model: z
    .string()
    .regex(MODEL_NAME, "is not a model's name. Give an alias, such as opus, or a full model id.")
    .optional()
    .describe("In place of the agent's."),
  effort: effortSchema.optional().describe("How hard the model thinks, in place of the agent's setting."),
  mode: z.literal("plan").optional().describe("Nothing changes until a person accepts the agent's plan."),
  maxTurns: z.number().int().min(1).max(MAX_TURNS).optional(),
});

export const runPlanSchema = z.object({ text: z.string(), accepted: z.boolean() });

export const todoSchema = z.object({
  content: z.string(),
  status: z.enum(["pending", "in_progress", "completed"]),
  activeForm: z.string().optional().describe("What to show while it is in progress."),
});
