import type { ToolInput } from "../../protocol/events.js";

type Details = { longrein: Record<string, string | boolean | undefined> };

/** The chunks of the AI SDK's UI message stream that Longrein sends. The server never loads the AI SDK itself. */
export type Chunk =
  | { type: "start"; messageId: string; messageMetadata: { threadId: string; runId: string } }
  | { type: "start-step" | "finish-step" | "abort" }
  | { type: `${"text" | "reasoning"}-${"start" | "end"}`; id: string; providerMetadata?: Details }
  | { type: `${"text" | "reasoning"}-delta`; id: string; delta: string }
  | {
      type: "tool-input-available";
      toolCallId: string;
      toolName: string;
      input: ToolInput;
      dynamic: true;
      providerExecuted: true;
      providerMetadata: Details;
    }
  | { type: "tool-approval-request"; toolCallId: string; approvalId: string }
  | { type: "tool-output-available"; toolCallId: string; output: string; dynamic: true }
  | { type: "tool-output-error"; toolCallId: string; errorText: string; dynamic: true }
  | { type: "tool-output-denied"; toolCallId: string }
  | { type: "data-notice"; data: { message: string }; transient: true }
  | { type: "message-metadata"; messageMetadata: object }
  | { type: "error"; errorText: string }
  | { type: "finish"; finishReason: "stop" | "tool-calls" | "error" | "other" };

export function notice(message: string): Chunk {
  return { type: "data-notice", data: { message }, transient: true };
}
