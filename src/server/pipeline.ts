import type { RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";
import type { Context, MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import { LongreinError, messageOf } from "../protocol/errors.js";
import { toProblem } from "../protocol/problem.js";
import type { Door, Env } from "./door.js";
import { isManagedPath, managedErrorResponse, nameRequest } from "./managed/errors.js";
import { refuseRoute } from "./managed/refusals.js";
import { withBearer } from "./managed/route.js";
import { isListedOrigin, requireKnownSource } from "./origins.js";
import { explain, problemResponse } from "./problems.js";
import { forCaller } from "./shown.js";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];

export const PROTECTIVE_HEADERS = new Map([
  ["cache-control", "no-store"],
  ["content-security-policy", "default-src 'none'; frame-ancestors 'none'"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "same-origin"],
  ["x-content-type-options", "nosniff"],
]);

/** Puts around a door's routes what every request goes through: counting, the guard, and errors as problems. */
export function handleRequests(door: Door, addRoutes: () => void): RequestListener {
  door.app.use(observe(door), guard(door));
  addRoutes();
  door.app.notFound((context) => noSuchRoute(door, context));
  door.app.onError((error, { env, req }) => {
    // Work that stopped because its caller left is no fault.
    const isAbandoned = env.outgoing.closed && error.name === "AbortError";
    const problem = forCaller(door, env.incoming, explain(error, isAbandoned ? () => {} : door.report));
    return isManagedPath(req.path) ? managedErrorResponse(problem, env.outgoing) : problemResponse(problem);
  });
  return getRequestListener(door.app.fetch, { overrideGlobalObjects: false, errorHandler: unreadableRequest });
}

/** Only the route's pattern is recorded: a path or a query is the caller's text, and may hold anything. */
function observe({ metrics, log }: Door): MiddlewareHandler<Env> {
  return async (context, next) => {
    const startedAt = performance.now();
    await next();
    const ms = performance.now() - startedAt;
    const { method } = context.req;
    const { status } = context.res;
    const route = routePath(context).replace(/:(\w+)/g, "{$1}");
    metrics.countRequest(method, route, status, context.env.outgoing.headersSent ? undefined : ms / 1000);
    const runId = status < 400 && route.startsWith("/runs/") ? context.req.path.split("/")[2] : undefined;
    log?.debug({ method, route, status, ms: Math.round(ms), runId }, "request");
  };
}

/** Sets its headers on Node's response, so that streams, which bypass Hono's, have them too. */
function guard({ origins }: Door): MiddlewareHandler<Env> {
  return async (context, next) => {
    const { incoming, outgoing } = context.env;
    outgoing.setHeaders(PROTECTIVE_HEADERS);
    if (isManagedPath(context.req.path)) nameRequest(outgoing);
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
  const { headers, socket } = env.incoming;
  await auth.authenticate(
    { headers: isManagedPath(req.path) ? withBearer(headers) : headers, socket },
    { readOnly: true },
  );
  if (isManagedPath(req.path)) throw refuseRoute(req.method, req.path);
  const serves = (method: string): boolean =>
    app.router.match(method, req.path)[0].some(([[, found]]) => found.method === method);
  const allow = METHODS.filter(serves).join(", ");
  if (allow === "") {
    throw new LongreinError("not_found", "route_missing", `There is no route ${req.path}. /openapi.json lists them.`);
  }
  const refusal = new LongreinError("invalid", "method_not_allowed", `${req.path} takes ${allow}, not ${req.method}.`);
  return problemResponse({ ...toProblem(refusal), status: 405 }, { allow });
}

function unreadableRequest(error: unknown): Response {
  const message = `The request cannot be read: ${messageOf(error)}`;
  return problemResponse(toProblem(new LongreinError("invalid", "invalid_request", message)));
}
