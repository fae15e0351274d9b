import type { Interrupt, ResumeEntry } from "@ag-ui/core";
import { z } from "zod";
import { type Approval, type ApprovalAnswer, approvalAnswerSchema } from "../../protocol/approvals.js";
import { reasonWithApprovers } from "../../protocol/approvers.js";
import { parseRequest } from "../../protocol/parse.js";
import { QUESTION_TOOL } from "../../runtime/waits/kinds.js";

const { input, answers, reason } = approvalAnswerSchema.shape;

/** `approved` and `editedArgs` are the names that AG-UI's front ends know. */
const decisionSchema = z.object({
  approved: z.boolean(),
  editedArgs: input,
  reason,
  remember: z.boolean().optional().describe("Do not ask again in this conversation about the like."),
});
const replySchema = z.object({ approved: z.boolean().default(true), answers, reason });

/** With `isShown`, the front end has been sent the call. */
export function interruptFor(approval: Approval, isShown: boolean): Interrupt {
  const { approvalId, toolId, toolName, input, rule, diff, rememberScope, mayAnswer, expiresAt } = approval;
  const isQuestion = toolName === QUESTION_TOOL;
  return {
    id: approvalId,
    reason: isQuestion ? "input_required" : isShown ? "tool_call" : "confirmation",
    message: reasonWithApprovers(approval),
    toolCallId: isShown ? toolId : undefined,
    responseSchema: z.toJSONSchema(isQuestion ? replySchema : decisionSchema, { io: "input" }),
    expiresAt,
    metadata: { longrein: { toolName, input, rule, diff, rememberScope, mayAnswer } },
  };
}

export function answerIn(entry: ResumeEntry, { toolName }: Approval): ApprovalAnswer {
  if (entry.status === "cancelled") return { decision: "deny" };
  if (toolName === QUESTION_TOOL) {
    const { approved, ...reply } = parseRequest(z.object({ payload: replySchema }), entry).payload;
    return { decision: approved ? "approve" : "deny", ...reply };
  }
  const { approved, editedArgs, reason, remember } = parseRequest(z.object({ payload: decisionSchema }), entry).payload;
  return {
    decision: approved ? "approve" : "deny",
    input: editedArgs,
    reason,
    remember: remember ? "thread" : undefined,
  };
}
