import type { HookCallback } from "../sdk/index.js";
import { type FileNotes, PARTS_AT_ONCE, piecesOf } from "./file-notes.js";

/**
 * The hooks that follow a summary with what it may have lost. Each carries one piece, and the last takes all that is left,
 * which the engine puts in a file if it is too long. The engine calls them together, so `notesOf` is asked once for all.
 */
export function afterSummary(fileNotes: FileNotes, notesOf: () => Promise<string[]>): HookCallback[] {
  let latest: { pieces: Promise<string[]>; carried: Set<number> } | undefined;
  const carrier =
    (index: number): HookCallback =>
    async ({ agent_id: agentId }) => {
      if (index === 0) fileNotes.forget(agentId);
      if (agentId !== undefined) return {};
      // A hook that has carried its piece is called again only for the next summary.
      if (!latest || latest.carried.has(index))
        latest = { pieces: notesOf().then((notes) => piecesOf(notes.join("\n\n"))), carried: new Set() };
      latest.carried.add(index);
      const end = index + 1 < PARTS_AT_ONCE ? index + 1 : undefined;
      const additionalContext = (await latest.pieces).slice(index, end).join("");
      return additionalContext ? { hookSpecificOutput: { hookEventName: "SessionStart", additionalContext } } : {};
    };
  return Array.from({ length: PARTS_AT_ONCE }, (_, index) => carrier(index));
}
