import type { z } from "zod";
import { LongreinError } from "./errors.js";

/** Checks a caller's input, and refuses it with the place of each fault. */
export function parseRequest<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw invalidRequest(parsed.error);
}

export function invalidRequest(error: z.ZodError): LongreinError {
  const faults = error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.map(String).join(".")}: ${message}` : message));
  return new LongreinError("invalid", "invalid_request", faults.join("; "));
}
