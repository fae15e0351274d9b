import type { ResumeEntry, RunAgentInput } from "@ag-ui/core";
import type { ChatMessage, ChatRequest } from "../../protocol/chat.js";
import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import type { Run } from "../../protocol/runs.js";
import { promptOf } from "../../runtime/api/chat-prompt.js";
import type { ActorApi, Stretch } from "../../runtime/core.js";
import { clientToolsOf, contextOf, resultOf, trailingMessages } from "./input.js";
import { answerIn } from "./interrupts.js";

export type Place = Pick<ChatRequest, "workingDirectory" | "agent" | "userId">;

/** What a request comes to. */
export interface Exchange extends Stretch {
  /** For a request that both answers the run and has a new message: sends that, once the run has gone as far as it can. */
  sendNext?(): Promise<Stretch>;
}

/** The user's words that the thread has not had, as one message. */
async function newMessage(api: ActorApi, chatId: string, input: RunAgentInput): Promise<ChatMessage | undefined> {
  const messages = trailingMessages(input.messages);
  let start = 0;
  for (const [index, { id }] of messages.entries()) {
    const run = await api.chats.runOf(chatId, id);
    if (!run) continue;
    const parts = messages.slice(start, index + 1).flatMap((each) => each.parts);
    if (index + 1 < messages.length || run.prompt === promptOf({ role: "user", parts }).prompt) start = index + 1;
  }
  const unsent = messages.slice(start);
  const last = unsent.at(-1);
  return last && { ...last, parts: unsent.flatMap(({ parts }) => parts) };
}

/** Gives a note if the answer came too late. A refusal would leave the front end stuck on the question. */
async function resume(api: ActorApi, run: Run | undefined, entry: ResumeEntry): Promise<string | undefined> {
  const approval = run && (await api.approvals.get(entry.interruptId));
  if (!approval || approval.threadId !== run.threadId)
    throw new LongreinError(
      "not_found",
      "approval_not_found",
      `There is no approval ${entry.interruptId.slice(0, 100)}.`,
    );
  if (approval.status !== "pending") return `This approval is already ${approval.status}.`;
  try {
    await api.approvals.answer(approval.approvalId, answerIn(entry, approval));
    return undefined;
  } catch (error) {
    if (codeOf(error) !== "approval_settled") throw error;
    return messageOf(error);
  }
}

/** Passes on the results that the run waits for, and says whether there were any. */
async function sendResults(api: ActorApi, { runId }: Run, { messages }: RunAgentInput): Promise<boolean> {
  const wanted = new Set((await api.runs.toolRequests(runId)).items.map(({ toolId }) => toolId));
  const results = messages.flatMap((each) => (each.role === "tool" && wanted.has(each.toolCallId) ? each : []));
  for (const result of results) {
    await api.runs.sendToolResult(runId, resultOf(result)).catch((error: unknown) => {
      if (codeOf(error) !== "tool_request_settled") throw error;
    });
  }
  return results.length > 0;
}

/** Acts on a request. With nothing new in it, it is a front end that has lost its connection and wants the rest. */
export async function submit(api: ActorApi, place: Place, input: RunAgentInput): Promise<Exchange> {
  // Chats are each caller's own, and within those each user's.
  const id = JSON.stringify(["ag-ui", place.userId, input.threadId]);
  const message = await newMessage(api, id, input);
  const extras = message && { clientTools: clientToolsOf(input), context: contextOf(input) };
  const send = message && ((): Promise<Stretch> => api.chats.send({ id, ...place }, message, extras));
  const run = await api.chats.runOf(id);

  // A new message ends the run, and with it whatever the person has walked away from.
  const entries = (input.resume ?? []).filter(({ status }) => !message || status === "resolved");
  const notices: string[] = [];
  for (const entry of entries) notices.push(...[(await resume(api, run, entry)) ?? []].flat());
  const hasResults = run !== undefined && (await sendResults(api, run, input));

  if (run && (!send || hasResults || entries.length > 0))
    return { threadId: run.threadId, runId: run.runId, notices, sendNext: send };
  if (send) return send();
  throw new LongreinError(
    "invalid",
    "nothing_to_do",
    "This conversation is new, so it must end with a user's message.",
  );
}
