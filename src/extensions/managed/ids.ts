import { randomUUID } from "node:crypto";
import { LongreinError } from "../../protocol/errors.js";

const SESSION_PREFIX = "sesn_";

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll("-", "")}`;
}

export function sessionIdOf(threadId: string): string {
  return SESSION_PREFIX + threadId;
}

/** Empty, which no thread's id is, for what is no session's id. */
export function threadIdOf(sessionId: string): string {
  return sessionId.startsWith(SESSION_PREFIX) ? sessionId.slice(SESSION_PREFIX.length) : "";
}

export function eventIdOf(source: string): string {
  return `sevt_${source}`;
}

export function missing(what: string, id: string): LongreinError {
  const code = `${what.replaceAll(" ", "_")}_not_found`;
  return new LongreinError("not_found", code, `There is no ${what} ${id.slice(0, 100)}.`);
}

export function invalid(code: string, message: string): LongreinError {
  return new LongreinError("invalid", code, message);
}
