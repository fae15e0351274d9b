import type { EventDraft } from "../../protocol/events.js";
import { REDACTED } from "../redact.js";

/** A shorter start of a secret is let through, or every chunk that ends in "s" would wait for the next. */
const MIN_HELD_LENGTH = 4;

/** The longest end of `text` with which a secret begins. */
function secretBegunIn(text: string, secrets: readonly string[]): string {
  const longest = Math.max(0, ...secrets.map(({ length }) => length));
  for (let start = Math.max(0, text.length - longest); start < text.length; start++) {
    const end = text.slice(start);
    if (secrets.some((secret) => secret.startsWith(end))) return end;
  }
  return "";
}

/** Takes out of streamed text the secrets that are spread over several chunks, and so are whole in no one event. */
export class StreamRedactor {
  /** For each stream that may be in the middle of a secret: that part, and how much of it has been passed on. */
  readonly #begun = new Map<string, { text: string; passed: number }>();

  constructor(private readonly secrets: () => readonly string[]) {}

  /** The events to record in the draft's place. */
  filter(draft: EventDraft): EventDraft[] {
    switch (draft.type) {
      case "ui.message.assistant.delta":
      case "ui.message.thinking.delta": {
        const textDelta = this.#pass(`${draft.type} ${draft.payload.messageId}`, draft.payload.textDelta);
        return textDelta === "" ? [] : [{ ...draft, payload: { ...draft.payload, textDelta } }];
      }
      case "ui.tool.call.progress": {
        const { toolId, progress } = draft.payload;
        return [
          { ...draft, payload: { toolId, progress: { ...progress, output: this.#pass(toolId, progress.output) } } },
        ];
      }
      case "ui.message.assistant.final": {
        const type = "ui.message.assistant.delta";
        const { messageId } = draft.payload;
        const begun = this.#begun.get(`${type} ${messageId}`);
        const textDelta = begun?.text.slice(begun.passed);
        return textDelta
          ? [{ type, payload: { messageId, textDelta }, parentToolId: draft.parentToolId }, draft]
          : [draft];
      }
      default:
        return [draft];
    }
  }

  #pass(stream: string, chunk: string): string {
    const secrets = this.secrets();
    const { text: earlier, passed } = this.#begun.get(stream) ?? { text: "", passed: 0 };
    const text = secrets.reduce((clean, secret) => clean.replaceAll(secret, REDACTED), earlier + chunk);
    const from = text.startsWith(earlier.slice(0, passed)) ? passed : 0;
    const begun = secretBegunIn(text, secrets);
    const start = text.length - begun.length;
    const to = begun.length < MIN_HELD_LENGTH ? text.length : Math.max(start, from);
    if (begun === "") this.#begun.delete(stream);
    else this.#begun.set(stream, { text: begun, passed: to - start });
    return text.slice(from, to);
  }
}
