import { isRecord } from "../protocol/errors.js";
import { Queue } from "./queue.js";
import type { SDKUserMessage } from "./upstream.js";

/** Text, a whole user message (for images, a `uuid` or a `priority`), or a stream of either. */
export type Prompt = string | SDKUserMessage | AsyncIterable<string | SDKUserMessage>;

function isStream(prompt: Prompt): prompt is AsyncIterable<string | SDKUserMessage> {
  return isRecord(prompt) && Symbol.asyncIterator in prompt;
}

export async function* promptItems(prompt: Prompt): AsyncGenerator<string | SDKUserMessage, void> {
  if (isStream(prompt)) yield* prompt;
  else yield prompt;
}

/** The one stream of prompts that the SDK reads for the life of a connection. */
export class Prompts {
  readonly #queue = new Queue<{ message: SDKUserMessage; sent: () => void }>();

  /** Resolves when the SDK has written the message. */
  send(message: SDKUserMessage): Promise<void> {
    return new Promise((sent) => {
      // Throws here, for this caller alone, what would otherwise end the whole stream.
      JSON.stringify(message);
      this.#queue.push({ message, sent });
    });
  }

  end(): void {
    this.#queue.end();
  }

  async *stream(): AsyncGenerator<SDKUserMessage, void> {
    for await (const { message, sent } of this.#queue.read()) {
      yield message;
      sent();
    }
  }
}
