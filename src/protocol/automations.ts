import { z } from "zod";
import { baseSchema, isolationSchema } from "./branches.js";
import { flowRunRequestSchema } from "./flows.js";
import { type Page, type PageQuery, pageQuerySchema } from "./paging.js";
import { refusalSchema } from "./pull-requests.js";
import { nameSchema, runStatusSchema } from "./runs.js";
import { folderSchema } from "./threads.js";

/** It leaves room in a run's prompt for what a delivery says. */
const MAX_PROMPT_LENGTH = 200_000;

export const automationNameSchema = z
  .string()
  .regex(/^[a-z\d][\w-]{0,63}$/i, "must be 1 to 64 letters, digits, _ or - and begin with a letter or a digit.");

const line = nameSchema.trim().min(1);
const secretEnv = z
  .string()
  .max(200)
  .regex(/^[A-Za-z_]\w*$/, "expected the name of a variable, such as HOOK_SECRET.")
  .optional()
  .describe("The server's variable that holds the secret. Without it, the API makes a secret.");

const triggerSchema = z.strictObject({
  cron: line.optional().describe("Five fields, or six with seconds first."),
  timezone: line.optional().describe("With `cron`: such as Europe/Oslo. UTC by default."),
  webhook: z.strictObject({ secretEnv }).optional().describe("Deliveries signed in the Standard Webhooks format."),
  forge: z
    .url({ protocol: /^https?$/, error: "expected a repository's address, such as https://github.com/team/shop." })
    .max(2000)
    .optional(),
  secretEnv,
  label: line.optional().describe("With `forge`: adding it to an issue starts work."),
  mention: line
    .optional()
    .describe("With `forge`: the name that starts work after an @. By default `longrein` and the token's account."),
  mentions: z.boolean().optional().describe("With `forge`: false leaves mentions unanswered."),
  reviews: z.boolean().optional().describe("With `forge`: false leaves comments on pull requests unanswered."),
  checks: z.boolean().optional().describe("With `forge`: false leaves failed checks alone."),
  sharedAccount: z.boolean().optional().describe("With `forge`: a person also comments from the token's account."),
});
export type Trigger = z.infer<typeof triggerSchema>;

export const automationPromptSchema = z.string().max(MAX_PROMPT_LENGTH).regex(/\S/, "is empty.");

export const automationFieldsSchema = z.strictObject({
  on: triggerSchema.describe("One of `cron`, `webhook` and `forge`."),
  description: nameSchema.optional(),
  workingDirectory: folderSchema.optional().describe("With none, each firing gets an empty folder of its own."),
  agent: nameSchema.optional(),
  prompt: automationPromptSchema.optional(),
  flow: nameSchema.optional().describe("A flow's key, in place of `prompt`."),
  inputs: flowRunRequestSchema.shape.inputs,
  isolation: isolationSchema.optional(),
  base: baseSchema.optional(),
  pullRequest: z.boolean().optional().describe("It implies `branch`, and needs the `approve` scope."),
  unattended: z.boolean().optional().describe("A call that needs a person is denied at once."),
  overlap: z.enum(["skip", "queue", "allow"]).optional().describe("What a firing does while the last is at work."),
  catchUp: z.boolean().optional().describe("False lets a time pass that came while no server ran."),
  maxBudgetUsd: z.number().positive().optional().describe("For each firing. 5 by default."),
  dailyBudgetUsd: z.number().positive().optional().describe("For a day in UTC. Ten times `maxBudgetUsd` by default."),
  pauseAfterFailures: z.number().int().min(1).max(1000).optional().describe("In a row. 3 by default."),
});
export type AutomationFields = z.infer<typeof automationFieldsSchema>;

export const automationRequestSchema = automationFieldsSchema.extend({ name: automationNameSchema });
export type AutomationRequest = z.infer<typeof automationRequestSchema>;

const firingStatusSchema = z.enum(["pending", ...runStatusSchema.options, "skipped", "missed", "ignored"]);

export const firingSchema = z.object({
  firingId: z.string(),
  firedAt: z.string().describe("When it was due."),
  cause: z.enum(["schedule", "manual", "webhook", "label", "mention", "review", "check"]),
  by: z.string().nullable().describe("Who set it off: a caller, or an account on the forge."),
  url: z.string().nullable().describe("The issue or the pull request that it came from."),
  status: firingStatusSchema,
  threadId: z.string().nullable(),
  runId: z.string().nullable(),
  flowRunId: z.string().nullable(),
  pullRequestUrl: z.string().nullable(),
  costUsd: z.number().describe("Known once it has ended."),
  problem: refusalSchema
    .nullable()
    .describe("Why it failed, did not run or was not reported, or is being tried again."),
});
export type Firing = z.infer<typeof firingSchema>;

export const firingQuerySchema = pageQuerySchema.extend({
  only: z.enum(["ignored"]).optional().describe("Lists instead the forge's events that were turned down, and why."),
});
export type FiringQuery = z.input<typeof firingQuerySchema>;

export const automationSchema = z.object({
  ...automationRequestSchema.shape,
  automationId: z.string().describe("It serves wherever the name does."),
  source: z.enum(["file", "api", "deployment"]).describe("A `deployment` was made through `/v1/deployments`."),
  tenant: z.string().nullable(),
  createdBy: z.string().nullable().describe("Whose rights it has: whoever last saved it. Null for the file's."),
  paused: refusalSchema.nullable(),
  nextTimes: z.array(z.string()).describe("A schedule's next five. None while it is paused."),
  triggerPath: z.string().nullable().describe("Where its deliveries go."),
  budget: z.object({ firingUsd: z.number().nullable(), dailyUsd: z.number().nullable(), spentTodayUsd: z.number() }),
  lastRun: firingSchema.nullable(),
});
export type Automation = z.infer<typeof automationSchema>;

export const savedAutomationSchema = automationSchema.extend({
  secret: z.string().optional().describe("Signs its deliveries. It is shown only when it is made."),
});
export type SavedAutomation = z.infer<typeof savedAutomationSchema>;

export const receiptSchema = z.object({
  status: z.enum(["accepted", "repeated", "ignored"]),
  firingId: z.string().optional().describe("For a `webhook`. A forge's event is first checked with the forge."),
});
export type Receipt = z.infer<typeof receiptSchema>;

/** Any process can keep automations, but only a server fires them. */
export interface AutomationsApi {
  /** The newest first. */
  list(query?: PageQuery): Promise<Page<Automation>>;
  get(name: string): Promise<Automation>;
  create(request: AutomationRequest): Promise<SavedAutomation>;
  /** Replaces all of its fields. From then on it has the caller's rights. */
  update(name: string, fields: AutomationFields): Promise<SavedAutomation>;
  /** Its threads stay, and runs that are at work go on. */
  delete(name: string): Promise<void>;
  pause(name: string): Promise<Automation>;
  resume(name: string): Promise<Automation>;
  /** Fires it now, even while it is paused. */
  run(name: string, options?: { idempotencyKey?: string }): Promise<Firing>;
  /** The newest first. */
  runs(name: string, query?: FiringQuery): Promise<Page<Firing>>;
}
