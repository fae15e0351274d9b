import { type ErrorKind, HTTP_STATUS, isRecord, LongreinError } from "./errors.js";

/** An error as it travels over HTTP (RFC 9457). An error's `details` are its further members. */
export interface Problem extends Record<string, unknown> {
  title: string;
  status: number;
  code: string;
  detail: string;
}

export function toProblem(error: LongreinError): Problem {
  const title = error.kind.charAt(0).toUpperCase() + error.kind.slice(1).replace("_", " ");
  return { ...error.details, title, status: error.status, code: error.code, detail: error.message };
}

/** Rebuilds the error. A body that is no problem, such as a proxy's error page, still gives one. */
export function fromProblem(status: number, body: unknown): LongreinError {
  const { title: _title, status: _status, code, detail, ...details } = isRecord(body) ? body : {};
  if (typeof code === "string" && typeof detail === "string") {
    return new LongreinError(kindOf(status), code, detail, { details });
  }
  const message = `The answer was HTTP ${status}, and not from Longrein. Check the address and any proxy on the way.`;
  return new LongreinError(kindOf(status), "unexpected_response", message);
}

function kindOf(status: number): ErrorKind {
  const isKind = (name: string): name is ErrorKind => name in HTTP_STATUS;
  const exact = Object.keys(HTTP_STATUS)
    .filter(isKind)
    .find((kind) => HTTP_STATUS[kind] === status);
  return exact ?? (status > 500 || status === 408 ? "unavailable" : "invalid");
}
