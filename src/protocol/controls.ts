// The console uses these, so their schemas are apart, in control-schemas.ts.
import { isRecord } from "./errors.js";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export const MODEL_NAME = /^[A-Za-z0-9][\w.:/@[\]-]{0,299}$/;
export const MAX_TURNS = 10_000;

/** Its approval is the person's answer to a plan. Under the engine's name, ExitPlanMode, the plan would be dropped from the input. */
export const PLAN_TOOL = "ProposePlan";
export const MAX_PLAN_LENGTH = 50_000;
export const TODO_TOOL = "TodoWrite";

export interface RunControls {
  model?: string | undefined;
  effort?: Effort | undefined;
  mode?: "plan" | undefined;
  maxTurns?: number | undefined;
}

export interface RunPlan {
  text: string;
  accepted: boolean;
}

export interface Todo {
  content: string;
  status: "pending" | "in_progress" | "completed";
  activeForm?: string | undefined;
}

/** The plan that a call proposes. Undefined for any other call, and for a plan that is blank or too long. */
export function planIn({ toolName, input }: { toolName: string; input: unknown }): string | undefined {
  const plan = toolName === PLAN_TOOL && isRecord(input) ? input.plan : undefined;
  return typeof plan === "string" && plan.length <= MAX_PLAN_LENGTH && plan.trim() ? plan : undefined;
}

/** What a prompt needs in order to go on as this run did. Plan mode lasts until a plan is accepted. */
export function controlsAfter({ model, effort, mode, maxTurns, plan }: RunControls & { plan?: RunPlan }): RunControls {
  return { model, effort, mode: plan?.accepted ? undefined : mode, maxTurns };
}

/** What is `chosen`, and for the rest what held `before`. */
export function withChoices(before: RunControls, chosen: RunControls): RunControls {
  const { model = before.model, effort = before.effort, mode = before.mode, maxTurns = before.maxTurns } = chosen;
  return { model, effort, mode, maxTurns };
}
