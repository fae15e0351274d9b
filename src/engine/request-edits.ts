import { isRecord } from "../protocol/errors.js";
import { SubagentEdits } from "./subagent-edits.js";
import { isThinking } from "./transcript.js";

/** What the relay changes in one engine's requests, because the engine has no setting for it. */
export class RequestEdits {
  readonly #staleThinking = new Set<string>();
  readonly #subagents = new Map<string | undefined, SubagentEdits>();
  #isAllThinkingStale = false;

  /** `ownEnd` is the part of the system prompt that other threads do not share. */
  constructor(private readonly ownEnd: string | undefined) {}

  /** While it is false, a request is passed on unread. */
  areNeededBy(agentId: string | undefined): boolean {
    if (this.#subagents.has(agentId)) return true;
    return this.ownEnd !== undefined || this.#isAllThinkingStale || this.#staleThinking.size > 0;
  }

  /**
   * After a summary the engine keeps the latest responses whole, though their thinking is bound to messages that are
   * gone. The API would refuse it, so all thinking in the agent's next request is left out from then on.
   */
  outdateThinking(): void {
    this.#isAllThinkingStale = true;
  }

  ofSubagent(agentId: string): SubagentEdits {
    const edits = this.#subagents.get(agentId) ?? new SubagentEdits();
    this.#subagents.set(agentId, edits);
    return edits;
  }

  applyTo(body: unknown, isAgentTurn: boolean, agentId: string | undefined): unknown {
    if (!isRecord(body) || !Array.isArray(body.messages)) return body;
    const system = Array.isArray(body.system) ? body.system.flatMap((block) => this.#split(block)) : body.system;
    const subagent = this.#subagents.get(agentId);
    const messages = subagent?.applyTo(body.messages) ?? body.messages;
    const isOffered = (tool: unknown): boolean => !subagent || !isRecord(tool) || subagent.hasTool(String(tool.name));
    const tools = Array.isArray(body.tools) ? body.tools.filter(isOffered) : body.tools;
    return { ...body, system, tools, messages: this.#withoutStaleThinking(messages, isAgentTurn) };
  }

  /** The cache's marker stays on the shared part. */
  #split(block: unknown): unknown[] {
    if (this.ownEnd === undefined || !isRecord(block) || typeof block.text !== "string") return [block];
    const at = block.text.lastIndexOf(`\n\n${this.ownEnd}`);
    if (at <= 0) return [block];
    return [
      { ...block, text: block.text.slice(0, at) },
      { type: "text", text: block.text.slice(at).trimStart() },
    ];
  }

  #withoutStaleThinking(messages: readonly unknown[], isAgentTurn: boolean): unknown[] {
    const isAllStale = this.#isAllThinkingStale && isAgentTurn;
    if (isAllStale) this.#isAllThinkingStale = false;
    const isKept = (block: unknown): boolean => {
      if (!isRecord(block) || !isThinking(block)) return true;
      const identity = String(block.signature ?? block.data);
      if (isAllStale) this.#staleThinking.add(identity);
      return !this.#staleThinking.has(identity);
    };
    return messages.flatMap((message) => {
      if (!isRecord(message) || !Array.isArray(message.content) || !message.content.some(isThinking)) return [message];
      const content = message.content.filter(isKept);
      return content.length > 0 ? [{ ...message, content }] : [];
    });
  }
}
