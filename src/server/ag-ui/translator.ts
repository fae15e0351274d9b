import { type AGUIEvent, EventType } from "@ag-ui/core";
import type { EventPayload, RunEvent } from "../../protocol/events.js";
import type { Transcript, Voice } from "./transcript.js";

/** Thinking shares its id with the text that follows it. */
function reasoningId(messageId: string): string {
  return `${messageId}-reasoning`;
}

export function notice(message: string): AGUIEvent {
  return { type: EventType.CUSTOM, name: "longrein.notice", value: { message } };
}

/** Whether the front end has been sent the run at least as far as this event. */
export function isKnownTo(transcript: Transcript, { type, payload }: RunEvent, resumed: ReadonlySet<string>): boolean {
  if (type === "approval.requested") return resumed.has(payload.approvalId);
  return type === "ui.tool.call" && transcript.hasCall(payload.toolId);
}

/**
 * Turns one run's events, from its first, into AG-UI's. A front end runs any call of its own tools that it is sent, so
 * it is sent one only once the gate has let that through.
 */
export class Translator {
  /** The approvals and client tools' calls that the log has opened and not yet closed. */
  readonly waits = new Set<string>();
  readonly #calls = new Map<string, EventPayload<"ui.tool.call"> & { parentToolId?: string }>();
  readonly #lengths = new Map<string, number>();

  /** The front end has had the events before `fromSeq`, whether or not it has kept them. */
  constructor(
    private readonly transcript: Transcript,
    private readonly fromSeq: number,
  ) {}

  translate(event: RunEvent): AGUIEvent[] {
    const { type, payload, parentToolId } = event;
    if (type === "ui.tool.call") this.#calls.set(payload.toolId, { ...payload, parentToolId });
    if (type === "approval.requested") this.waits.add(payload.approvalId);
    if (type === "approval.resolved") this.waits.delete(payload.approvalId);
    if (type === "tool.requested") this.waits.add(payload.toolId);
    if (type === "ui.tool.result") this.waits.delete(payload.toolId);
    if (type === "ui.message.assistant.delta") return this.#write("assistant", payload.messageId, event);
    if (type === "ui.message.thinking.delta") return this.#write("reasoning", reasoningId(payload.messageId), event);
    return event.seq < this.fromSeq ? [] : this.#news(event);
  }

  #news({ type, payload, parentToolId }: RunEvent): AGUIEvent[] {
    const { transcript } = this;
    switch (type) {
      case "ui.message.assistant.final":
        return parentToolId ? [] : transcript.close();
      case "approval.requested":
      case "ui.tool.call.start":
        return this.#isClients(payload.toolId) ? [] : this.#show(payload.toolId);
      case "tool.requested":
        return transcript.call(payload.toolId, payload.toolName, payload.input, parentToolId);
      case "ui.tool.blocked":
        if (this.#isClients(payload.toolId)) return [notice(`${payload.toolName} was refused: ${payload.reason}`)];
        return [...this.#show(payload.toolId), ...transcript.result(payload.toolId, payload.reason, true)];
      case "ui.tool.result":
        return [...this.#show(payload.toolId), ...transcript.result(payload.toolId, payload.output, payload.isError)];
      case "run.notice":
        return [notice(payload.message)];
      case "run.retrying":
      case "run.resumed": {
        const discarded = payload.discardedMessageIds.flatMap((id) => [id, reasoningId(id)]);
        return [...transcript.discard(discarded), notice(payload.message)];
      }
      default:
        return [];
    }
  }

  #write(
    voice: Voice,
    messageId: string,
    { seq, payload, parentToolId }: RunEvent<"ui.message.assistant.delta" | "ui.message.thinking.delta">,
  ): AGUIEvent[] {
    if (parentToolId) return [];
    const offset = this.#lengths.get(messageId) ?? 0;
    this.#lengths.set(messageId, offset + payload.textDelta.length);
    const isOld = seq < this.fromSeq && !this.transcript.hasMessage(messageId);
    return isOld ? [] : this.transcript.write(voice, messageId, offset, payload.textDelta);
  }

  #isClients(toolId: string): boolean {
    return this.#calls.get(toolId)?.runsInClient === true;
  }

  #show(toolId: string): AGUIEvent[] {
    const call = this.#calls.get(toolId);
    return call ? this.transcript.call(toolId, call.toolName, call.input, call.parentToolId) : [];
  }
}
