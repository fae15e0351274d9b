import { z } from "zod";
import { isRecord } from "../protocol/errors.js";
import { MessageParseError } from "./errors.js";
import type { SDKAssistantMessage, SDKMessage, SDKUserMessage } from "./upstream.js";

type AssistantBlock = SDKAssistantMessage["message"]["content"][number];
type UserBlock = Exclude<SDKUserMessage["message"]["content"], string>[number];

export type TextBlock = Extract<AssistantBlock, { type: "text" }>;
export type ThinkingBlock = Extract<AssistantBlock, { type: "thinking" }>;
export type ToolUseBlock = Extract<AssistantBlock, { type: "tool_use" }>;
export type ToolResultBlock = Extract<UserBlock, { type: "tool_result" }>;
export type ContentBlock = AssistantBlock | UserBlock;

/** Any object with a `type`. One whose type is in `shapes` must have that shape too. */
function byType(shapes: Record<string, z.ZodType>): z.ZodType {
  const known = new Map(Object.entries(shapes));
  return z.looseObject({ type: z.string().min(1) }).superRefine((value, context) => {
    for (const { path, message } of known.get(value.type)?.safeParse(value).error?.issues ?? []) {
      context.addIssue({ code: "custom", path, message });
    }
  });
}

const blocks = z.array(
  byType({
    text: z.object({ text: z.string() }),
    thinking: z.object({ thinking: z.string() }),
    tool_use: z.object({ id: z.string(), name: z.string(), input: z.unknown().refine((input) => input !== undefined) }),
    tool_result: z.object({ tool_use_id: z.string() }),
  }),
);

// Only what every engine version sends is required, so that old captures and new engines both pass.
const message = byType({
  user: z.object({ message: z.object({ content: z.union([z.string(), blocks]) }) }),
  assistant: z.object({ message: z.object({ content: blocks }) }),
  system: z.object({ subtype: z.string() }),
  result: z.object({
    subtype: z.string(),
    is_error: z.boolean(),
    session_id: z.string(),
    num_turns: z.number().optional(),
    duration_ms: z.number().optional(),
    total_cost_usd: z.number().nullish(),
  }),
  stream_event: z.object({ event: z.object({ type: z.string() }) }),
});

function assertMessage(data: unknown): asserts data is SDKMessage {
  const { error } = message.safeParse(data);
  if (!error) return;
  const kind = isRecord(data) && typeof data.type === "string" ? `${data.type} message` : "message";
  throw new MessageParseError(`This is not a valid ${kind}:\n${z.prettifyError(error)}`, data);
}

/** Checks a decoded message and returns it unchanged. Types and fields that it does not know pass through. */
export function parseMessage(data: unknown): SDKMessage {
  assertMessage(data);
  return data;
}

export function toUserMessage(prompt: string | SDKUserMessage): SDKUserMessage {
  if (typeof prompt === "string") {
    return { type: "user", message: { role: "user", content: prompt }, parent_tool_use_id: null };
  }
  if (parseMessage(prompt).type !== "user") throw new MessageParseError('A prompt must have the type "user".', prompt);
  return prompt;
}
