import { Connection } from "./connection.js";
import { toUserMessage } from "./messages.js";
import type { ClaudeAgentOptions } from "./options.js";
import { type Prompt, promptItems } from "./prompts.js";
import type { SDKMessage, SDKUserMessage } from "./upstream.js";

export interface QueryParams {
  prompt: Prompt;
  options?: ClaudeAgentOptions;
  signal?: AbortSignal;
}

/**
 * Starts an engine, yields its messages until it has answered every prompt, and ends it. Leaving the loop or aborting
 * ends it too. An engine that exits after an error result yields that result and then throws `ProcessError`.
 */
export async function* query({ prompt, options = {}, signal }: QueryParams): AsyncGenerator<SDKMessage, void> {
  async function* userMessages(): AsyncGenerator<SDKUserMessage, void> {
    try {
      for await (const item of promptItems(prompt)) yield toUserMessage(item);
    } catch (error) {
      // The caller gets their own error back; the SDK would report it as an abort.
      await connection.close(error);
    }
  }

  const connection = new Connection(options, typeof prompt === "string" ? prompt : userMessages(), signal);
  try {
    yield* connection.messages.read(signal ?? options.signal ?? options.abortController?.signal);
  } finally {
    await connection.close();
  }
}
