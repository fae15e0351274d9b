export const STEPS = ["Branch", "Preview", "Restart", "Approve", "Review", "Undo"] as const;
export type Step = (typeof STEPS)[number];
/** `empty` is a thread that has no work to review. */
export type Position = Step | "done" | "empty";

/** What this browser remembers of the visitor's way through one thread: a step that they took, or chose not to. */
export type Mark = Step | `no${Step}`;

export interface Progress {
  isAtWork: boolean;
  isWaiting: boolean;
  isOffline: boolean;
  hasChanges: boolean;
  canUndoApply: boolean;
  has(mark: Mark): boolean;
}

/** Where the visitor stands, whichever steps they have left out. */
export function positionOf({ isAtWork, isWaiting, isOffline, hasChanges, canUndoApply, has }: Progress): Position {
  if (isWaiting) {
    if (isOffline) return "Restart";
    if (has("Restart") || has("noRestart")) return "Approve";
    return has("Preview") || has("noPreview") ? "Restart" : "Preview";
  }
  if (isAtWork) return has("Branch") ? "Approve" : "Branch";
  if (canUndoApply) return "Undo";
  if (has("Review")) return "done";
  return hasChanges ? "Review" : "empty";
}
