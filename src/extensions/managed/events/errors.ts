import type { BetaManagedAgentsSessionErrorEvent } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { EventPayload } from "../../../protocol/events.js";
import { serverKey, type ToolSetup } from "../toolsets.js";

type SessionError = BetaManagedAgentsSessionErrorEvent["error"];

const EXHAUSTED = { type: "exhausted" } as const;
const RETRYING = { type: "retrying" } as const;

const FAILURES = new Map([
  ["model_overloaded", "model_overloaded_error"],
  ["model_rate_limited", "model_rate_limited_error"],
  ["model_billing", "billing_error"],
] as const);

/** What git says, and what it means. */
const CLONE_FAULTS = [
  [/Authentication failed|could not read Username|error: 401/i, "repository_authentication_error"],
  [/error: 403/, "repository_forbidden_error"],
  [
    /Remote branch .* not found|not a tree|did not match|not our ref|invalid reference|unable to read tree/i,
    "repository_checkout_error",
  ],
  [/repository .*not found/i, "repository_not_found_error"],
] as const;

export function failureError({ code, message }: EventPayload<"run.failed">): SessionError {
  const known = [...FAILURES].find(([each]) => each === code)?.[1];
  const type = known ?? (code.startsWith("model_") ? "model_request_failed_error" : "unknown_error");
  return { type, message, retry_status: EXHAUSTED };
}

export function retryError({ message }: EventPayload<"run.retrying">): SessionError {
  if (/overloaded|\b529\b/i.test(message)) return { type: "model_overloaded_error", message, retry_status: RETRYING };
  const type = /rate.limit|\b429\b/i.test(message) ? "model_rate_limited_error" : "model_request_failed_error";
  return { type, message, retry_status: RETRYING };
}

/** Undefined for a notice that is no fault. After these the turn goes on, and the next one tries again. */
export function noticeError(
  { message, unprepared }: EventPayload<"run.notice">,
  agent: ToolSetup,
): SessionError | undefined {
  const error = { message, retry_status: RETRYING };
  const server = agent.mcp_servers.find(({ name }) => message.includes(`MCP server "${serverKey(name)}"`));
  if (server) {
    const isRefused = /needs-auth|\b40[13]\b|unauthorized/i.test(message);
    const type = isRefused ? "mcp_authentication_failed_error" : "mcp_connection_failed_error";
    return { ...error, type, mcp_server_name: server.name };
  }
  if (unprepared === undefined) return undefined;
  const type = CLONE_FAULTS.find(([words]) => words.test(message))?.[1] ?? "repository_clone_error";
  return { ...error, type, repository_url: unprepared };
}
