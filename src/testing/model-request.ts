import type { IncomingHttpHeaders } from "node:http";
import { isRecord } from "../protocol/errors.js";
import {
  ASKS_FOR_OUTPUT,
  IN_PLAN_MODE,
  namesMcpTool,
  OUTPUT_TOOL_DESCRIPTION,
  PLAN_TOOL_DESCRIPTION,
  PLAN_TOPIC,
  TOOLS_TOPIC,
  toolsIn,
  topicIn,
} from "../util/notes.js";

export interface ModelToolResult {
  toolId: string;
  text: string;
  isError: boolean;
}

/** The input's part of the API's `usage`. */
export interface InputUsage {
  input_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
  cache_creation: { ephemeral_5m_input_tokens: number; ephemeral_1h_input_tokens: number };
}

/** One request that the scripted model received. */
export interface ModelRequest {
  /** The JSON body as it was sent. */
  body: Record<string, unknown>;
  headers: IncomingHttpHeaders;
  model: string;
  /** The system prompt as text. */
  system: string;
  /** The tools that the model may call now. Longrein lists all in `body.tools`, and says in a message which apply. */
  toolNames: string[];
  /** The latest text from the user, without the engine's system reminders. */
  prompt: string;
  /** The results that answer the latest assistant message. */
  toolResults: ModelToolResult[];
  /** How many assistant messages follow `prompt`: 0 on the first request for it. */
  turn: number;
  /** Every message as one string, tool calls and results included. */
  text: string;
  /** What a strict model billed for its input, once it has begun to answer. */
  billed?: InputUsage;
}

export type Block = Record<string, unknown>;

export const CHARACTERS_PER_TOKEN = 4;
const SYSTEM_REMINDER = /<system-reminder>[\s\S]*?<\/system-reminder>\n?/g;
/** The engine lists this entry for its own purposes; the model cannot call it. */
const PLACEHOLDER_TOOL = "DeferredToolPlaceholder";
const SIDE_REQUEST_CLASSES = new Set(["auxiliary", "compaction"]);

export function recordsOf(value: unknown): Block[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

export function blocksOf(content: unknown): Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : recordsOf(content);
}

function textOf(content: unknown): string {
  return blocksOf(content)
    .map((block) => {
      if (block.type === "tool_use") return `${String(block.name)} ${JSON.stringify(block.input)}`;
      if (block.type === "tool_result") return textOf(block.content);
      return typeof block.text === "string" ? block.text : "";
    })
    .filter((text) => text !== "")
    .join("\n");
}

export function promptOf(message: Block | undefined): string {
  if (message?.role !== "user") return "";
  const texts = blocksOf(message.content).map((block) =>
    typeof block.text === "string" ? block.text.replace(SYSTEM_REMINDER, "") : "",
  );
  return texts.findLast((text) => text.trim() !== "") ?? "";
}

function usableTools(tools: readonly Block[], messages: readonly Block[], promptAt: number): string[] {
  const textsIn = (some: readonly Block[]): string[] =>
    some.flatMap(({ role, content }) =>
      role === "assistant" ? [] : blocksOf(content).map(({ text }) => String(text)),
    );
  const topics = textsIn(messages).map(topicIn);
  const told = (heading: string): string | undefined => topics.findLast((topic) => topic?.heading === heading)?.text;
  const narrowed = told(TOOLS_TOPIC);
  const only = narrowed === undefined ? undefined : toolsIn(narrowed);
  const wantsOutput = textsIn(messages.slice(Math.max(0, promptAt))).some((text) => text.includes(ASKS_FOR_OUTPUT));
  return tools.flatMap((tool) => {
    const name = String(tool.name);
    if (tool.description === OUTPUT_TOOL_DESCRIPTION) return wantsOutput ? name : [];
    if (tool.description === PLAN_TOOL_DESCRIPTION) return told(PLAN_TOPIC) === IN_PLAN_MODE ? name : [];
    return name !== PLACEHOLDER_TOOL && (only?.some((entry) => namesMcpTool(entry, name)) ?? true) ? name : [];
  });
}

export function describeRequest(body: Record<string, unknown>, headers: IncomingHttpHeaders): ModelRequest {
  const messages = recordsOf(body.messages);
  const promptAt = messages.findLastIndex((message) => promptOf(message) !== "");
  const answeredAt = messages.findLastIndex((message) => message.role === "assistant");
  return {
    body,
    headers,
    model: String(body.model ?? ""),
    system: textOf(body.system),
    toolNames: usableTools(recordsOf(body.tools), messages, promptAt),
    prompt: promptOf(messages[promptAt]),
    toolResults: messages
      .slice(answeredAt + 1)
      .flatMap((message) => blocksOf(message.content))
      .filter((block) => block.type === "tool_result")
      .map((block) => ({
        toolId: String(block.tool_use_id),
        text: textOf(block.content),
        isError: block.is_error === true,
      })),
    turn: messages.slice(promptAt + 1).filter((message) => message.role === "assistant").length,
    text: messages.map((message) => `${String(message.role)}: ${textOf(message.content)}`).join("\n"),
  };
}

/** Whether the engine asks for itself (a title, a summary, a check that a model exists) and not for the agent. */
export function isSideRequest({ body, headers, toolNames, system, prompt }: ModelRequest): boolean {
  const requestClass = headers["x-claude-code-request-class"];
  if (typeof requestClass === "string") return SIDE_REQUEST_CLASSES.has(requestClass);
  // Without that header, as behind a relay, only the request's shape tells.
  if (toolNames.length > 0 || !system.includes("cc_entrypoint=")) return false;
  const wantsJson = isRecord(body.output_config) && body.output_config.format !== undefined;
  return wantsJson || body.max_tokens === 1 || prompt.trimStart().startsWith("Web page content:");
}
