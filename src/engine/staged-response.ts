import type { ServerResponse } from "node:http";
import type { ToolInput } from "../protocol/events.js";

export type StagedBlock =
  { type: "text"; text: string } | { type: "tool_use"; id: string; name: string; input: ToolInput };

/** A response that the relay gives in the model's place. It costs nothing. */
export interface StagedResponse {
  id: string;
  content: StagedBlock[];
}

export function sendStaged(response: ServerResponse, staged: StagedResponse, model: unknown, stream: boolean): void {
  const usage = { input_tokens: 0, output_tokens: 0 };
  const message = { id: staged.id, type: "message", role: "assistant", model, stop_sequence: null, usage };
  if (!stream) {
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ ...message, content: staged.content, stop_reason: "tool_use" }));
    return;
  }
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...staged.content.flatMap((block, index) => [
      {
        type: "content_block_start",
        index,
        content_block: block.type === "text" ? { ...block, text: "" } : { ...block, input: {} },
      },
      {
        type: "content_block_delta",
        index,
        delta:
          block.type === "text"
            ? { type: "text_delta", text: block.text }
            : { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
      },
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: "tool_use", stop_sequence: null }, usage },
    { type: "message_stop" },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}
