import { z } from "zod";
import type { FilterResult } from "../../../box/filter.js";
import type { ToolInput } from "../../../protocol/events.js";
import { shorten } from "../../../util/text.js";
import type { HookEvent } from "../../../workspaces/setup/plugins/hooks.js";

const BLOCKING_STATUS = 2;
const MAX_REASON_LENGTH = 4000;

/** All that a hook can bring about. There is no way to say yes. */
export interface HookAnswer {
  /** Against the call, the prompt or the end of the turn. After a call, it is only told to the model. */
  objection?: string;
  /** Why a person should decide. */
  question?: string;
  /** Why the turn should end here. */
  halt?: string;
  input?: ToolInput;
  forModel?: string;
  forPerson?: string;
}

/** A field of the wrong type must not void a refusal beside it. */
const text = z.string().optional().catch(undefined);
const outputSchema = z.object({
  continue: z.unknown().optional(),
  stopReason: text,
  systemMessage: text,
  decision: text,
  reason: text,
  hookSpecificOutput: z
    .object({
      permissionDecision: text,
      permissionDecisionReason: text,
      additionalContext: text,
      updatedInput: z.record(z.string(), z.unknown()).optional().catch(undefined),
    })
    .optional()
    .catch(undefined),
});

function jsonIn(stdout: string): z.infer<typeof outputSchema> | undefined {
  try {
    return outputSchema.parse(JSON.parse(stdout));
  } catch {
    return undefined;
  }
}

/** Reads a hook's status and output as Claude Code documents them. */
export function answerOf(plugin: string, event: HookEvent, { status, stdout, stderr }: FilterResult): HookAnswer {
  const says = (verb: string, reason = ""): string =>
    `A hook of the plugin ${plugin} ${verb}. ${shorten(reason.trim(), MAX_REASON_LENGTH)}`.trim();
  if (status === BLOCKING_STATUS) return { objection: says("objects", stderr) };
  if (status !== 0) return { forPerson: says(`failed with status ${status} at ${event}, and the run goes on`, stderr) };
  const output = jsonIn(stdout);
  if (!output) return event === "SessionStart" || event === "UserPromptSubmit" ? { forModel: stdout.trim() } : {};
  const own = output.hookSpecificOutput;
  const decision = (own?.permissionDecision ?? output.decision)?.toLowerCase();
  const reason = own?.permissionDecisionReason ?? output.reason;
  return {
    objection:
      decision === "deny" || decision === "block" ? says("objects", reason ?? output.systemMessage) : undefined,
    question: decision === "ask" ? says("asks about it", reason) : undefined,
    halt: output.continue === false ? says("stops here", output.stopReason) : undefined,
    input: own?.updatedInput,
    forModel: own?.additionalContext,
    forPerson: output.systemMessage && says("has a message", output.systemMessage),
  };
}

/** Of all the hooks of one event. Where several change a call's input, the last counts. */
export function together(answers: readonly HookAnswer[]): HookAnswer {
  const joined = (key: Exclude<keyof HookAnswer, "input">): string | undefined =>
    answers.flatMap((answer) => answer[key] || []).join("\n\n") || undefined;
  return {
    objection: joined("objection"),
    question: joined("question"),
    halt: joined("halt"),
    input: answers.findLast(({ input }) => input)?.input,
    forModel: joined("forModel"),
  };
}
