import { Connection } from "./connection.js";
import { CliConnectionError } from "./errors.js";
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
  let awaitsResult = typeof prompt === "string";

  async function* userMessages(): AsyncGenerator<SDKUserMessage, void> {
    try {
      for await (const item of promptItems(prompt)) {
        if (!connection.isOpen) return;
        awaitsResult = true;
        yield toUserMessage(item);
      }
    } catch (error) {
      // The caller gets their own error back; the SDK would report it as an abort.
      await connection.close(error);
    }
  }

  const connection = new Connection(options, typeof prompt === "string" ? prompt : userMessages(), signal);
  try {
    for await (const message of connection.messages.read(signal ?? options.signal ?? options.abortController?.signal)) {
      if (message.type === "result") awaitsResult = false;
      yield message;
    }
    if (awaitsResult) throw new CliConnectionError("The connection to the engine closed before the result arrived.");
  } finally {
    await connection.close();
  }
}
