import { z } from "zod";
import { todoSchema } from "./control-schemas.js";
import { approversSchema, tierSchema } from "./tiers.js";

export const usageSchema = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cacheReadTokens: z.number(),
  cacheWriteTokens: z.number(),
});
export type Usage = z.infer<typeof usageSchema>;

export const cacheReadShareSchema = z
  .number()
  .describe("The share of all input tokens that the model read from its cache, from 0 to 1.");

/** How full the model's context was at its last response. */
export const contextUseSchema = z.object({ usedTokens: z.number(), windowTokens: z.number() });
export type ContextUse = z.infer<typeof contextUseSchema>;

export const toolInputSchema = z.record(z.string(), z.unknown());
export type ToolInput = z.infer<typeof toolInputSchema>;

/** Where a `git push` goes and what it may change there. A `*` in a ref stands for any text. */
const pushSchema = z.object({
  remote: z.string().describe("The repository's http or https address."),
  sshRemote: z.string().optional().describe("The remote as git has it, when that is an SSH address."),
  refs: z.array(z.string()),
  deletes: z.array(z.string()),
});
export type Push = z.infer<typeof pushSchema>;

const tool = { toolId: z.string(), toolName: z.string() };
const delta = z.object({ messageId: z.string(), textDelta: z.string() });
const restart = z.object({ message: z.string(), discardedMessageIds: z.array(z.string()) });
export const spentShape = {
  usage: usageSchema,
  costUsd: z.number(),
  unpricedTokens: z
    .number()
    .optional()
    .describe("Tokens of models with no known price. With any, the cost is unknown, and `costUsd` is a guess."),
};
const outage = z.object({
  since: z.string().describe("When the call first failed."),
  retries: z.number().describe("How many there will have been, with the coming one."),
  retryAt: z.string(),
  fallbackModel: z.string().optional().describe("Set when the run now changes to this model."),
});
export type Outage = z.infer<typeof outage>;

export const eventPayloads = {
  "run.started": z.object({ threadId: z.string(), skills: z.array(z.string()) }),
  "ui.message.user": z.object({
    text: z.string(),
    imageCount: z.number().optional(),
    steerId: z.string().optional().describe("Set on a message that joined the run while it was busy."),
    by: z.string().optional().describe("Who sent it, if a signed-in person did or it joined another's run."),
  }),
  "ui.iteration": z.object({ current: z.number(), max: z.number() }),
  "ui.skill.activated": z.object({
    skillName: z.string(),
    description: z.string(),
    scope: z.enum(["global", "workspace"]),
  }),
  "ui.message.assistant.delta": delta,
  "ui.message.thinking.delta": delta,
  "ui.message.assistant.final": z.object({
    messageId: z.string(),
    text: z.string(),
    cutShort: z.boolean().optional().describe("A cancel or a broken stream ended it early."),
  }),
  "model.responded": z.object({ usage: usageSchema, model: z.string().optional() }),
  "ui.tool.call": z.object({
    ...tool,
    input: toolInputSchema,
    runsInClient: z.boolean().optional().describe("It is a client tool. Run it only once `tool.requested` comes."),
  }),
  "ui.tool.blocked": z.object({ ...tool, reason: z.string(), rule: z.string().optional() }),
  "ui.tool.call.start": z.object({
    ...tool,
    input: toolInputSchema,
    tier: tierSchema,
    rememberedFrom: z.string().optional().describe("Whose earlier approval let it run without asking again."),
  }),
  "ui.tool.call.progress": z.object({
    toolId: z.string(),
    progress: z.object({ elapsedSeconds: z.number(), output: z.string().describe("What is new since the last one.") }),
  }),
  "ui.tool.result": z.object({
    ...tool,
    output: z.string(),
    isError: z.boolean(),
    diff: z.string().optional().describe("For Write and Edit on a file that was there: the hunks of the change."),
    outcomeUnknown: z.boolean().optional().describe("The call began, and its process died before it answered."),
    answeredBy: z.string().optional().describe("For a client tool: who sent the result."),
  }),
  "tool.requested": z.object({ ...tool, input: toolInputSchema }),
  "approval.requested": z.object({
    approvalId: z.string(),
    ...tool,
    input: toolInputSchema,
    reason: z.string(),
    expiresAt: z.string(),
    rule: z.string(),
    diff: z.string().optional().describe("For Write and Edit: the change, as a unified diff."),
    rememberScope: z.string().optional().describe("What `remember` would cover. Absent when it is not offered."),
    approvers: z.array(approversSchema).optional().describe("Whoever answers must fit every one of these."),
    excluded: z.array(z.string()).optional().describe("With `excludeStarter`: who started or steered the run."),
    pushes: z.array(pushSchema).optional().describe("For `git push`: all that approving it lets through."),
    gitCredentialFor: z
      .array(z.string())
      .optional()
      .describe("The remotes of `pushes` that have no credential. An admin may answer with `useGitCredential`."),
  }),
  "approval.resolved": z.object({
    approvalId: z.string(),
    decision: z.enum(["approve", "deny", "expired", "cancelled"]),
    by: z.string(),
    remark: z.string().optional().describe("The `reason` that the person gave with their answer."),
  }),
  "ui.todos": z.object({ todos: z.array(todoSchema).describe("The whole list, in place of any earlier one.") }),
  "plan.proposed": z.object({ toolId: z.string(), plan: z.string() }),
  "plan.accepted": z.object({
    toolId: z.string(),
    plan: z.string().describe("With the person's edits."),
    edited: z.boolean(),
  }),
  "run.retrying": restart.extend({ outage: outage.optional().describe("Set when the run waits for the model.") }),
  "run.resumed": restart,
  "run.notice": z.object({
    message: z.string(),
    unprepared: z.string().optional().describe("What could not be made ready for the run, such as a repository."),
  }),
  "run.completed": z.object({
    threadId: z.string(),
    text: z.string(),
    output: z.unknown().optional(),
    ...spentShape,
    context: contextUseSchema.optional(),
  }),
  "run.failed": z.object({ code: z.string(), message: z.string(), ...spentShape }),
  "run.cancelled": z.object(spentShape),
};

export type EventType = keyof typeof eventPayloads;
export type EventPayload<T extends EventType> = z.infer<(typeof eventPayloads)[T]>;

/** An event before the log gives it a place. */
export type EventDraft<T extends EventType = EventType> = {
  [Each in T]: { type: Each; payload: EventPayload<Each>; parentToolId?: string };
}[T];

export type RunEvent<T extends EventType = EventType> = {
  v: 1;
  runId: string;
  seq: number;
  at: string;
} & EventDraft<T>;
