import { z } from "zod";
import { MAX_TURNS } from "../../protocol/controls.js";
import { isRecord } from "../../protocol/errors.js";
import { MAX_INPUT_LENGTH } from "../../protocol/flows.js";
import { nameSchema } from "../../protocol/runs.js";
import { FREE_TEXT, NEVER_BLANK } from "../../util/as-typed.js";

const MAX_STEPS = 100;
const MAX_INPUTS = 20;
const MAX_ITERATIONS = 100;
const MAX_ROLE_LENGTH = 50_000;
const MAX_COMMAND_LENGTH = 10_000;
/** The longest that the engine lets a command run. */
export const MAX_VERIFY_SECONDS = 600;

export const FLOW_KEY = /^[\p{L}\p{N}][\p{L}\p{N}_-]{0,63}$/u;

function required(what: string): z.ZodString {
  return z.string({ error: ({ input }) => (input == null ? `is missing. Give ${what}.` : undefined) }).trim();
}

function name(what: string): z.ZodString {
  return required(what).regex(FLOW_KEY, "must be up to 64 letters, digits, - and _.");
}

function prose(maxLength: number): z.ZodString {
  return z.string().max(maxLength).meta(FREE_TEXT);
}

const target = name("a step's id").nullable();
const count = z.number().int().min(1).max(MAX_ITERATIONS);

const routing = z.discriminatedUnion(
  "kind",
  [
    z.strictObject({ kind: z.literal("linear"), next: target.optional() }),
    z.strictObject({
      kind: z.literal("microloop"),
      next: target.optional(),
      loop_target: name("the id of the step to go back to"),
      loop_condition_field: z.enum(["status", "can_further_iteration_help", "proposed_next_step"]).optional(),
      loop_success_values: z.array(z.string().trim().max(200)).min(1).max(MAX_STEPS).nullish(),
      max_iterations: count.optional(),
    }),
    z.strictObject({
      kind: z.literal("branch"),
      branches: z
        .record(nameSchema, target, { error: "must give each route's name and its step." })
        .refine((routes) => Object.keys(routes).length > 0, "must offer at least one route.")
        .refine((routes) => Object.keys(routes).length <= MAX_STEPS, `must offer at most ${MAX_STEPS} routes.`),
    }),
  ],
  { error: "must be linear, microloop or branch." },
);

const step = z.strictObject({
  id: name("the step an id"),
  role: required("the step's task")
    .min(1, "is empty. Say what the step should do.")
    .max(MAX_ROLE_LENGTH)
    .meta(FREE_TEXT),
  tools: z.array(nameSchema, { error: "must be a list, such as [Read, Grep] or []." }).max(200).optional(),
  model: nameSchema.optional(),
  max_turns: z.number().int().min(1).max(MAX_TURNS).optional(),
  verify: required("a command, or remove the key")
    .min(1, "is empty.")
    .max(MAX_COMMAND_LENGTH)
    .meta({ ...FREE_TEXT, ...NEVER_BLANK })
    .optional(),
  verify_timeout_seconds: z.number().int().min(1).max(MAX_VERIFY_SECONDS).optional(),
  max_attempts: count.optional(),
  routing: z.preprocess((value) => (isRecord(value) ? { kind: "linear", ...value } : value), routing).optional(),
});
export type WrittenStep = z.infer<typeof step>;

const input = z.strictObject({ description: prose(1000).optional(), default: prose(MAX_INPUT_LENGTH).optional() });

/** A flow as a person writes it, once `util/as-typed` has read each value as what is expected here. */
export const writtenFlowSchema = z.strictObject({
  key: name("the flow a short name"),
  title: prose(120)
    .trim()
    .min(1)
    .regex(/^\P{Cc}*$/u, "must be one line.")
    .optional(),
  description: prose(2000).trim().optional(),
  inputs: z
    .record(z.string(), input.nullable())
    .refine((inputs) => Object.keys(inputs).length <= MAX_INPUTS, `must be at most ${MAX_INPUTS}.`)
    .optional(),
  max_budget_usd: z.number().positive().optional(),
  steps: z
    .array(step, { error: "must be a list of steps." })
    .min(1, "must hold at least one step.")
    .max(MAX_STEPS, `must hold at most ${MAX_STEPS} steps.`),
});
export type WrittenFlow = z.infer<typeof writtenFlowSchema>;
