import { LongreinError } from "../protocol/errors.js";

export const EXIT = { done: 0, failed: 1, usage: 2, refused: 3, interrupted: 130 } as const;

export function exitCodeOf({ kind }: LongreinError): number {
  return kind === "invalid" || kind === "not_found" || kind === "too_large" ? EXIT.usage : EXIT.failed;
}

export function usageError(message: string): LongreinError {
  return new LongreinError("invalid", "wrong_usage", message);
}
