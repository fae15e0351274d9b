import { randomUUID } from "node:crypto";
import { LongreinError } from "../protocol/errors.js";
import { type Problem, toProblem } from "../protocol/problem.js";

export type ErrorReporter = (error: unknown) => void;

/** A fault that nobody foresaw may hold paths or secrets, so the caller gets only a reference to the log. */
export function explain(error: unknown, report: ErrorReporter): Problem {
  if (error instanceof LongreinError) return toProblem(error);
  const reference = randomUUID();
  report(new Error(`A request failed (reference ${reference}).`, { cause: error }));
  const message = `Longrein failed unexpectedly. The server's log has the cause, under ${reference}.`;
  return toProblem(new LongreinError("internal", "internal_error", message));
}

export function problemHeaders(problem: Problem): Record<string, string> {
  return {
    "content-type": "application/problem+json",
    ...(problem.status === 401 && { "www-authenticate": "Bearer" }),
    ...(typeof problem.retryAfterSeconds === "number" && { "retry-after": `${problem.retryAfterSeconds}` }),
  };
}

export function problemResponse(problem: Problem, headers: Record<string, string> = {}): Response {
  const { status } = problem;
  return new Response(JSON.stringify(problem), { status, headers: { ...problemHeaders(problem), ...headers } });
}
