import type { Context, MiddlewareHandler } from "hono";
import { LongreinError } from "../protocol/errors.js";
import { toProblem } from "../protocol/problem.js";
import type { Door, Env } from "./door.js";
import { isListedOrigin, requireKnownSource } from "./origins.js";
import { explain, problemResponse } from "./problems.js";
import { approvalRoutes } from "./routes/approvals.js";
import { auditRoutes } from "./routes/audit.js";
import { chatRoutes } from "./routes/chat.js";
import { flowRoutes } from "./routes/flows.js";
import { memoryRoutes } from "./routes/memories.js";
import { overviewRoutes } from "./routes/overview.js";
import { runRoutes } from "./routes/runs.js";
import { serviceRoutes } from "./routes/service.js";
import { sessionRoutes } from "./routes/session.js";
import { skillRoutes } from "./routes/skills.js";
import { threadRoutes } from "./routes/threads.js";
import { uiRoutes } from "./routes/ui.js";
import { workspaceRoutes } from "./routes/workspaces.js";

const RESOURCES = [
  threadRoutes,
  runRoutes,
  approvalRoutes,
  skillRoutes,
  workspaceRoutes,
  flowRoutes,
  memoryRoutes,
  chatRoutes,
  auditRoutes,
  overviewRoutes,
  sessionRoutes,
];

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];

const PROTECTIVE_HEADERS = new Map([
  ["cache-control", "no-store"],
  ["content-security-policy", "default-src 'none'; frame-ancestors 'none'"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "same-origin"],
  ["x-content-type-options", "nosniff"],
]);

export function addRoutes(door: Door, { proofKey, uiFolder }: { proofKey: string; uiFolder?: string }): void {
  door.app.use(guard(door));
  for (const addResource of RESOURCES) addResource(door);
  serviceRoutes(door, proofKey);
  uiRoutes(door, uiFolder);
  door.app.notFound((context) => noSuchRoute(door, context));
  door.app.onError((error, { env }) => {
    // Work that stopped because its caller left is no fault.
    const isAbandoned = env.outgoing.closed && error.name === "AbortError";
    return problemResponse(explain(error, isAbandoned ? () => {} : door.report));
  });
}

/** Sets its headers on Node's response, so that streams, which bypass Hono's, have them too. */
function guard({ origins }: Door): MiddlewareHandler<Env> {
  return async (context, next) => {
    const { incoming, outgoing } = context.env;
    outgoing.setHeaders(PROTECTIVE_HEADERS);
    requireKnownSource(origins, incoming.headers);

    const { origin, "access-control-request-headers": askedHeaders = "authorization" } = incoming.headers;
    if (origin === undefined || !isListedOrigin(origins, origin)) return next();
    outgoing.setHeader("access-control-allow-origin", origin).setHeader("vary", "Origin");
    if (incoming.method !== "OPTIONS") return next();
    return context.body(null, 204, {
      "access-control-allow-methods": METHODS.join(", "),
      "access-control-allow-headers": askedHeaders,
      "access-control-max-age": "600",
    });
  };
}

async function noSuchRoute({ app, auth }: Door, { req, env }: Context<Env>): Promise<Response> {
  await auth.authenticate(env.incoming.headers, { readOnly: true });
  const serves = (method: string): boolean =>
    app.router.match(method, req.path)[0].some(([[, found]]) => found.method === method);
  const allow = METHODS.filter(serves).join(", ");
  if (allow === "") {
    throw new LongreinError("not_found", "route_missing", `There is no route ${req.path}. /openapi.json lists them.`);
  }
  const refusal = new LongreinError("invalid", "method_not_allowed", `${req.path} takes ${allow}, not ${req.method}.`);
  return problemResponse({ ...toProblem(refusal), status: 405 }, { allow });
}
