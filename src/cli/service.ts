import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import type { Core, CoreOptions } from "../runtime/core.js";
import { openCore } from "../runtime/open-core.js";
import type { Settings } from "../runtime/settings/index.js";
import { createLog, faultReporter, type Log } from "../server/log.js";
import { usageError } from "./exit.js";
import { print } from "./terminal/output.js";

/** How long running tools get to finish. It is under the 10 s that `docker stop` waits. */
const DRAIN_SECONDS = 8;

interface Service {
  /** Printed once it is ready. */
  lines: string[];
  close(): Promise<void>;
}

/** The life of a server or a worker: it opens the runtime, starts, says so, and drains when `stop` aborts. */
export async function runService(
  settings: Settings,
  options: Pick<CoreOptions, "server" | "worker">,
  stop: AbortSignal,
  start: (core: Core, log: Log) => Promise<Service>,
): Promise<void> {
  // On a large machine, V8 would let garbage grow to three times the live heap before it collects.
  setFlagsFromString("--heap-growing-percent=50");
  const log = createLog(settings);
  for (const warning of settings.warnings) log.warn("%s", warning);
  const core = await openCore(settings, { ...options, onError: faultReporter(log) });
  logRuns(core, log);
  let service: Service | undefined;
  try {
    service = await start(core, log);
    print(service.lines.join("\n"));
    if (!stop.aborted) await once(stop, "abort");
    log.info("Stopping. Running tools may finish first; a second Ctrl-C or SIGTERM stops at once.");
    // The API stays up meanwhile, so that watchers see their runs end.
    await core.drain(DRAIN_SECONDS);
  } finally {
    await service?.close();
    await core.close({ drainSeconds: 0 });
  }
}

/** Prompts, answers and tool input stay out of the log: they are the users' own, and may hold their secrets. */
function logRuns(core: Core, log: Log): void {
  core.watchRuns(({ runId, threadId, status, ended }) => {
    const facts = { startedBy: ended?.startedBy, costUsd: ended?.costUsd, code: ended?.error?.code };
    log[status === "failed" ? "warn" : "info"]({ runId, threadId, ...facts }, `run ${status}`);
  });
}

export function requireDatabase({ databaseUrl }: Settings, what: string): void {
  if (databaseUrl !== undefined) return;
  const fix = 'Set LONGREIN_DATABASE_URL, or use plain "longrein serve", which is server and worker in one.';
  throw usageError(`${what} needs a Postgres database that servers and workers share. ${fix}`);
}

export function describePlaces({ settings, sandbox, engineCounts }: Core): string[] {
  return [
    `  Workspaces  ${settings.workspacesRoot}`,
    `  Home        ${settings.home}`,
    engineCounts()
      ? `  Sandbox     ${sandbox.on ? `on${sandbox.boxPrograms ? "" : `: ${sandbox.reason}`}` : `off, so more commands need approval: ${sandbox.reason}`}`
      : '  Worker      none here, so runs wait for a "longrein worker"',
  ];
}
