import { z } from "zod";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export const effortSchema = z.enum(EFFORTS);
export type Effort = z.infer<typeof effortSchema>;

export const modelNameSchema = z
  .string()
  .max(300)
  .regex(/^[A-Za-z0-9][\w.:/@[\]-]*$/, "is not a model's name. Give an alias, such as opus, or a full model id.");

/** Its approval is the person's answer to a plan. Under the engine's name, ExitPlanMode, the plan would be dropped from the input. */
export const PLAN_TOOL = "ProposePlan";
export const MAX_PLAN_LENGTH = 50_000;

/** The input of its call, and of an answer that edits the plan. */
export const planInputSchema = z.object({ plan: z.string().max(MAX_PLAN_LENGTH).regex(/\S/) });

/** Undefined for any other call. */
export function planIn({ toolName, input }: { toolName: string; input: unknown }): string | undefined {
  return toolName === PLAN_TOOL ? planInputSchema.safeParse(input).data?.plan : undefined;
}

export const runPlanSchema = z.object({ text: z.string(), accepted: z.boolean() });
export type RunPlan = z.infer<typeof runPlanSchema>;

export const TODO_TOOL = "TodoWrite";

export const todoSchema = z.object({
  content: z.string(),
  status: z.enum(["pending", "in_progress", "completed"]),
  activeForm: z.string().optional().describe("What to show while it is in progress."),
});
export type Todo = z.infer<typeof todoSchema>;
