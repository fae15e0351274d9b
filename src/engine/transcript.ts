import { randomUUID } from "node:crypto";
import { isRecord } from "../protocol/errors.js";
import type { ToolInput } from "../protocol/events.js";
import type { SessionStoreEntry } from "../sdk/index.js";
import { noteIn } from "../util/notes.js";

/** Notes that an engine keeps about its own process. A later engine must not inherit them, its running cost least of all. */
const PROCESS_NOTES = new Set([
  "cost-state",
  "last-prompt",
  "call-started",
  "queue-operation",
  "custom-title",
  "api-request-route",
]);

export function isConversation(entry: SessionStoreEntry): boolean {
  return !PROCESS_NOTES.has(entry.type);
}

export function hasMessages(entries: readonly SessionStoreEntry[]): boolean {
  return entries.some(({ type }) => type === "user");
}

/** The entries before the first of these prompts. A run's prompt is stored under the run's id. */
export function entriesBefore(
  entries: readonly SessionStoreEntry[],
  promptIds: readonly string[],
): SessionStoreEntry[] {
  const ids = new Set<unknown>(promptIds);
  const cut = entries.findIndex((entry) => ids.has(messageIdOf(entry)));
  return entries.slice(0, cut === -1 ? undefined : cut);
}

/** Messages that wait for the same turn are stored as one, under the first one's id. */
export function holdsMessage(entries: readonly SessionStoreEntry[], id: string): boolean {
  return entries.some((entry) => [messageIdOf(entry), entry.mergedSendUuids].flat().includes(id));
}

export const RUN_START = "longrein-run";

/** Marks where a run begins whose prompt the engine stores after its work, as it does with `/compact`. */
export function runStart(runId: string): SessionStoreEntry {
  return { type: RUN_START, runId };
}

/** A message that joins a turn under way is stored as an attachment. */
function messageIdOf({ type, runId, uuid, attachment }: SessionStoreEntry): unknown {
  return type === RUN_START ? runId : (isRecord(attachment) && attachment.source_uuid) || uuid;
}

/** A note that came with a prompt, or a call that succeeded. */
export type Said = { note: string } | { toolName: string; input: ToolInput };

/** In order, and from before any summary too. */
export function saidIn(entries: readonly SessionStoreEntry[]): Said[] {
  const results = entries.flatMap((entry) => blocksIn(entry, "tool_result"));
  const succeeded = new Set(results.filter(({ is_error }) => !is_error).map(({ tool_use_id }) => tool_use_id));
  return entries.flatMap((entry): Said[] => {
    if (entry.type === "user")
      return blocksIn(entry, "text")
        .flatMap(({ text }) => noteIn(String(text)) ?? [])
        .map((note) => ({ note }));
    return blocksIn(entry, "tool_use").flatMap(({ id, name, input }) =>
      succeeded.has(id) && isRecord(input) ? { toolName: String(name), input } : [],
    );
  });
}

export function blocksIn({ message }: SessionStoreEntry, blockType: string): Record<string, unknown>[] {
  const blocks: unknown[] = isRecord(message) && Array.isArray(message.content) ? message.content : [];
  return blocks.filter(isRecord).filter(({ type }) => type === blockType);
}

export function isThinking(block: unknown): boolean {
  return isRecord(block) && (block.type === "thinking" || block.type === "redacted_thinking");
}

/** The thinking that opens the first response in `entries`, if that is the response that made this call. */
export function thinkingBefore(entries: readonly SessionStoreEntry[], toolId: string): Record<string, unknown>[] {
  const messages = entries.flatMap(({ type, message }) => (type === "assistant" && isRecord(message) ? [message] : []));
  const blocks = messages.flatMap(({ id, content }) =>
    id === messages[0]?.id && Array.isArray(content) ? content : [],
  );
  if (!blocks.some((block) => isRecord(block) && block.id === toolId)) return [];
  const end = blocks.findIndex((block) => !isThinking(block));
  return blocks.slice(0, end).filter(isRecord);
}

function idsIn(entry: SessionStoreEntry, blockType: string, field: string): string[] {
  return blocksIn(entry, blockType).map((block) => String(block[field]));
}

/** A call's result as the model was given it, images included. */
export function resultIn(entries: readonly SessionStoreEntry[], toolId: string): unknown {
  return entries.flatMap((entry) => blocksIn(entry, "tool_result")).findLast((block) => block.tool_use_id === toolId)
    ?.content;
}

