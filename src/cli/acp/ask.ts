import type {
  AgentContext,
  ElicitationPropertySchema,
  PermissionOption,
  RequestPermissionResponse,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import { z } from "zod";
import { type ApprovalAnswer, questionsSchema } from "../../protocol/approvals.js";
import { PLAN_TOOL } from "../../protocol/controls.js";
import { QUESTION_TOOL } from "../../runtime/waits/kinds.js";
import { describePush } from "../../util/describe-push.js";
import type { ApprovalRequest } from "../terminal/calls.js";
import { visible } from "../terminal/text.js";
import { describeCall, type Folders, verbatim } from "./calls.js";

type Question = z.infer<typeof questionsSchema>["questions"][number];
type Choice<T> = Omit<PermissionOption, "optionId"> & { id: string; means: T };

export interface Asker {
  editor: AgentContext;
  sessionId: string;
  folders: Folders;
  /** Whether the editor can show a form. */
  hasForms: boolean;
  /** Aborts when the answer is no longer needed. */
  signal: AbortSignal;
}

const NO_REPLY: ApprovalAnswer = { decision: "deny", reason: "The person chose not to answer." };
const filledSchema = z.record(z.string(), z.union([z.string(), z.array(z.string())]));

/** Undefined if the editor took the question away, or chose what was not offered. */
async function choose<T>(
  asker: Asker,
  toolCall: ToolCallUpdate,
  choices: readonly Choice<T>[],
): Promise<T | undefined> {
  const { editor, sessionId, signal } = asker;
  const options = choices.map(({ id, name, kind }) => ({ optionId: id, name, kind }));
  const { outcome }: RequestPermissionResponse = await editor.request(
    "session/request_permission",
    { sessionId, toolCall, options },
    { cancellationSignal: signal, stopWaitingOnCancel: true },
  );
  return outcome.outcome === "selected" ? choices.find(({ id }) => id === outcome.optionId)?.means : undefined;
}

function askApproval(asker: Asker, request: ApprovalRequest): Promise<ApprovalAnswer | undefined> {
  const { toolName, input, reason, diff, rememberScope, pushes = [] } = request;
  const isPlan = toolName === PLAN_TOOL;
  const call = describeCall(request, asker.folders, diff);
  // A title is cut short, and the part left out could be the one that matters.
  const fields = Object.entries(call.content.length > 0 ? {} : input).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const grounds = verbatim(visible([reason, ...fields, ...pushes.map(describePush)].join("\n")));
  const choices: Choice<ApprovalAnswer>[] = [
    { id: "approve", kind: "allow_once", name: isPlan ? "Accept the plan" : "Approve", means: { decision: "approve" } },
    { id: "deny", kind: "reject_once", name: isPlan ? "Keep planning" : "Deny", means: { decision: "deny" } },
  ];
  if (rememberScope) {
    const name = `Approve, and for this thread also ${visible(rememberScope)}`;
    choices.splice(1, 0, {
      id: "remember",
      kind: "allow_always",
      name,
      means: { decision: "approve", remember: "thread" },
    });
  }
  return choose(asker, { ...call, content: isPlan ? call.content : [...call.content, grounds] }, choices);
}

/** With no forms, each question becomes a request for permission, whose options are its answers. */
async function askOneByOne(
  asker: Asker,
  toolCallId: string,
  questions: Question[],
): Promise<ApprovalAnswer | undefined> {
  const answers: [string, string][] = [];
  for (const { question, options } of questions) {
    const choices = options.map(
      ({ label }, index): Choice<string | null> => ({ id: `${index}`, kind: "allow_once", name: label, means: label }),
    );
    const content = options.flatMap(({ label, description }) =>
      description ? verbatim(`${label}: ${description}`) : [],
    );
    const skip = { id: "deny", kind: "reject_once", name: "Do not answer", means: null } as const;
    const chosen = await choose(asker, { toolCallId, title: question, content }, [...choices, skip]);
    if (typeof chosen !== "string") return chosen === null ? NO_REPLY : undefined;
    answers.push([question, chosen]);
  }
  return { decision: "approve", answers: Object.fromEntries(answers) };
}

function fieldsFor({ question, options, multiSelect }: Question, index: number): [string, ElicitationPropertySchema][] {
  const choices = options.map(({ label, description }) => ({ const: label, title: label, description }));
  const field: ElicitationPropertySchema = multiSelect
    ? { type: "array", title: question, items: { anyOf: choices } }
    : { type: "string", title: question, oneOf: choices };
  return [
    [`choice${index}`, field],
    [`words${index}`, { type: "string", title: "Or in your own words" }],
  ];
}

async function askInForm(asker: Asker, toolCallId: string, questions: Question[]): Promise<ApprovalAnswer | undefined> {
  const { editor, sessionId, signal } = asker;
  const requestedSchema = { type: "object", properties: Object.fromEntries(questions.flatMap(fieldsFor)) } as const;
  const reply = await editor.request(
    "elicitation/create",
    { mode: "form", sessionId, toolCallId, message: "The agent has a question.", requestedSchema },
    { cancellationSignal: signal, stopWaitingOnCancel: true },
  );
  const filled = (reply.action === "accept" && filledSchema.safeParse(reply.content).data) || {};
  const answers = questions.flatMap(({ question }, index) => {
    const answer = filled[`words${index}`] || filled[`choice${index}`];
    return answer?.length ? [[question, answer] as const] : [];
  });
  return answers.length > 0 ? { decision: "approve", answers: Object.fromEntries(answers) } : NO_REPLY;
}

/** Puts an approval or the agent's questions to the person. With no answer, it stays open for another door. */
export function askInEditor(asker: Asker, request: ApprovalRequest): Promise<ApprovalAnswer | undefined> {
  const asked = request.toolName === QUESTION_TOOL ? questionsSchema.safeParse(request.input).data : undefined;
  if (!asked) return askApproval(asker, request);
  return (asker.hasForms ? askInForm : askOneByOne)(asker, request.toolId, asked.questions);
}
