import { createHash, randomUUID } from "node:crypto";
import type { LongreinApi } from "../../protocol/api.js";
import { type Approval, questionsSchema } from "../../protocol/approvals.js";
import type { ChatMessage, ChatRequest } from "../../protocol/chat.js";
import { isFinished } from "../../protocol/endings.js";
import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import type { Run, RunRequest } from "../../protocol/runs.js";
import type { Thread } from "../../protocol/threads.js";
import { findChatThread, findLastTurn, markDelivered, saveChat, saveTurn } from "../../store/chats.js";
import type { RunNeeds } from "../../store/records.js";
import { unfinishedRuns } from "../../store/runs.js";
import { type Actor, fullName, requireScope } from "../actor.js";
import type { Context } from "../context.js";
import { requireSameFolder } from "../same-folder.js";
import { QUESTION_TOOL } from "../waits/kinds.js";
import { promptOf } from "./chat-prompt.js";

/** The part of a run that one response carries. */
export interface Stretch {
  threadId: string;
  runId: string;
  /** The chat already has the message up to this approval, where its last response ended. */
  afterApprovalId?: string;
  /** The approvals that the chat has denied. */
  refusals?: ReadonlySet<string>;
  notices?: readonly string[];
}

/** What a front end may add to a message's run. */
type Extras = Pick<RunRequest, "clientTools"> & Pick<RunNeeds, "context">;

/** The AI SDK's answer has room for one text, its `reason`, which is taken as the reply to each question. */
function answersTo({ toolName, input }: Approval, reply: string | undefined): Record<string, string> | undefined {
  if (toolName !== QUESTION_TOOL) return undefined;
  const questions = questionsSchema.safeParse(input).data?.questions ?? [];
  if (reply) return Object.fromEntries(questions.map(({ question }) => [question, reply]));
  throw new LongreinError("invalid", "answers_missing", "This is a question. Send the reply as `reason`, or deny it.");
}

/** One actor's chats: what each request of `useChat` or an AG-UI front end means for threads, runs and approvals. */
export class Chats {
  constructor(
    private readonly context: Context,
    private readonly actor: Actor,
    private readonly api: Pick<LongreinApi, "threads" | "runs" | "approvals"> & {
      startRun(request: RunRequest, options: { idempotencyKey: string; needs?: RunNeeds }): Promise<Run>;
    },
  ) {}

  /** Acts on the request, and says what to stream back. */
  submit(request: ChatRequest): Promise<Stretch> {
    const { messages, messageId, trigger } = request;
    const named = trigger === "regenerate-message" ? undefined : messages.find(({ id }) => id && id === messageId);
    const message = named ?? messages.at(-1);
    if (message?.role === "user") return this.send(request, message);
    return this.#answerApprovals(request, message?.parts ?? []);
  }

  /** The run to replay: the latest, unless it has ended and a response has already said so. */
  async resume(chatId: string): Promise<Stretch | undefined> {
    requireScope(this.actor, "read");
    const threadId = await this.#threadIdOf(chatId);
    const turn = threadId && (await findLastTurn(this.context.store.db, threadId));
    if (!turn || turn.delivered) return undefined;
    const { runId, rewound } = await this.api.runs.get(turn.run_id);
    return rewound ? undefined : { threadId, runId };
  }

  /** Notes that a response has carried the end of a run that `submit` or `resume` gave. */
  markDelivered(runId: string): Promise<void> {
    return markDelivered(this.context.store.db, runId);
  }

  /** The run that answers the chat's latest message, or the one with this id, unless it was rewound. */
  async runOf(chatId: string, messageId?: string): Promise<Run | undefined> {
    requireScope(this.actor, "run");
    const threadId = await this.#threadIdOf(chatId);
    const turn = threadId && (await findLastTurn(this.context.store.db, threadId, messageId));
    const run = turn ? await this.api.runs.get(turn.run_id) : undefined;
    return run?.rewound ? undefined : run;
  }

