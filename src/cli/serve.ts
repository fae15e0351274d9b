import { once } from "node:events";
import type { Core } from "../runtime/core.js";
import { openCore } from "../runtime/open-core.js";
import { hasModelCredentials, loadSettings, type Settings } from "../runtime/settings/index.js";
import { type StartedServer, startServer } from "../server/start.js";
import type { Demo } from "./demo/start.js";
import { watchInterrupts } from "./interrupts.js";
import { requireModel } from "./settings.js";
import { note, print, reportError, warn } from "./terminal/output.js";

/** How long running tools get to finish. It is under the 10 s that `docker stop` waits. */
const DRAIN_SECONDS = 8;

export interface ServeOptions {
  host?: string;
  port?: number;
  config?: string;
  auth: boolean;
  demo?: boolean;
  demoWithoutKey?: boolean;
}

export async function serve({ host, port, config, auth, ...flags }: ServeOptions): Promise<void> {
  const settings = loadSettings({ host, port, config });
  const wantsDemo = flags.demo || (flags.demoWithoutKey && !hasModelCredentials(settings.model));
  if (!wantsDemo) requireModel(settings);
  const { signal, release } = watchInterrupts({ untilOutputCloses: false });
  const demo = wantsDemo
    ? await (await import("./demo/start.js")).startDemo({ host, port, config }, settings)
    : undefined;
  try {
    await serveUntil(signal, demo?.settings ?? settings, auth, demo);
  } finally {
    await demo?.close();
    release();
  }
}

async function serveUntil(stop: AbortSignal, settings: Settings, auth: boolean, demo?: Demo): Promise<void> {
  for (const warning of settings.warnings) warn(warning);
  const core = await openCore(settings, { server: true, onError: reportError });
  let server: StartedServer | undefined;
  try {
    server = await startServer(core, { noAuth: !auth, onError: reportError });
    const token = auth ? server.token : undefined;
    print([...describeServer(core, server.url, token), ...(demo?.announce(server.url, token) ?? [])].join("\n"));
    if (!stop.aborted) await once(stop, "abort");
    note("Stopping. Running tools may finish first; press Ctrl-C again to stop at once.");
  } finally {
    await server?.close();
    await core.close({ drainSeconds: server ? DRAIN_SECONDS : 0 });
  }
}

function describeServer({ settings, sandbox }: Core, url: string, token: string | undefined): string[] {
  return [
    `Longrein is listening on ${url}`,
    `  Web UI      ${url}/ui/${token ? `#token=${encodeURIComponent(token)}` : " (no token is asked for)"}`,
    `  Workspaces  ${settings.workspacesRoot}`,
    `  Home        ${settings.home}`,
    `  Sandbox     ${sandbox.on ? "on" : `off, so more commands need approval: ${sandbox.reason}`}`,
  ];
}
