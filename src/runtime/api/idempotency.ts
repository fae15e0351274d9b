import { createHash } from "node:crypto";
import { LongreinError } from "../../protocol/errors.js";
import { type Actor, fullName } from "../actor.js";

const MAX_KEY_LENGTH = 255;

function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

/** Refuses an unusable key. Each actor's keys are apart from every other's. */
export function hashKeyed(actor: Actor, key: string, request: unknown): { key: string; request_hash: string } {
  if (key === "" || key.length > MAX_KEY_LENGTH) {
    const message = `Idempotency-Key must have 1 to ${MAX_KEY_LENGTH} characters.`;
    throw new LongreinError("invalid", "invalid_idempotency_key", message);
  }
  return { key: hashOf([fullName(actor), key]), request_hash: hashOf(request) };
}

export function keyReused(): LongreinError {
  const message = "This Idempotency-Key was used for a different request. Use a new key.";
  return new LongreinError("conflict", "idempotency_key_reused", message);
}
