import { isRecord } from "../protocol/errors.js";
import type { SessionStoreEntry } from "../sdk/index.js";
import type { Topics } from "./topics.js";
import { isThinking, RUN_START } from "./transcript.js";

const ENTRY_TYPE = "longrein-prefix";

/**
 * What comes before a conversation's messages. The model's cache, and its earlier thinking, hold only while that stays
 * the same. It is an entry of the transcript, so that a fork or a rewind takes along the one that applies.
 */
export interface Prefix {
  /** Differs for set-ups that would give other tools or another system prompt, whatever their topics. */
  key: string;
  /** As they stood when the system prompt was first sent. */
  topics: Topics;
}

export function prefixEntry(prefix: Prefix): SessionStoreEntry {
  return { type: ENTRY_TYPE, ...prefix };
}

function isPrefixEntry(entry: SessionStoreEntry): entry is SessionStoreEntry & Prefix {
  return entry.type === ENTRY_TYPE;
}

/** A transcript of version 0.1.0 has none. */
export function prefixIn(entries: readonly SessionStoreEntry[]): Prefix | undefined {
  return entries.findLast(isPrefixEntry);
}

function withoutThinking(entry: SessionStoreEntry): SessionStoreEntry {
  const { message } = entry;
  if (entry.type !== "assistant" || !isRecord(message) || !Array.isArray(message.content)) return entry;
  const content = message.content.filter((block) => !isThinking(block));
  // Later entries name it as their parent, so it stays, as one that is not sent.
  return content.length === 0 ? { ...entry, isVirtual: true } : { ...entry, message: { ...message, content } };
}

/**
 * Version 0.1.0 used the engine's own sandbox. An engine that finds those instructions, and has its commands run in a box,
 * tells the model that there is no sandbox any more.
 */
function withoutOldSandbox(entries: readonly SessionStoreEntry[]): SessionStoreEntry[] {
  const upgradedAt = entries.findIndex(isPrefixEntry);
  const parentOfDropped = new Map<unknown, unknown>();
  return entries.flatMap((entry, at) => {
    const { attachment, parentUuid } = entry;
    const linked = parentOfDropped.has(parentUuid) ? { ...entry, parentUuid: parentOfDropped.get(parentUuid) } : entry;
    if (at > upgradedAt || !isRecord(attachment) || attachment.type !== "sandbox_instructions") return linked;
    parentOfDropped.set(entry.uuid, linked.parentUuid);
    return [];
  });
}

/** A stored transcript as an engine gets it. The API would refuse thinking from before the prefix last moved. */
export function entriesForEngine(stored: readonly SessionStoreEntry[]): SessionStoreEntry[] {
  const entries = withoutOldSandbox(stored);
  const movedAt = entries.findLastIndex((entry) => isPrefixEntry(entry) || entry.subtype === "compact_boundary");
  return entries.flatMap((entry, at) =>
    isPrefixEntry(entry) || entry.type === RUN_START ? [] : at < movedAt ? withoutThinking(entry) : entry,
  );
}