  /** Gives a user's message its run. Sent again, it gets the same one. */
  async send(request: Omit<ChatRequest, "messages">, message: ChatMessage, extras: Extras = {}): Promise<Stretch> {
    const { db } = this.context.store;
    const prompt = promptOf(message);
    const { threadId } = await this.#threadFor(request.id ?? randomUUID(), request);
    const messageId = message.id ?? randomUUID();
    const turn = await findLastTurn(db, threadId, messageId);
    const earlier = turn && (await this.api.runs.get(turn.run_id));
    if (earlier && !earlier.rewound) {
      const isRedo = request.trigger === "regenerate-message" || request.messageId === messageId;
      if (isRedo) await this.#takeBack(threadId, earlier.runId, request.force);
      else if (earlier.prompt === prompt.prompt) return { threadId, runId: earlier.runId };
    }
    const { clientTools, context } = extras;
    const identity = JSON.stringify(["chat", threadId, messageId, earlier?.runId]);
    // A person who writes again has moved on. Queued, they would wait behind an approval that they no longer see.
    const { runId } = await this.api.startRun(
      { threadId, ...prompt, clientTools, whenBusy: "interrupt" },
      { idempotencyKey: createHash("sha256").update(identity).digest("hex"), needs: context ? { context } : undefined },
    );
    await saveTurn(db, { run_id: runId, thread_id: threadId, message_id: messageId });
    return { threadId, runId };
  }

  /** The chat has dropped an answer and all after it, so the conversation and the files must too. */
  async #takeBack(threadId: string, runId: string, force: boolean | undefined): Promise<void> {
    for (const { id } of (await unfinishedRuns(this.context.store.db, threadId)).toReversed()) {
      if (!isFinished((await this.api.runs.cancel(id)).status)) await this.api.runs.wait(id);
    }
    await this.api.runs.rewind(runId, { force });
  }

  async #answerApprovals({ id }: ChatRequest, parts: ChatMessage["parts"]): Promise<Stretch> {
    const approvals = parts.flatMap(({ approval }) => approval ?? []);
    const last = approvals.at(-1);
    const responses = parts.flatMap(({ state, approval }) => (state === "approval-responded" && approval) || []);
    if (!last || responses.length === 0) {
      const message = "There is nothing to do. The last message must be the user's, or answer an approval.";
      throw new LongreinError("invalid", "nothing_to_do", message);
    }
    const { threadId, runId } = await this.#approvalIn(id && (await this.#threadIdOf(id)), last.id);
    const notices: string[] = [];
    for (const { id: approvalId, approved, reason } of responses) {
      const approval = await this.#approvalIn(threadId, approvalId);
      // The chat repeats an answer for as long as its call has no outcome.
      if (approval.status === (approved ? "approved" : "denied")) continue;
      try {
        await this.api.approvals.answer(
          approvalId,
          approved ? { decision: "approve", answers: answersTo(approval, reason) } : { decision: "deny", reason },
        );
      } catch (error) {
        // A refusal would leave the chat stuck on the question. It is shown what happened instead.
        if (codeOf(error) !== "approval_settled") throw error;
        notices.push(messageOf(error));
      }
    }
    const refusals = new Set(approvals.filter(({ approved }) => approved === false).map((each) => each.id));
    return { threadId, runId, afterApprovalId: last.id, refusals, notices };
  }

  async #approvalIn(threadId: string | undefined, approvalId: string): Promise<Approval> {
    const approval = await this.api.approvals.get(approvalId);
    if (approval.threadId === threadId) return approval;
    throw new LongreinError("not_found", "approval_not_found", `This chat has no approval ${approvalId}.`);
  }

  #threadIdOf(chatId: string): Promise<string | undefined> {
    return findChatThread(this.context.store.db, fullName(this.actor), chatId);
  }

  async #threadFor(chatId: string, request: Omit<ChatRequest, "messages">): Promise<Thread> {
    const { settings, store } = this.context;
    const { workingDirectory, agent, userId } = request;
    const threadId = await this.#threadIdOf(chatId);
    if (threadId !== undefined) {
      const thread = requireSameFolder(settings, await this.api.threads.get(threadId), workingDirectory);
      if (userId !== undefined && userId !== thread.userId)
        throw new LongreinError("conflict", "user_differs", "This chat is not that user's. Start a new one.");
      if (agent === undefined || agent === thread.agent) return thread;
      const message = `This chat is with the agent "${thread.agent}". Start a new one to use "${agent}".`;
      throw new LongreinError("conflict", "agent_differs", message);
    }
    const { agents, workspaces } = this.actor;
    const thread = await this.api.threads.create({
      workingDirectory: workingDirectory ?? workspaces?.[0] ?? settings.demo?.workingDirectory ?? ".",
      agent: agent ?? (agents?.includes("default") ? undefined : agents?.[0]),
      userId,
    });
    if (await saveChat(store.db, { actor: fullName(this.actor), id: chatId, thread_id: thread.threadId }))
      return thread;
    await this.api.threads.delete(thread.threadId);
    return this.#threadFor(chatId, request);
  }
}
