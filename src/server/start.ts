import { setMaxListeners } from "node:events";
import { EXTENSIONS } from "../extensions/index.js";
import { driveFlows } from "../flows/driver.js";
import type { Core } from "../runtime/core.js";
import { addRoutes } from "./app.js";
import { announce } from "./discovery.js";
import { openDoor } from "./door.js";
import { gateway } from "./gateway/index.js";
import { Listener } from "./listener.js";
import type { Log } from "./log.js";
import { requireAuthOffLoopback } from "./origins.js";
import { handleRequests } from "./pipeline.js";
import { isForPreview } from "./preview/admit.js";
import { PreviewProxy } from "./preview/proxy.js";
import { siteFor } from "./preview/site.js";
import type { ErrorReporter } from "./problems.js";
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
  const { host = settings.host, port = settings.port, noAuth = false, log, onError: report = console.error } = options;
  requireAuthOffLoopback(host, noAuth);
  const token = options.token ?? settings.token ?? (await ensureHomeToken(settings.home));
  const proofKey = randomSecret();
  const extensions = await Promise.all(EXTENSIONS.flatMap(({ serve }) => serve?.() ?? []));

  const door = openDoor(core, { host, token, noAuth, log, report });
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const api = handleRequests(door, () => addRoutes(door, extensions, { proofKey, uiFolder: options.uiFolder }));
  const previews = new PreviewProxy(door, stopping.signal);
  const listener = new Listener((request, response) =>
    isForPreview(request) ? previews.request(request, response) : api(request, response),
  );
  const sockets = new Map([["/gateway", gateway(door)]]);
  acceptUpgrades(listener.server, door, sockets, (...upgrade) => previews.upgrade(...upgrade), stopping.signal);

  const abandon = async (error: unknown): Promise<never> => {
    door.close();
    await listener.close();
    throw error;
  };
  const url = await listener.listen(host, port).catch(abandon);
  listener.server.on("error", report);
  const announcement = { url, workspacesRoot: settings.workspacesRoot, proofKey };
  const withdraw = await announce(settings.home, announcement, report).catch(abandon);

  core.servePreviewsAt(siteFor(door, new URL(url).host));
  const flows = driveFlows(core, report);
  const stops = extensions.map((each) => each.start?.(door));

  async function stop(): Promise<void> {
    stopping.abort();
    core.servePreviewsAt(undefined);
    door.close();
    await Promise.all([listener.close(), withdraw(), flows.stop(), ...stops.map((each) => each?.())]);
  }
  let stopped: Promise<void> | undefined;
  return { url, token, close: () => (stopped ??= stop()) };
}