export function callsIn(entry: SessionStoreEntry): string[] {
  return idsIn(entry, "tool_use", "id");
}

/**
 * The longest start of a run's entries that the log bears out: it ends with results, each of which is in the log, or just
 * before a response whose calls the log has. What follows was cut short, or may never have reached a client.
 */
export function settledEntries(
  entries: readonly SessionStoreEntry[],
  logged: ReadonlyMap<string, { outcome?: unknown }>,
): SessionStoreEntry[] {
  const answered = new Set(entries.flatMap((entry) => idsIn(entry, "tool_result", "tool_use_id")));
  // The engine stores each block of a response as an entry of its own.
  const responses = new Map<unknown, { start: number; calls: string[] }>();
  for (const [index, entry] of entries.entries()) {
    if (entry.type !== "assistant" || !isRecord(entry.message)) continue;
    const response = responses.get(entry.message.id) ?? { start: index, calls: [] };
    response.calls.push(...callsIn(entry));
    responses.set(entry.message.id, response);
  }
  let cut: number | undefined;
  for (const { start, calls } of responses.values()) {
    if (cut === undefined || calls.some((id) => logged.has(id))) cut = start;
    if (calls.some((id) => !answered.has(id) || !logged.get(id)?.outcome)) break;
    if (calls.length > 0) cut = undefined;
  }
  return entries.slice(0, cut);
}

/** The calls that started a subagent in the background whose report is not among `entries`. */
export function unreportedLaunches(entries: readonly SessionStoreEntry[]): string[] {
  const reports = entries
    .map(({ attachment, ...entry }) => (isRecord(attachment) ? attachment : entry))
    .filter(({ origin }) => isRecord(origin) && origin.kind === "task-notification")
    .map((report) => JSON.stringify(report));
  return entries
    .filter(({ toolUseResult }) => isRecord(toolUseResult) && toolUseResult.status === "async_launched")
    .flatMap((entry) => idsIn(entry, "tool_result", "tool_use_id"))
    .filter((id) => !reports.some((report) => report.includes(`<tool-use-id>${id}<`)));
}

export interface NewMessage {
  role: "user" | "assistant";
  content: unknown;
  uuid?: string;
}

/** Adds messages to the end of a conversation, in the form that the engine writes. */
export function withMessages(
  entries: readonly SessionStoreEntry[],
  messages: readonly NewMessage[],
  context: { sessionId: string; cwd: string },
): SessionStoreEntry[] {
  let parentUuid = entries.findLast(({ uuid }) => uuid !== undefined)?.uuid ?? null;
  const lastResponse = entries.findLast(({ type, isVirtual }) => type === "assistant" && !isVirtual)?.message;
  const model = isRecord(lastResponse) ? lastResponse.model : "unknown";
  const added = messages.map(({ role, content, uuid = randomUUID() }) => {
    const usage = { input_tokens: 0, output_tokens: 0 };
    const response = { id: `msg_${uuid}`, type: "message", model, stop_reason: "tool_use", usage };
    const message = { role, content, ...(role === "assistant" ? response : {}) };
    const entry = {
      type: role,
      uuid,
      parentUuid,
      isSidechain: false,
      message,
      timestamp: new Date().toISOString(),
      ...context,
    };
    parentUuid = uuid;
    return entry;
  });
  return [...entries, ...added];
}

/**
 * What a transcript needs at its end for a new engine to take it as it is. After a user's message or a tool's result,
 * the engine would put "No response requested." in the model's mouth. An entry that is never sent forestalls that.
 */
export function closingEntries(
  entries: readonly SessionStoreEntry[],
  context: { sessionId: string; cwd: string },
): SessionStoreEntry[] {
  const last = entries.findLast(({ type }) => type === "user" || type === "assistant");
  if (last?.type !== "user") return [];
  const response = { model: "<synthetic>", stop_reason: "stop_sequence" };
  return withMessages(entries, [{ role: "assistant", content: [{ type: "text", text: "Paused." }] }], context)
    .slice(-1)
    .map((entry) => ({
      ...entry,
      isVirtual: true,
      message: isRecord(entry.message) && { ...entry.message, ...response },
    }));
}
