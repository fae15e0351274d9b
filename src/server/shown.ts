import type { IncomingMessage } from "node:http";
import type { Problem } from "../protocol/problem.js";
import { shownTo } from "../runtime/tenants/shown-paths.js";
import type { Door } from "./door.js";
import { explain } from "./problems.js";

/** An answer to this request, with paths as its caller knows them. */
export function forCaller<T>({ core, auth }: Door, request: IncomingMessage, answer: T): T {
  return shownTo(core.settings, auth.callerOf(request.headers)?.tenant, answer);
}

export function problemFor(door: Door, request: IncomingMessage, error: unknown): Problem {
  return forCaller(door, request, explain(error, door.report));
}
