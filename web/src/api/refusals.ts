import { LongreinError } from "../../../src/client/index.js";
import { codeOf, isRecord } from "../../../src/protocol/errors.js";
import { labelOf } from "../lib/format.js";

/** For the refusals whose own words are meant for a programmer. */
const WORDS = new Map([
  ["server_unreachable", "Longrein cannot be reached. Check your network and that the server is running."],
  ["idempotency_key_reused", "Your earlier try did arrive, so this one was not sent. Send it again if you want both."],
  ["token_invalid", "That token is not valid. It may be incomplete, expired or revoked."],
  ["skill_missing", "There is no such skill. It may have been deleted."],
]);

/** What is wrong with one field of a request, as the rest of a sentence that begins with the field's name. */
export interface Fault {
  field: string;
  message: string;
}

/** For a fault that the page finds itself when a form is submitted. It is then shown like the server's. */
export function fieldFault(field: string, message: string): Error {
  return new LongreinError("invalid", "invalid_request", `${field}: ${message}`, {
    details: { faults: [{ field, message }] },
  });
}

export function faultsIn(error: Error): Fault[] {
  const faults = error instanceof LongreinError ? error.details.faults : undefined;
  if (!Array.isArray(faults)) return [];
  return faults.filter(isRecord).map(({ field, message }) => ({ field: String(field), message: String(message) }));
}

export function sentenceOf({ field, message }: Fault, label?: string): string {
  const name = label ?? labelOf(field.split(".").findLast((part) => !/^\d*$/.test(part)) ?? "this");
  const sentence = /^\p{Lu}/u.test(message) ? `${name}: ${message}` : `${name} ${message}`;
  return sentence.replace(/[^.]$/, "$&.");
}

/** Why something failed, for the person who tried it. */
export function inWords(error: Error): string {
  const faults = faultsIn(error).map((fault) => sentenceOf(fault));
  return WORDS.get(codeOf(error) ?? "") ?? (faults.join(" ") || error.message);
}
