import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { isRecord } from "../protocol/errors.js";
import type { ToolInput } from "../protocol/events.js";

export type StagedBlock =
  { type: "text"; text: string } | { type: "tool_use"; id: string; name: string; input: ToolInput };

/** A response that the relay gives in the model's place. It costs nothing. */
export interface StagedResponse {
  id: string;
  content: StagedBlock[];
  /** The thinking that came before the content, and the transcript's entries that the model was answering then. */
  thinking?: { blocks: Record<string, unknown>[]; answered: unknown };
}

const STAGED_ID = "msg_longrein";

export function newCall({ name, input }: { name: string; input: ToolInput }): StagedBlock {
  return { type: "tool_use", id: `toolu_${randomUUID().replaceAll("-", "")}`, name, input };
}

/** Undefined if there is nothing to serve. */
export function stage(content: StagedBlock[]): StagedResponse | undefined {
  return content.length > 0 ? { id: STAGED_ID + randomUUID().replaceAll("-", ""), content } : undefined;
}

/** Such a response takes no turn, and the log already has its text. */
export function isStaged(responseId: string): boolean {
  return responseId.startsWith(STAGED_ID);
}

/** Every line of every string in a message, a transcript entry, or a list of them. */
function linesIn(value: unknown, fields?: readonly string[]): string[] {
  if (typeof value === "string") return value.split("\n").map((line) => line.trim());
  if (Array.isArray(value)) return value.flatMap((each) => linesIn(each, fields));
  return isRecord(value) ? (fields ?? Object.keys(value)).flatMap((field) => linesIn(value[field], fields)) : [];
}

/**
 * Thinking is valid only after the very messages that it answered. The new engine may have added to them, such as a new
 * date or a summary, and then the response goes without it.
 */
function thinkingFor({ thinking }: StagedResponse, messages: unknown): Record<string, unknown>[] {
  if (!thinking || !Array.isArray(messages)) return [];
  const latest = messages.slice(messages.findLastIndex((each) => isRecord(each) && each.role === "assistant") + 1);
  const known = new Set(["", ...linesIn(thinking.answered)]);
  return linesIn(latest, ["content", "text"]).every((line) => known.has(line)) ? thinking.blocks : [];
}

/** How a block is streamed: what it starts as, and the deltas that fill it. */
function partsOf(block: Record<string, unknown>): [start: object, ...deltas: object[]] {
  const { type, text, input, thinking, signature } = block;
  if (type === "text")
    return [
      { type, text: "" },
      { type: "text_delta", text },
    ];
  if (type === "tool_use")
    return [
      { ...block, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(input) },
    ];
  if (type !== "thinking") return [block];
  return [
    { ...block, thinking: "", signature: "" },
    { type: "thinking_delta", thinking },
    { type: "signature_delta", signature },
  ];
}

export function sendStaged(response: ServerResponse, staged: StagedResponse, request: unknown): void {
  const { model, stream, messages } = isRecord(request) ? request : {};
  const content = [...thinkingFor(staged, messages), ...staged.content];
  const usage = { input_tokens: 0, output_tokens: 0 };
  const message = { id: staged.id, type: "message", role: "assistant", model, stop_sequence: null, usage };
  if (!stream) {
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ ...message, content, stop_reason: "tool_use" }));
    return;
  }
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...content
      .map(partsOf)
      .flatMap(([start, ...deltas], index) => [
        { type: "content_block_start", index, content_block: start },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
    { type: "message_delta", delta: { stop_reason: "tool_use", stop_sequence: null }, usage },
    { type: "message_stop" },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}
