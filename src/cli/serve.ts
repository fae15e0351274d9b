import { hasModelCredentials, loadSettings, type Settings } from "../runtime/settings/index.js";
import { faultReporter } from "../server/log.js";
import { startServer } from "../server/start.js";
import { usageError } from "./exit.js";
import { watchInterrupts } from "./interrupts.js";
import { describePlaces, requireDatabase, runService } from "./service.js";
import { requireModel } from "./settings.js";

export interface ServeOptions {
  host?: string;
  port?: number;
  config?: string;
  auth: boolean;
  worker: boolean;
  demo?: boolean;
  demoWithoutKey?: boolean;
}

export async function serve({ host, port, config, auth, worker, ...flags }: ServeOptions): Promise<void> {
  const settings = loadSettings({ host, port, config });
  if (flags.demo && !worker) throw usageError("The demo needs its own worker. Leave out --no-worker.");
  const wantsDemo = flags.demo || (worker && flags.demoWithoutKey && !hasModelCredentials(settings.model));
  if (!worker) requireDatabase(settings, "--no-worker");
  else if (!wantsDemo) requireModel(settings);
  const { signal, release } = watchInterrupts({ untilOutputCloses: false });
  const demo = wantsDemo
    ? await (await import("./demo/start.js")).startDemo({ host, port, config }, settings)
    : undefined;
  try {
    await runService(demo?.settings ?? settings, { server: true, worker }, signal, async (core, log) => {
      const { url, token, close } = await startServer(core, { noAuth: !auth, log, onError: faultReporter(log) });
      const shown = auth && (demo || mayShowToken(settings)) ? token : undefined;
      const lines = [
        `Longrein is listening on ${url}`,
        `  Web UI      ${url}/ui/${shown ? `#token=${encodeURIComponent(shown)}` : signInHint(auth)}`,
        ...describePlaces(core),
        ...((await demo?.announce(core, url, shown)) ?? []),
      ];
      return { lines, close: demo ? (): Promise<void> => demo.takeStock(core).finally(close) : close };
    });
  } finally {
    await demo?.close();
    release();
  }
}

/** Away from a terminal, stdout is likely a log, and whoever set the token has no need to be told it. */
function mayShowToken({ token }: Settings): boolean {
  return token === undefined || process.stdout.isTTY;
}

function signInHint(auth: boolean): string {
  return auth ? " (sign in with LONGREIN_TOKEN)" : " (no token is asked for)";
}
