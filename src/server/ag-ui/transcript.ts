import { type AGUIEvent, type AssistantMessage, EventType, type Message } from "@ag-ui/core";
import type { ToolInput } from "../../protocol/events.js";

export type Voice = "assistant" | "reasoning";

/**
 * The messages that the front end holds, and the events that add to them. It is sent only what it lacks, so a run's log
 * can be gone through again after an interrupt or a lost connection.
 */
export class Transcript {
  readonly #messages: Map<string, Message>;
  readonly #calls = new Set<string>();
  readonly #results = new Set<string>();
  #open: { voice: Voice; messageId: string } | undefined;

  constructor(messages: readonly Message[]) {
    this.#messages = new Map(messages.map((message) => [message.id, { ...message }]));
    for (const message of messages) {
      if (message.role === "tool") this.#results.add(message.toolCallId);
      if (message.role === "assistant") for (const { id } of message.toolCalls ?? []) this.#calls.add(id);
    }
  }

  hasMessage(messageId: string): boolean {
    return this.#messages.has(messageId);
  }

  hasCall(toolId: string): boolean {
    return this.#calls.has(toolId) || this.#results.has(toolId);
  }

  /** `delta` is the part of a message that begins at `offset`. */
  write(voice: Voice, messageId: string, offset: number, delta: string): AGUIEvent[] {
    const message = this.#messages.get(messageId) ?? { id: messageId, role: voice, content: "" };
    if (message.role !== voice) return [];
    const held = message.content ?? "";
    const news = delta.slice(Math.max(0, held.length - offset));
    if (news === "") return [];
    this.#messages.set(messageId, { ...message, content: held + news });
    const type = voice === "assistant" ? EventType.TEXT_MESSAGE_CONTENT : EventType.REASONING_MESSAGE_CONTENT;
    return [...this.#begin(voice, messageId), { type, messageId, delta: news }];
  }

  /** Ends the message that is being written, if one is. */
  close(): AGUIEvent[] {
    if (!this.#open) return [];
    const { voice, messageId } = this.#open;
    this.#open = undefined;
    if (voice === "assistant") return [{ type: EventType.TEXT_MESSAGE_END, messageId }];
    return [
      { type: EventType.REASONING_MESSAGE_END, messageId },
      { type: EventType.REASONING_END, messageId },
    ];
  }

  call(toolCallId: string, toolCallName: string, input: ToolInput, parentToolCallId?: string): AGUIEvent[] {
    if (this.hasCall(toolCallId)) return [];
    this.#calls.add(toolCallId);
    const delta = JSON.stringify(input);
    const toolCalls: AssistantMessage["toolCalls"] = [
      { id: toolCallId, type: "function", function: { name: toolCallName, arguments: delta } },
    ];
    const parentMessageId = `${toolCallId}-call`;
    this.#messages.set(parentMessageId, { id: parentMessageId, role: "assistant", toolCalls });
    const metadata = parentToolCallId ? { longrein: { parentToolCallId } } : undefined;
    return [
      ...this.close(),
      { type: EventType.TOOL_CALL_START, toolCallId, toolCallName, parentMessageId, metadata },
      { type: EventType.TOOL_CALL_ARGS, toolCallId, delta },
      { type: EventType.TOOL_CALL_END, toolCallId },
    ];
  }

  result(toolCallId: string, content: string, isError: boolean): AGUIEvent[] {
    if (this.#results.has(toolCallId)) return [];
    this.#results.add(toolCallId);
    const messageId = `${toolCallId}-result`;
    const metadata = isError ? { longrein: { isError } } : undefined;
    this.#messages.set(messageId, { id: messageId, role: "tool", toolCallId, content, metadata });
    return [
      ...this.close(),
      { type: EventType.TOOL_CALL_RESULT, messageId, toolCallId, content, role: "tool", metadata },
    ];
  }

  /** Only a snapshot can take text back. */
  discard(messageIds: readonly string[]): AGUIEvent[] {
    if (messageIds.filter((id) => this.#messages.delete(id)).length === 0) return [];
    return [...this.close(), { type: EventType.MESSAGES_SNAPSHOT, messages: [...this.#messages.values()] }];
  }

  #begin(voice: Voice, messageId: string): AGUIEvent[] {
    if (this.#open?.messageId === messageId) return [];
    const before = this.close();
    this.#open = { voice, messageId };
    if (voice === "assistant") return [...before, { type: EventType.TEXT_MESSAGE_START, messageId, role: voice }];
    return [
      ...before,
      { type: EventType.REASONING_START, messageId },
      { type: EventType.REASONING_MESSAGE_START, messageId, role: voice },
    ];
  }
}
