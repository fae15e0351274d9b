import type { ContentPart, Message, RunAgentInput, ToolMessage } from "@ag-ui/core";
import type { ChatMessage } from "../../protocol/chat.js";
import {
  type ClientTool,
  clientToolsSchema,
  MAX_TOOL_OUTPUT_LENGTH,
  type ToolResult,
} from "../../protocol/client-tools.js";
import { isRecord, LongreinError } from "../../protocol/errors.js";
import { parseRequest } from "../../protocol/parse.js";
import { nameSchema } from "../../protocol/runs.js";
import { shorten } from "../../util/text.js";

const MAX_CONTEXT_LENGTH = 200_000;
/** Each is looked up, to learn whether the thread has had it. */
const MAX_TRAILING_MESSAGES = 1000;
/** For the words that say what was left out. */
const ROOM_FOR_NOTE = 100;

function partsOf(content: string | ContentPart[]): ContentPart[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function toChatPart(part: ContentPart): ChatMessage["parts"][number] {
  if (part.type === "text") return part;
  const { source } = part;
  if (source.type !== "data") return { type: "file" };
  return { type: "file", mediaType: source.mimeType, url: `data:${source.mimeType};base64,${source.value}` };
}

/** The user's messages that end the conversation, the oldest first. */
export function trailingMessages(messages: readonly Message[]): (ChatMessage & { id: string })[] {
  const start = messages.findLastIndex(({ role }) => role === "assistant" || role === "tool") + 1;
  if (messages.length - start > MAX_TRAILING_MESSAGES) {
    const message = `Over ${MAX_TRAILING_MESSAGES} messages follow the last answer. Join them, or send fewer.`;
    throw new LongreinError("too_large", "too_many_messages", message);
  }
  return messages.slice(start).flatMap((message) => {
    if (message.role !== "user") return [];
    return { id: parseRequest(nameSchema, message.id), role: "user", parts: partsOf(message.content).map(toChatPart) };
  });
}

export function clientToolsOf({ tools }: RunAgentInput): ClientTool[] | undefined {
  if (tools.length === 0) return undefined;
  const declared = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    inputSchema: parameters ?? {},
  }));
  return parseRequest(clientToolsSchema, declared);
}

/** A front end sends a result again with every request, so one that is too long is cut rather than refused. */
export function resultOf({ toolCallId, content, error }: ToolMessage): ToolResult {
  const texts = partsOf(content).map((part) => (part.type === "text" ? part.text : `[${part.type} left out]`));
  const output = shorten([error, ...texts].filter(Boolean).join("\n"), MAX_TOOL_OUTPUT_LENGTH - ROOM_FOR_NOTE);
  return { toolId: toolCallId, output, isError: Boolean(error) };
}

/** What the application says beside the conversation: its instructions, its context and its state. */
export function contextOf({ messages, context, state }: RunAgentInput): string | undefined {
  const isBlank = state === undefined || state === null || (isRecord(state) && Object.keys(state).length === 0);
  const text = [
    ...messages.flatMap((message) =>
      message.role === "system" || message.role === "developer" ? message.content : [],
    ),
    ...context.map(({ description, value }) => `${description}:\n${value}`),
    ...(isBlank ? [] : [`Its state:\n${JSON.stringify(state)}`]),
  ].join("\n\n");
  if (text.length <= MAX_CONTEXT_LENGTH) return text || undefined;
  const message = `The context, state and system messages are over ${MAX_CONTEXT_LENGTH} characters. Offer a tool that fetches them instead.`;
  throw new LongreinError("too_large", "context_too_large", message);
}
