import { isRecord } from "../protocol/errors.js";
import type { SessionStoreEntry } from "../sdk/index.js";

/** The engine swaps what one hook adds for a preview once it is over 10,000 characters. */
const PART_LENGTH = 9500;
/** So where a conversation begins, several hooks each carry a part. What they cannot carry follows the next results. */
export const PARTS_AT_ONCE = 8;

const HEADING = "Instructions of this workspace. Follow them in the files that they are about.";
const NEXT_FILE = `\n\n${HEADING}\n`;

interface Reader {
  told: Set<string>;
  waiting: string[];
}

/** Each is as much as one hook can carry. */
export function piecesOf(note: string): string[] {
  const pieces: string[] = [];
  for (let rest = note; rest; ) {
    const lineEnd = rest.length <= PART_LENGTH ? rest.length : rest.lastIndexOf("\n", PART_LENGTH);
    const end = lineEnd > PART_LENGTH / 2 || lineEnd === rest.length ? lineEnd : PART_LENGTH;
    const whole = /[\ud800-\udbff]/.test(rest.charAt(end - 1)) ? end + 1 : end;
    pieces.push(rest.slice(0, whole));
    rest = rest.slice(whole);
  }
  return pieces;
}

function partsOf(note: string): string[] {
  const pieces = piecesOf(note);
  const title = note.split("\n", 1)[0]?.slice(0, 200);
  return pieces.map((piece, index) =>
    `${HEADING}\n${index === 0 ? "" : `(Part ${index + 1} of ${pieces.length}) ${title}\n`}${piece}`.trimEnd(),
  );
}

/**
 * Instructions that follow a tool's result, so that nothing sent before them moves. The conversation and each subagent
 * hear each text once. An `agentId` of undefined is the conversation's own.
 */
export class FileNotes {
  readonly #readers = new Map<string | undefined, Reader>();

  /** Takes in what an earlier engine told the conversation. */
  constructor(transcript: readonly SessionStoreEntry[]) {
    const sinceSummary = transcript.slice(
      transcript.findLastIndex(({ subtype }) => subtype === "compact_boundary") + 1,
    );
    for (const { attachment } of sinceSummary) {
      if (!isRecord(attachment)) continue;
      const carried = attachment.type === "queued_command" ? attachment.prompt : attachment.content;
      for (const text of [carried].flat().map(String)) {
        if (!text.startsWith(HEADING)) continue;
        for (const part of text.slice(HEADING.length + 1).split(NEXT_FILE))
          this.#reader(undefined).told.add(`${HEADING}\n${part}`);
      }
    }
  }

  add(agentId: string | undefined, notes: readonly string[]): void {
    for (const part of notes.flatMap(partsOf)) {
      const { told, waiting } = this.#reader(agentId);
      if (!told.has(part)) waiting.push(part);
      told.add(part);
    }
  }

  /** As much as one hook can carry. */
  take(agentId: string | undefined): string | undefined {
    const { waiting = [] } = this.#readers.get(agentId) ?? {};
    let text = waiting.shift();
    while (text && waiting[0] && text.length + waiting[0].length < PART_LENGTH) text += `\n\n${waiting.shift()}`;
    return text;
  }

  /** All that waits, if it is more than one hook can carry. */
  takeIfLong(agentId: string | undefined): string | undefined {
    const { waiting = [] } = this.#readers.get(agentId) ?? {};
    return waiting.length > 1 && waiting.join("").length >= PART_LENGTH ? waiting.splice(0).join("\n\n") : undefined;
  }

  /** After a summary, which may keep none of it. */
  forget(agentId: string | undefined): void {
    const reader = this.#readers.get(agentId);
    if (reader) reader.told = new Set(reader.waiting);
  }

  #reader(agentId: string | undefined): Reader {
    const reader = this.#readers.get(agentId) ?? { told: new Set(), waiting: [] };
    this.#readers.set(agentId, reader);
    return reader;
  }
}
