import { z } from "zod";
import { isRecord } from "../../protocol/errors.js";
import { MAX_INPUT_LENGTH } from "../../protocol/flows.js";
import { MAX_TURNS, nameSchema } from "../../protocol/runs.js";

const MAX_STEPS = 100;
const MAX_INPUTS = 20;
const MAX_ITERATIONS = 100;
const MAX_ROLE_LENGTH = 50_000;
const MAX_COMMAND_LENGTH = 10_000;
/** The longest that the engine lets a command run. */
export const MAX_VERIFY_SECONDS = 600;

export const FLOW_KEY = /^[\p{L}\p{N}][\p{L}\p{N}_-]{0,63}$/u;

/** YAML reads `1` and `true` as a number and a boolean, where a person meant the word. */
function text(schema: z.ZodString): z.ZodType<string> {
  return z.preprocess(
    (value) => (typeof value === "number" || typeof value === "boolean" ? `${value}` : value),
    schema,
  );
}

/** A number may be written in quotes. */
function numeric(schema: z.ZodNumber): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === "string" && /^\d+(\.\d+)?$/.test(value) ? Number(value) : value),
    schema,
  );
}

/** A key with nothing after it counts as left out. */
function optional<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return z.preprocess((value) => value ?? undefined, schema.optional()).optional();
}

function required(what: string): z.ZodString {
  return z.string({ error: ({ input }) => (input == null ? `is missing. Give ${what}.` : undefined) }).trim();
}

function name(what: string): z.ZodType<string> {
  return text(required(what).regex(FLOW_KEY, "must be up to 64 letters, digits, - and _."));
}

function lowerCase(value: unknown): unknown {
  return typeof value === "string" ? value.trim().toLowerCase() : value;
}

const target = name("a step's id").nullable();
const count = numeric(z.number().int().min(1).max(MAX_ITERATIONS));

const routing = z.discriminatedUnion(
  "kind",
  [
    z.strictObject({ kind: z.literal("linear"), next: target.optional() }),
    z.strictObject({
      kind: z.literal("microloop"),
      next: target.optional(),
      loop_target: name("the id of the step to go back to"),
      loop_condition_field: optional(z.enum(["status", "can_further_iteration_help", "proposed_next_step"])),
      loop_success_values: optional(
        z
          .array(text(z.string().trim().max(200)))
          .min(1)
          .max(MAX_STEPS),
      ),
      max_iterations: optional(count),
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
  role: text(required("the step's task").min(1, "is empty. Say what the step should do.").max(MAX_ROLE_LENGTH)),
  // Not `optional`: an empty `tools:` must not turn into every tool.
  tools: z.array(nameSchema, { error: "must be a list, such as [Read, Grep] or []." }).max(200).optional(),
  model: optional(nameSchema),
  max_turns: optional(numeric(z.number().int().min(1).max(MAX_TURNS))),
  verify: text(required("a command, or remove the key").min(1, "is empty.").max(MAX_COMMAND_LENGTH)).optional(),
  verify_timeout_seconds: optional(numeric(z.number().int().min(1).max(MAX_VERIFY_SECONDS))),
  max_attempts: optional(count),
  routing: optional(
    z.preprocess((value) => (isRecord(value) ? { ...value, kind: lowerCase(value.kind) ?? "linear" } : value), routing),
  ),
});
export type WrittenStep = z.infer<typeof step>;

const input = z.strictObject({
  description: optional(z.string().max(1000)),
  default: optional(text(z.string().max(MAX_INPUT_LENGTH))),
});

/** A flow as a person writes it. */
export const writtenFlowSchema = z.strictObject({
  key: name("the flow a short name"),
  title: optional(
    text(
      z
        .string()
        .trim()
        .min(1)
        .max(120)
        .regex(/^\P{Cc}*$/u, "must be one line."),
    ),
  ),
  description: optional(z.string().trim().max(2000)),
  inputs: optional(
    z
      .record(z.string(), input.nullable())
      .refine((inputs) => Object.keys(inputs).length <= MAX_INPUTS, `must be at most ${MAX_INPUTS}.`),
  ),
  max_budget_usd: optional(numeric(z.number().positive())),
  steps: z
    .array(step, { error: "must be a list of steps." })
    .min(1, "must hold at least one step.")
    .max(MAX_STEPS, `must hold at most ${MAX_STEPS} steps.`),
});
export type WrittenFlow = z.infer<typeof writtenFlowSchema>;
