import type { HttpBindings } from "@hono/node-server";
import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Core } from "../runtime/core.js";
import type { Auth } from "./auth.js";
import type { OriginSettings } from "./origins.js";
import type { ErrorReporter } from "./problems.js";
import type { Streams } from "./streams.js";

export interface Env {
  Bindings: HttpBindings;
}

/** What the routes of one server share. */
export interface Door {
  app: OpenAPIHono<Env>;
  core: Core;
  auth: Auth;
  origins: OriginSettings;
  streams: Streams;
  report: ErrorReporter;
}
