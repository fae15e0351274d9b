import { randomUUID } from "node:crypto";
import { isRecord } from "../protocol/errors.js";
import type { EventDraft, ToolInput, Usage } from "../protocol/events.js";
import type { SDKAssistantMessage, SDKMessage, SDKPartialAssistantMessage, SDKUserMessage } from "../sdk/index.js";
import { NOTHING_SPENT } from "../util/spent.js";
import { diffIn } from "./edit-diff.js";
import { isStaged } from "./staged-response.js";

/** What the engine's messages mean for a run. */
export interface TranslatorOutput {
  emit(draft: EventDraft): void;
  /** A new model call of the main agent has begun. */
  turnBegan(): void;
  /** A response of the main agent has ended, or a subagent's has come. */
  responded?(draft: EventDraft<"model.responded">): void;
  callAsked(call: { toolId: string; toolName: string; input: ToolInput; parentToolId?: string }): void;
  callAnswered(toolId: string, output: string, isError: boolean, diff?: string): void;
  /** The model call failed and is being made again; `discarded` are the messages that it had begun. */
  retrying(message: string, discarded: string[]): void;
}

interface Response {
  id: string;
  /** How many text blocks have ended. Each is a message of its own, and thinking belongs to the one that follows it. */
  texts: number;
  text: string;
  streamed: boolean;
  messageIds: Set<string>;
}

/** The engine has the model go on with a response that ended for one of these reasons. */
const OUT_OF_ROOM = new Set<unknown>(["max_tokens", "model_context_window_exceeded"]);

export const SUMMARY_NOTICE = "The conversation was summarised to free context.";

type ApiUsage = SDKAssistantMessage["message"]["usage"];

function usageOf(usage: ApiUsage): Usage {
  return {
    inputTokens: usage.input_tokens,
    outputTokens: usage.output_tokens,
    cacheReadTokens: usage.cache_read_input_tokens ?? 0,
    cacheWriteTokens: usage.cache_creation_input_tokens ?? 0,
  };
}

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content
    .map((block: unknown) => (isRecord(block) ? String(block.text ?? `[${String(block.type)}]`) : ""))
    .join("\n");
}

/** Turns the engine's messages into events. Kinds that it does not know are passed over. */
export class Translator {
  /** The size of the conversation at the latest response, in tokens. */
  contextTokens = 0;
  /** The earlier parts of an answer too long for one response. The engine's result has only the last part. */
  answerSoFar = "";
  wasSummarised = false;
  #cutShort: Response | undefined;
  /** The latest response of the main agent (under `undefined`) and of each subagent. */
  readonly #responses = new Map<string | undefined, Response>();
  #unfinished: Response | undefined;
  /** The next response takes the place of one that failed part-way, so it begins no new turn. */
  #repeatsTurn = false;
  #usage = NOTHING_SPENT.usage;
  #model: string | undefined;

  constructor(private readonly output: TranslatorOutput) {}

  /** Whether a response of the main agent is arriving. */
  get streaming(): boolean {
    return this.#unfinished !== undefined;
  }

  translate(message: SDKMessage): void {
    if (message.type === "stream_event") this.#onStreamEvent(message);
    else if (message.type === "assistant") this.#onAssistant(message);
    else if (message.type === "user") this.#onUser(message);
    else if (message.type === "result") this.#unfinished = undefined;
    else if (message.type !== "system") return;
    else if (message.subtype === "api_retry") {
      const error = message.error === "unknown" && !message.error_status ? "the connection broke" : message.error;
      const cause = `${error}${message.error_status ? `, HTTP ${message.error_status}` : ""}`;
      this.#retry(`The model call failed (${cause}). Trying again: ${message.attempt} of ${message.max_retries}.`);
    } else if (message.subtype === "compact_boundary") {
      this.wasSummarised = true;
      this.output.emit({ type: "run.notice", payload: { message: SUMMARY_NOTICE } });
    }
  }

