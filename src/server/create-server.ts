import type { Core } from "../runtime/core.js";
import { openCore } from "../runtime/open-core.js";
import { coreOf, type Runtime, runtimeOf } from "../runtime/runtime.js";
import { loadSettings, type RuntimeOptions } from "../runtime/settings/index.js";
import { requireAuthOffLoopback } from "./origins.js";

export type ServerOptions = RuntimeOptions & {
  /** Serves a runtime that you made and will close. Of the other options, `host`, `port`, `token` and `noAuth` apply. */
  runtime?: Runtime;
  /** Treats every caller as the admin. Refused unless the host is loopback. */
  noAuth?: boolean;
};

export interface Server extends AsyncDisposable {
  readonly url: string;
  /** The admin token. */
  readonly token: string;
  /** The same threads and runs, without going through HTTP. */
  readonly runtime: Runtime;
  close(): Promise<void>;
}

/** Starts Longrein's HTTP API and console in this process, and resolves once it is listening. */
export async function createServer({ runtime: given, noAuth, ...options }: ServerOptions = {}): Promise<Server> {
  // A program that only embeds the runtime never loads the HTTP libraries.
  const { startServer } = await import("./start.js");
  const core = given ? coreOf(given) : await openOwnCore(options, noAuth);
  const runtime = given ?? runtimeOf(core);
  const closeOwnRuntime = async (): Promise<void> => (given ? undefined : runtime.close());

  const overrides = given && { host: options.host, port: options.port, token: options.token };
  const server = await startServer(core, { noAuth, ...overrides }).catch(async (error: unknown) => {
    await closeOwnRuntime();
    throw error;
  });
  const close = async (): Promise<void> => {
    // The API stays up while runs drain, so that watchers see them end.
    if (!given) await core.drain();
    await server.close().finally(closeOwnRuntime);
  };
  return { url: server.url, token: server.token, runtime, close, [Symbol.asyncDispose]: close };
}

function openOwnCore(options: RuntimeOptions, noAuth: boolean | undefined): Promise<Core> {
  const settings = loadSettings(options);
  requireAuthOffLoopback(settings.host, noAuth);
  return openCore(settings, { server: true });
}
