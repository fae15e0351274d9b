import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { ErrorObject, ErrorResponse } from "@anthropic-ai/sdk/resources/shared";
import type { Problem } from "../../protocol/problem.js";
import { problemHeaders } from "../problems.js";

/** The API sends this one too, though its clients have no type for it. */
type ErrorType = ErrorObject["type"] | "request_too_large";

interface ErrorBody extends Omit<ErrorResponse, "error"> {
  error: { type: ErrorType; message: string; details: { error_code: string } };
}

const ERROR_TYPES: Record<number, ErrorType> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
};

/** Whether the path belongs to the Managed Agents API, which has errors of its own shape. */
export function isManagedPath(path: string): boolean {
  return path === "/v1" || path.startsWith("/v1/");
}

export function nameRequest(response: ServerResponse): void {
  response.setHeader("request-id", `req_${randomUUID().replaceAll("-", "")}`);
}

export function managedErrorResponse(problem: Problem, response: ServerResponse): Response {
  const { status, code, detail } = problem;
  const type = ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
  const body: ErrorBody = {
    type: "error",
    error: { type, message: detail, details: { error_code: code } },
    request_id: String(response.getHeader("request-id")),
  };
  const headers = {
    ...problemHeaders(problem),
    "content-type": "application/json",
    // Clients repeat a 409 twice unless they are told not to.
    ...(status === 409 && { "x-should-retry": String(code === "thread_busy") }),
  };
  return new Response(JSON.stringify(body), { status, headers });
}
