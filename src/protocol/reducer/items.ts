import type { RunEvent } from "../events.js";
import type { MessageItem, NoticeItem, RunItem, ToolItem } from "./state.js";

type Items = readonly RunItem[];

/** Of a running command's output, only this many of the newest characters are kept. */
export const MAX_LIVE_OUTPUT_LENGTH = 100_000;

/** Applies an event to the conversation. Items that it does not concern keep their identity. */
export function reduceItems(items: Items, event: RunEvent): Items {
  const { at, seq } = event;
  switch (event.type) {
    case "ui.message.user": {
      const { text, imageCount = 0, steerId, by } = event.payload;
      return add(items, event, {
        kind: "user",
        id: `${seq}`,
        at,
        text,
        imageCount,
        steered: steerId !== undefined,
        ...(by && { by }),
      });
    }
    case "ui.message.assistant.delta":
    case "ui.message.thinking.delta": {
      const kind = event.type === "ui.message.thinking.delta" ? "thinking" : "assistant";
      const { messageId: id, textDelta } = event.payload;
      return write(items, event, { kind, id, at, text: textDelta, streaming: true });
    }
    case "ui.message.assistant.final": {
      const { messageId: id, text } = event.payload;
      return write(items, event, { kind: "assistant", id, at, text, streaming: false });
    }
    case "ui.tool.call": {
      const { toolId: id, toolName, input } = event.payload;
      return add(items, event, {
        kind: "tool",
        id,
        at,
        toolName,
        input,
        status: "requested",
        output: "",
        children: [],
      });
    }
    case "ui.tool.blocked":
    case "ui.tool.call.start":
    case "ui.tool.call.progress":
    case "ui.tool.result":
    case "tool.requested":
    case "approval.requested":
    case "approval.resolved": {
      const { payload } = event;
      const isMeant = (tool: ToolItem): boolean =>
        "toolId" in payload ? tool.id === payload.toolId : tool.approval?.approvalId === payload.approvalId;
      return changeTool(items, isMeant, (tool) => ({ ...tool, ...toolChange(tool, event) })) ?? items;
    }
    case "run.notice":
      return add(items, event, notice("notice", event));
    case "run.retrying":
    case "run.resumed": {
      const kept = without(items, new Set(event.payload.discardedMessageIds));
      return add(kept, event, notice(event.type === "run.resumed" ? "resumed" : "retrying", event));
    }
    case "run.completed":
    case "run.failed":
    case "run.cancelled":
      return settleAll(items);
    default:
      return items;
  }
}

function toolChange(tool: ToolItem, event: RunEvent): Partial<ToolItem> {
  switch (event.type) {
    case "ui.tool.blocked":
      return { status: "blocked", blocked: { reason: event.payload.reason, rule: event.payload.rule } };
    case "ui.tool.call.start": {
      const { input, tier, rememberedFrom } = event.payload;
      return { status: "running", input, tier, rememberedFrom, startedAt: event.at };
    }
    case "ui.tool.call.progress": {
      if (tool.status !== "running" && tool.status !== "waiting") return {};
      const { output, elapsedSeconds } = event.payload.progress;
      return { output: (tool.output + output).slice(-MAX_LIVE_OUTPUT_LENGTH), durationMs: elapsedSeconds * 1000 };
    }
    case "ui.tool.result": {
      const { output, isError, outcomeUnknown, diff } = event.payload;
      const durationMs = tool.startedAt ? Date.parse(event.at) - Date.parse(tool.startedAt) : undefined;
      return { status: outcomeUnknown ? "unknown" : isError ? "failed" : "succeeded", output, durationMs, diff };
    }
    case "tool.requested":
      return { inClient: true };
    case "approval.requested":
      return { status: "waiting", approval: event.payload };
    case "approval.resolved": {
      // A running command can ask too, about a network host.
      const resumed = tool.startedAt ? "running" : "requested";
      const approval = tool.approval && { ...tool.approval, ...event.payload };
      return { status: tool.status === "waiting" ? resumed : tool.status, approval };
    }
    default:
      return {};
  }
}

function notice(cause: NoticeItem["cause"], event: RunEvent<"run.notice" | "run.retrying" | "run.resumed">): RunItem {
  return { kind: "notice", id: `${event.seq}`, at: event.at, cause, text: event.payload.message };
}

function add(items: Items, event: RunEvent, item: RunItem): Items {
  return within(items, event, (list) => append(list, item));
}

/** A streaming piece extends its message; a whole one replaces it. */
function write(items: Items, event: RunEvent, piece: MessageItem): Items {
  return within(items, event, (list) => {
    const index = indexOfMessage(list, piece);
    const message = list[index];
    if (!isMessage(message)) return append(list, piece);
    const text = piece.streaming ? message.text + piece.text : piece.text;
    return replaced(list, index, { ...message, text, streaming: piece.streaming });
  });
}

/** An agent writes one message at a time, so the search can stop at the last that it finished. */
function indexOfMessage(list: Items, { id, kind }: MessageItem): number {
  for (let index = list.length - 1; index >= 0; index--) {
    const item = list[index];
    if (item?.kind === kind && item.id === id) return index;
    if (item?.kind === "assistant" && !item.streaming && item.id !== id) break;
  }
  return -1;
}

/** Many times faster than `Array.prototype.with` on a long list. */
function replaced(list: Items, index: number, item: RunItem): Items {
  const copy = list.slice();
  copy[index] = item;
  return copy;
}

/** Thinking has no closing event: it is over when something follows it. */
function append(list: Items, item: RunItem): Items {
  const last = list.at(-1);
  const longer = list.concat([item]);
  if (last?.kind === "thinking" && last.streaming) longer[list.length - 1] = { ...last, streaming: false };
  return longer;
}

/** Changes the list that an event belongs to: its subagent's, or else the run's own. */
function within(items: Items, { parentToolId }: RunEvent, change: (list: Items) => Items): Items {
  if (!parentToolId) return change(items);
  const isParent = (tool: ToolItem): boolean => tool.id === parentToolId;
  return changeTool(items, isParent, (tool) => ({ ...tool, children: change(tool.children) })) ?? change(items);
}

/** Searches from the end, where the tools that are still at work are. */
function changeTool(
  items: Items,
  isMeant: (tool: ToolItem) => boolean,
  change: (tool: ToolItem) => ToolItem,
): Items | undefined {
  for (let index = items.length - 1; index >= 0; index--) {
    const item = items[index];
    if (item?.kind !== "tool") continue;
    if (isMeant(item)) return replaced(items, index, change(item));
    const children = changeTool(item.children, isMeant, change);
    if (children) return replaced(items, index, { ...item, children });
  }
  return undefined;
}

function without(items: Items, messageIds: ReadonlySet<string>): Items {
  return revise(items, (message) => (messageIds.has(message.id) ? undefined : message));
}

function settleAll(items: Items): Items {
  return revise(items, (message) => (message.streaming ? { ...message, streaming: false } : message));
}

/** Changes or drops messages at every depth, and returns the same list where nothing changed. */
function revise(items: Items, change: (message: MessageItem) => MessageItem | undefined): Items {
  const revised = items.flatMap((item): RunItem | RunItem[] => {
    if (isMessage(item)) return change(item) ?? [];
    if (item.kind !== "tool") return item;
    const children = revise(item.children, change);
    return children === item.children ? item : { ...item, children };
  });
  return items.every((item, index) => item === revised[index]) ? items : revised;
}

function isMessage(item: RunItem | undefined): item is MessageItem {
  return item?.kind === "assistant" || item?.kind === "thinking";
}
