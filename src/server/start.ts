import { setMaxListeners } from "node:events";
import { getRequestListener } from "@hono/node-server";
import { OpenAPIHono } from "@hono/zod-openapi";
import { driveFlows } from "../flows/driver.js";
import { LongreinError, messageOf } from "../protocol/errors.js";
import { toProblem } from "../protocol/problem.js";
import type { Core } from "../runtime/core.js";
import { addRoutes } from "./app.js";
import { Auth } from "./auth.js";
import { announce } from "./discovery.js";
import type { Door, Env } from "./door.js";
import { gateway } from "./gateway/index.js";
import { Listener } from "./listener.js";
import type { Log } from "./log.js";
import { requireAuthOffLoopback } from "./origins.js";
import { type ErrorReporter, problemResponse } from "./problems.js";
import { Streams } from "./streams.js";
import { ensureHomeToken, randomSecret } from "./token.js";
import { acceptUpgrades } from "./upgrade.js";

export interface StartOptions {
  /** Treats every caller as the admin. Refused unless the host is loopback. */
  noAuth?: boolean;
  /** Told of faults that no caller can be blamed for. By default they go to stderr. */
  onError?: ErrorReporter;
  /** Where requests and runs are logged. Without one, only faults are reported. */
  log?: Log;
  /** In place of the core's settings. */
  host?: string;
  port?: number;
  token?: string;
  uiFolder?: string;
}

export interface StartedServer {
  url: string;
  token: string;
  /** Ends its streams and stops listening. The core stays open. */
  close(): Promise<void>;
}

/** Serves `core` over HTTP, and resolves once it is listening. */
export async function startServer(core: Core, options: StartOptions = {}): Promise<StartedServer> {
  const { settings } = core;
  const { host = settings.host, port = settings.port, noAuth = false, onError: report = console.error } = options;
  requireAuthOffLoopback(host, noAuth);
  const token = options.token ?? settings.token ?? (await ensureHomeToken(settings.home));
  const proofKey = randomSecret();

  const door: Door = {
    app: new OpenAPIHono<Env>(),
    core,
    auth: new Auth(token, noAuth),
    origins: { ...settings, host },
    streams: new Streams(report),
    report,
  };
  addRoutes(door, { proofKey, uiFolder: options.uiFolder });
  const listener = new Listener(
    getRequestListener(door.app.fetch, { overrideGlobalObjects: false, errorHandler: unreadableRequest }),
  );
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  acceptUpgrades(listener.server, door, new Map([["/gateway", gateway(door)]]), stopping.signal);

  const url = await listener.listen(host, port);
  listener.server.on("error", report);
  const withdraw = await announce(settings.home, { url, workspacesRoot: settings.workspacesRoot, proofKey }).catch(
    async (error: unknown) => {
      await listener.close();
      throw error;
    },
  );

  const flows = driveFlows(core, report);

  async function stop(): Promise<void> {
    stopping.abort();
    door.streams.close();
    await Promise.all([listener.close(), withdraw(), flows.stop()]);
  }
  let stopped: Promise<void> | undefined;
  return { url, token, close: () => (stopped ??= stop()) };
}

function unreadableRequest(error: unknown): Response {
  const message = `The request cannot be read: ${messageOf(error)}`;
  return problemResponse(toProblem(new LongreinError("invalid", "invalid_request", message)));
}
