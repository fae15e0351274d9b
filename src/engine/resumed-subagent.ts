import { isRecord } from "../protocol/errors.js";

function textOf(message: unknown): string {
  const content = isRecord(message) ? message.content : undefined;
  return Array.isArray(content)
    ? content.map((block) => (isRecord(block) ? block.text : "")).join("")
    : String(content);
}

/**
 * An engine can only start a subagent afresh. So one that goes on after a pause is started with its old prompt, and the
 * relay puts its earlier steps back into each of its requests.
 */
export class ResumedSubagent {
  #opening: string | undefined;

  /** `steps` are whole pairs of a response and its results. */
  constructor(private readonly steps: readonly unknown[]) {}

  withSteps(messages: readonly unknown[]): readonly unknown[] {
    const opening = textOf(messages[0]);
    this.#opening ??= opening;
    // A summary has taken their place, or this is a tool's own question to the model.
    if (opening !== this.#opening) return messages;
    const firstResponse = messages.findIndex((message) => isRecord(message) && message.role === "assistant");
    return messages.toSpliced(firstResponse < 0 ? messages.length : firstResponse, 0, ...this.steps);
  }
}
