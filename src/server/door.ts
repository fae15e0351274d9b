import type { HttpBindings } from "@hono/node-server";
import { OpenAPIHono } from "@hono/zod-openapi";
import type { Core } from "../runtime/core.js";
import { Auth } from "./auth.js";
import type { Log } from "./log.js";
import { Metrics } from "./metrics/index.js";
import type { OriginSettings } from "./origins.js";
import type { ErrorReporter } from "./problems.js";
import { RateLimit } from "./rate-limit.js";
import { Streams } from "./streams.js";
import { WrongTokens } from "./wrong-tokens.js";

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
  metrics: Metrics;
  log: Log | undefined;
  report: ErrorReporter;
  close(): void;
}

export interface DoorOptions extends Pick<Door, "log" | "report"> {
  host: string;
  /** The admin token. */
  token: string;
  noAuth: boolean;
}

export function openDoor(core: Core, { host, token, noAuth, log, report }: DoorOptions): Door {
  const streams = new Streams(report);
  const metrics = new Metrics(core, streams);
  return {
    app: new OpenAPIHono<Env>(),
    core,
    auth: new Auth(token, noAuth, core, new RateLimit(core.settings.limits.requestsPerMinute), new WrongTokens(log)),
    origins: { ...core.settings, host },
    streams,
    metrics,
    log,
    report,
    close(): void {
      streams.close();
      metrics.close();
    },
  };
}
