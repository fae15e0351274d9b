/** What kind of fault it is. Doors map this to an HTTP status or an exit code and never parse messages. */
export type ErrorKind =
  | "invalid"
  | "unauthenticated"
  | "forbidden"
  | "not_found"
  | "conflict"
  | "too_large"
  | "rate_limited"
  | "unavailable"
  | "internal";

export const HTTP_STATUS = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  rate_limited: 429,
  internal: 500,
  unavailable: 503,
} as const satisfies Record<ErrorKind, number>;

export interface ErrorOptions {
  /** Facts that a program can act on; they become extra members of the HTTP problem. */
  details?: Record<string, unknown>;
  cause?: unknown;
}

/** A fault that Longrein can explain: `code` is stable, and the message names the cause and the fix. */
export class LongreinError extends Error {
  override readonly name = "LongreinError";
  readonly details: Record<string, unknown>;

  constructor(
    readonly kind: ErrorKind,
    readonly code: string,
    message: string,
    options: ErrorOptions = {},
  ) {
    super(message, { cause: options.cause });
    this.details = options.details ?? {};
  }

  get status(): (typeof HTTP_STATUS)[ErrorKind] {
    return HTTP_STATUS[this.kind];
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or driver error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return isRecord(error) && typeof error.code === "string" ? error.code : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
