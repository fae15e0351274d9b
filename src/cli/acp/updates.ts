import type { SessionUpdate, ToolCallContent, ToolCallStatus } from "@agentclientprotocol/sdk";
import { TODO_TOOL } from "../../protocol/controls.js";
import type { EventPayload, RunEvent } from "../../protocol/events.js";
import { printable } from "../terminal/text.js";
import { describeCall, type Folders, markdown, verbatim } from "./calls.js";

/** Each update replaces the last, so of a running command's output only the end is sent. */
const LIVE_OUTPUT_LENGTH = 8000;

function chunk(
  voice: "user_message" | "agent_message" | "agent_thought",
  text: string,
  messageId?: string,
): SessionUpdate {
  return { sessionUpdate: `${voice}_chunk`, content: { type: "text", text }, messageId };
}

/** Longrein's own words, set apart from the agent's. */
export function aside(text: string): SessionUpdate {
  return chunk("agent_message", `\n\n> ${text.replaceAll("\n", "\n> ")}\n\n`);
}

/** Turns one run's events, from its first, into an editor's updates. A subagent's calls are shown, and its words are not. */
export class Updates {
  readonly #calls = new Map<string, EventPayload<"ui.tool.call"> & { output: string }>();
  #lastMessageId: string | undefined;

  /** `isEditors` tells whether the editor itself sent a message of the user's, and so shows it already. */
  constructor(
    private readonly folders: Folders,
    private readonly isEditors: (text: string) => boolean,
  ) {}

  translate({ type, payload, parentToolId, runId, seq }: RunEvent): SessionUpdate[] {
    switch (type) {
      case "ui.message.user":
        return this.isEditors(payload.text) ? [] : [chunk("user_message", payload.text, `${runId}-${seq}`)];
      case "ui.message.assistant.delta":
        if (parentToolId) return [];
        this.#lastMessageId = payload.messageId;
        return [chunk("agent_message", payload.textDelta, payload.messageId)];
      case "ui.message.thinking.delta":
        return parentToolId ? [] : [chunk("agent_thought", payload.textDelta, `${payload.messageId}-thought`)];
      case "ui.todos": {
        const entries = payload.todos.map(({ content, status }) => ({ content, status, priority: "medium" as const }));
        return parentToolId ? [] : [{ sessionUpdate: "plan", entries }];
      }
      case "ui.tool.call":
        // The list itself is shown instead.
        if (payload.toolName === TODO_TOOL) return [];
        this.#calls.set(payload.toolId, { ...payload, output: "" });
        return [{ sessionUpdate: "tool_call", ...describeCall(payload, this.folders), status: "pending" }];
      case "ui.tool.call.start":
        Object.assign(this.#calls.get(payload.toolId) ?? {}, { input: payload.input });
        return this.#update(payload.toolId, "in_progress");
      case "tool.requested":
        return this.#update(payload.toolId, "in_progress", [markdown("It waits for the program that runs it.")]);
      case "ui.tool.call.progress": {
        const call = this.#calls.get(payload.toolId);
        if (!call || payload.progress.output === "") return [];
        call.output = (call.output + printable(payload.progress.output)).slice(-LIVE_OUTPUT_LENGTH);
        return [{ sessionUpdate: "tool_call_update", toolCallId: call.toolId, content: [verbatim(call.output)] }];
      }
      case "ui.tool.blocked":
        return this.#update(payload.toolId, "failed", [verbatim(payload.reason)]);
      case "ui.tool.result":
        return this.#result(payload);
      case "run.notice":
        return [aside(payload.message)];
      case "run.retrying":
      case "run.resumed":
        if (payload.discardedMessageIds.some((id) => id === this.#lastMessageId))
          return [aside(`${payload.message} The answer above starts again.`)];
        return type === "run.retrying" ? [aside(payload.message)] : [];
      default:
        return [];
    }
  }

  #result({ toolId, output, isError, diff }: EventPayload<"ui.tool.result">): SessionUpdate[] {
    const call = this.#calls.get(toolId);
    if (!call) return [];
    this.#calls.delete(toolId);
    const shown = describeCall(call, this.folders, diff);
    const content = isError || shown.content.length === 0 ? [verbatim(printable(output))] : shown.content;
    const status = isError ? "failed" : "completed";
    return [{ sessionUpdate: "tool_call_update", ...shown, status, content, rawOutput: output }];
  }

  #update(toolId: string, status: ToolCallStatus, content?: ToolCallContent[]): SessionUpdate[] {
    const call = this.#calls.get(toolId);
    if (!call) return [];
    const shown = describeCall(call, this.folders);
    return [{ sessionUpdate: "tool_call_update", ...shown, status, content: content ?? shown.content }];
  }
}
