import { z } from "zod";
import { approvalAnswerSchema } from "./approvals.js";
import type { EventPayload, ToolInput, Usage } from "./events.js";
import { nameSchema, runRequestSchema } from "./runs.js";
import { folderSchema } from "./threads.js";

export const MAX_FRAME_BYTES = 1024 ** 2;

/** Members that a frame does not define are passed over, since chat gateways add their own. */
export const clientFrameSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("claude-code.start"),
    id: nameSchema,
    prompt: runRequestSchema.shape.prompt,
    cwd: folderSchema.optional(),
    allowedTools: runRequestSchema.shape.tools,
    sessionId: nameSchema.optional(),
  }),
  z.object({
    type: z.literal("claude-code.attach"),
    id: nameSchema,
    sessionId: nameSchema,
    runId: nameSchema.optional(),
    after: z.number().int().min(-1).optional(),
  }),
  z.object({ type: z.literal("claude-code.abort"), id: nameSchema, sessionId: nameSchema.optional() }),
  z.object({
    type: z.literal("tool.approval.response"),
    id: nameSchema,
    toolCallId: nameSchema,
    approved: z.boolean(),
    sessionApprove: z.boolean().optional(),
    reason: approvalAnswerSchema.shape.reason,
    answers: approvalAnswerSchema.shape.answers,
  }),
]);

type AnyClientFrame = z.infer<typeof clientFrameSchema>;
export type ClientFrame<T extends AnyClientFrame["type"] = AnyClientFrame["type"]> = Extract<
  AnyClientFrame,
  { type: T }
>;

export type Risk = "low" | "medium" | "high";

const RISKS = new Map<string, Risk>([
  ["AskUserQuestion", "low"],
  ["Write", "medium"],
  ["Edit", "medium"],
  ["MultiEdit", "medium"],
  ["NotebookEdit", "medium"],
]);

/** A hint for whoever is asked. A question changes nothing, an edit can be undone, and the rest may be for good. */
export function riskOf(toolName: string): Risk {
  return RISKS.get(toolName) ?? "high";
}

interface OfCall {
  toolCallId: string;
  toolName: string;
  /** On a subagent's calls: the call that started it. */
  parentToolCallId?: string;
}

type ApprovalDetails = Omit<EventPayload<"approval.requested">, "toolId" | "toolName" | "input" | "rule">;

/** A frame from the server, before it is addressed to a request. */
export type FrameBody =
  | { type: "chat.stream.start"; sessionId: string; runId: string; model: string }
  | { type: "chat.stream.delta"; delta: string; messageId: string }
  | { type: "chat.notice"; message: string; discardedMessageIds?: string[] }
  | ({ type: "tool.call"; args: ToolInput } & OfCall)
  | ({ type: "tool.approval.request"; args: ToolInput; risk: Risk } & OfCall & ApprovalDetails)
  | ({ type: "tool.approval.resolved" } & EventPayload<"approval.resolved">)
  | ({ type: "tool.result"; result: string } & OfCall)
  | ({ type: "tool.error"; error: string } & OfCall)
  | {
      type: "chat.stream.end";
      status: "completed" | "failed" | "cancelled";
      usage: Pick<Usage, "inputTokens" | "outputTokens"> & { totalTokens: number };
      cost: { totalCost: number };
    }
  | { type: "error"; code: string; message: string };

export type ServerFrame = FrameBody & { requestId?: string; seq?: number };
