import type { RunEvent } from "../../protocol/events.js";
import { type FrameBody, MAX_FRAME_BYTES, riskOf, type ServerFrame } from "../../protocol/gateway.js";
import type { Spent } from "../../util/spent.js";
import { shorten } from "../../util/text.js";

/** What each text keeps in a frame that would be too large. */
const SHORTENED_LENGTH = 20_000;

/** A peer may hold us to the limit that we hold it to, so a frame over it is shortened, and says so. */
export function encodeFrame(frame: ServerFrame): string {
  const fits = (json: string): boolean => Buffer.byteLength(json) <= MAX_FRAME_BYTES;
  const whole = JSON.stringify(frame);
  if (fits(whole)) return whole;
  const shortenTexts = (_: string, value: unknown): unknown =>
    typeof value === "string" ? shorten(value, SHORTENED_LENGTH) : value;
  const shortened = JSON.stringify({ ...frame, truncated: true }, shortenTexts);
  return fits(shortened) ? shortened : JSON.stringify({ ...frame, args: {}, truncated: true }, shortenTexts);
}

function end(status: "completed" | "failed" | "cancelled", { usage, costUsd }: Spent): FrameBody {
  const { inputTokens, outputTokens } = usage;
  return {
    type: "chat.stream.end",
    status,
    usage: { inputTokens, outputTokens, totalTokens: inputTokens + outputTokens },
    cost: { totalCost: costUsd },
  };
}

/** What a peer is told of one event. It depends on no other event, so a stream can begin anywhere. */
export function framesFor({ type, payload, parentToolId }: RunEvent): FrameBody[] {
  const ofCall = (call: { toolId: string; toolName: string }) =>
    ({ toolCallId: call.toolId, toolName: call.toolName, parentToolCallId: parentToolId }) as const;
  switch (type) {
    case "ui.message.assistant.delta":
      // What a subagent says reaches the peer as its call's result.
      if (parentToolId !== undefined) return [];
      return [{ type: "chat.stream.delta", delta: payload.textDelta, messageId: payload.messageId }];
    case "ui.tool.call":
      return [{ type: "tool.call", ...ofCall(payload), args: payload.input }];
    case "approval.requested": {
      const { toolId, toolName, input, rule, ...details } = payload;
      return [{ type: "tool.approval.request", ...ofCall(payload), args: input, risk: riskOf(toolName), ...details }];
    }
    case "approval.resolved":
      return [{ type: "tool.approval.resolved", ...payload }];
    case "ui.tool.blocked":
      return [{ type: "tool.error", ...ofCall(payload), error: payload.reason }];
    case "ui.tool.result":
      return payload.isError
        ? [{ type: "tool.error", ...ofCall(payload), error: payload.output }]
        : [{ type: "tool.result", ...ofCall(payload), result: payload.output }];
    case "run.notice":
      return [{ type: "chat.notice", message: payload.message }];
    case "run.retrying":
    case "run.resumed":
      return [{ type: "chat.notice", ...payload }];
    case "run.completed":
      return [end("completed", payload)];
    case "run.cancelled":
      return [end("cancelled", payload)];
    case "run.failed":
      return [{ type: "error", code: payload.code, message: payload.message }, end("failed", payload)];
    default:
      return [];
  }
}