  #retry(message: string): void {
    this.output.retrying(message, [...(this.#unfinished?.messageIds ?? [])]);
    this.#repeatsTurn ||= this.#unfinished !== undefined;
    this.#unfinished = undefined;
  }

  #begin(id: string, parent: string | undefined, streamed: boolean): Response {
    const response = { id, texts: 0, text: "", streamed, messageIds: new Set<string>() };
    this.#responses.set(parent, response);
    if (parent) return response;
    // The engine asks again without a word when a stream breaks.
    if (this.#unfinished) this.#retry("The model's answer broke off. Trying again.");
    if (!this.#repeatsTurn && !isStaged(id)) this.output.turnBegan();
    if (!this.#repeatsTurn) this.answerSoFar = this.#cutShort ? this.answerSoFar + this.#cutShort.text : "";
    this.#cutShort = undefined;
    this.#repeatsTurn = false;
    if (streamed) this.#unfinished = response;
    return response;
  }

  #messageIdOf(response: Response): string {
    const messageId = [...response.messageIds][response.texts] ?? randomUUID();
    response.messageIds.add(messageId);
    return messageId;
  }

  #delta(
    kind: "assistant" | "thinking",
    response: Response,
    textDelta: string,
    parentToolId: string | undefined,
  ): void {
    if (textDelta === "" || isStaged(response.id)) return;
    const payload = { messageId: this.#messageIdOf(response), textDelta };
    this.output.emit({ type: `ui.message.${kind}.delta`, payload, parentToolId });
  }

  #onStreamEvent({ event, parent_tool_use_id }: SDKPartialAssistantMessage): void {
    const parent = parent_tool_use_id ?? undefined;
    const response =
      event.type === "message_start" ? this.#begin(event.message.id, parent, true) : this.#responses.get(parent);
    if (!response) return;
    if (event.type === "content_block_delta") {
      if (event.delta.type === "text_delta") this.#delta("assistant", response, event.delta.text, parent);
      if (event.delta.type === "thinking_delta") this.#delta("thinking", response, event.delta.thinking, parent);
    }
    if (parent) return;
    if (event.type === "message_start") {
      this.#usage = usageOf(event.message.usage);
      this.#model = event.message.model;
    } else if (event.type === "message_delta") {
      this.#unfinished = undefined;
      if (OUT_OF_ROOM.has(event.delta.stop_reason)) this.#cutShort = response;
      if (isStaged(response.id)) return;
      const usage = { ...this.#usage, outputTokens: event.usage.output_tokens };
      this.contextTokens = Object.values(usage).reduce((sum, tokens) => sum + tokens);
      this.output.responded?.({ type: "model.responded", payload: { usage, model: this.#model } });
    }
  }

  #onAssistant({ message, parent_tool_use_id, error, aborted }: SDKAssistantMessage): void {
    // The engine words its own faults as the model's; the result reports them.
    if (error || message.model === "<synthetic>") return;
    const parentToolId = parent_tool_use_id ?? undefined;
    const known = this.#responses.get(parentToolId);
    const response = known?.id === message.id ? known : this.#begin(message.id, parentToolId, false);
    for (const block of message.content) {
      if (block.type === "tool_use") {
        const input = isRecord(block.input) ? block.input : {};
        this.output.callAsked({ toolId: block.id, toolName: block.name, input, parentToolId });
      } else if (block.type === "thinking" && !response.streamed) {
        this.#delta("thinking", response, block.thinking, parentToolId);
      } else if (block.type === "text" && block.text !== "" && !isStaged(response.id)) {
        // Clients that only join deltas must get the text of a response that was not streamed, too.
        if (!response.streamed) this.#delta("assistant", response, block.text, parentToolId);
        const payload = { messageId: this.#messageIdOf(response), text: block.text, cutShort: aborted };
        this.output.emit({ type: "ui.message.assistant.final", payload, parentToolId });
        response.texts++;
        response.text += block.text;
      }
    }
    const spent = { usage: usageOf(message.usage), model: message.model };
    if (response !== known && !isStaged(response.id))
      this.output.responded?.({ type: "model.responded", payload: spent, parentToolId });
    if (!parentToolId && OUT_OF_ROOM.has(message.stop_reason)) this.#cutShort = response;
  }

  #onUser({
    message,
    parent_tool_use_id,
    tool_use_result,
  }: Pick<SDKUserMessage, "message" | "parent_tool_use_id" | "tool_use_result">): void {
    if (typeof message.content === "string") return;
    // After a stream that broke past a whole call, the engine keeps what it has and goes on.
    if (!parent_tool_use_id && message.content.some(({ type }) => type === "tool_result")) {
      this.#unfinished = undefined;
      this.#cutShort = undefined;
    }
    for (const block of message.content) {
      if (block.type === "tool_result")
        this.output.callAnswered(
          block.tool_use_id,
          textOf(block.content),
          block.is_error === true,
          diffIn(tool_use_result),
        );
    }
  }
}
