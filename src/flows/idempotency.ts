import { createHash, randomUUID } from "node:crypto";
import { LongreinError } from "../protocol/errors.js";
import type { FlowRunRequest } from "../protocol/flows.js";
import type { Actor } from "../runtime/actor.js";
import { MAX_IDEMPOTENCY_KEY_LENGTH } from "../runtime/api/start-run.js";
import type { FlowRecord } from "../store/flows.js";

function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

/** With a key, a flow run's id follows from it and from who asks, so a request that is repeated finds the first one. */
export function identify(
  actor: Actor,
  request: FlowRunRequest,
  key: string | undefined,
): { id: string; requestHash?: string } {
  if (key === undefined) return { id: randomUUID() };
  if (key === "" || key.length > MAX_IDEMPOTENCY_KEY_LENGTH) {
    const message = `Idempotency-Key must have 1 to ${MAX_IDEMPOTENCY_KEY_LENGTH} characters.`;
    throw new LongreinError("invalid", "invalid_idempotency_key", message);
  }
  // A UUID of version 8, whose bits are the maker's to choose.
  const id = hashOf([actor.name, key]).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, "$1-$2-8$3-8$4-$5");
  return { id, requestHash: hashOf(request) };
}

export function sameRequest(earlier: FlowRecord, requestHash: string | undefined): FlowRecord {
  if (earlier.setup.requestHash === requestHash) return earlier;
  const message = "This Idempotency-Key was used for a different request. Use a new key.";
  throw new LongreinError("conflict", "idempotency_key_reused", message);
}
