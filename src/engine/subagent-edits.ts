import { isRecord } from "../protocol/errors.js";

function textOf(message: unknown): string {
  const content = isRecord(message) ? message.content : undefined;
  return Array.isArray(content)
    ? content.map((block) => (isRecord(block) ? block.text : "")).join("")
    : String(content);
}

/** What the relay changes in each request of one subagent, because the engine has no setting for it. */
export class SubagentEdits {
  /** For one that goes on after a pause, which the engine starts afresh: its earlier responses, each with its results. */
  earlierSteps: readonly unknown[] = [];
  /** Text that is too long for a hook, by the id of the call whose result it follows. */
  readonly notes = new Map<unknown, string>();
  /** Which of the tools that the engine lists it may be offered. */
  hasTool: (name: string) => boolean = () => true;
  #opening: string | undefined;

  applyTo(messages: readonly unknown[]): readonly unknown[] {
    const noted = messages.map((message) => this.#withNotes(message));
    const opening = textOf(messages[0]);
    this.#opening ??= opening;
    // A summary has taken their place, or this is a tool's own question to the model.
    if (opening !== this.#opening) return noted;
    const firstResponse = messages.findIndex((message) => isRecord(message) && message.role === "assistant");
    return noted.toSpliced(firstResponse < 0 ? messages.length : firstResponse, 0, ...this.earlierSteps);
  }

  #withNotes(message: unknown): unknown {
    if (!isRecord(message) || !Array.isArray(message.content)) return message;
    const notes = message.content.flatMap((block) => (isRecord(block) && this.notes.get(block.tool_use_id)) || []);
    return { ...message, content: [...message.content, ...notes.map((text) => ({ type: "text", text }))] };
  }
}
