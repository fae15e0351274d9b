import type { ApprovalAnswer } from "../../protocol/approvals.js";
import { BOX_TOOLS } from "../../protocol/box-tools.js";
import { MAX_PLAN_LENGTH, PLAN_TOOL, planIn } from "../../protocol/controls.js";
import { LongreinError } from "../../protocol/errors.js";
import type { ToolInput } from "../../protocol/events.js";
import type { Wait } from "../../store/waits.js";

export const QUESTION_TOOL = "AskUserQuestion";

/**
 * A wait is anything that a call needs from outside before it can go on. All have one record, and park, expire, cancel
 * and recover in one way. This is the little in which they differ.
 */
export interface WaitKind {
  /** Whether a new engine can be served its call, so that it lasts through parking and crashes. */
  outlivesEngine: boolean;
  /** Called before a yes is stored. It throws if the answer does not fit, and the wait stays open. */
  check(wait: Wait, answer: ApprovalAnswer): void;
  /** What the call goes on with after a yes. */
  inputAfter(wait: Wait): ToolInput;
}

const approval: WaitKind = {
  outlivesEngine: true,
  check(): void {},
  inputAfter: ({ shown, answer }) => answer.input ?? shown.input,
};

const question: WaitKind = {
  outlivesEngine: true,
  check({ answerOptional }, { answers = {} }): void {
    if (answerOptional || Object.keys(answers).length > 0) return;
    const message =
      "This is a question. Give one --answer for each question, in order (over HTTP: `answers`, keyed by its text), or deny it.";
    throw new LongreinError("invalid", "answers_missing", message);
  },
  inputAfter(wait): ToolInput {
    const answers = Object.entries(wait.answer.answers ?? {}).map(([text, reply]) => [text, [reply].flat().join(", ")]);
    return { ...approval.inputAfter(wait), answers: Object.fromEntries(answers) };
  },
};

const plan: WaitKind = {
  ...approval,
  check(_wait, { input }): void {
    if (!input || planIn({ toolName: PLAN_TOOL, input })) return;
    const message = `An edited plan is {"plan": TEXT}, not blank and of at most ${MAX_PLAN_LENGTH} characters. The approval is still pending.`;
    throw new LongreinError("invalid", "edit_refused", message);
  },
};

/** A host, a push or a setting, which a command that is running wants. */
const permission: WaitKind = {
  ...approval,
  outlivesEngine: false,
  check(_wait, { input }): void {
    if (!input) return;
    throw new LongreinError(
      "invalid",
      "edit_refused",
      "A request from the sandbox cannot be edited. Approve or deny it.",
    );
  },
};

export function waitKindOf(toolName: string): WaitKind {
  if (toolName === PLAN_TOOL) return plan;
  return BOX_TOOLS.has(toolName) ? permission : toolName === QUESTION_TOOL ? question : approval;
}
