import { loadSettings } from "../runtime/settings/index.js";
import { watchInterrupts } from "./interrupts.js";
import { describePlaces, requireDatabase, runService } from "./service.js";
import { requireModel } from "./settings.js";

export interface WorkerOptions {
  host?: string;
  port?: number;
  config?: string;
}

export async function work({ host, port, config }: WorkerOptions): Promise<void> {
  const settings = loadSettings({ host, port, config });
  requireDatabase(settings, "A worker");
  requireModel(settings);
  const { signal, release } = watchInterrupts({ untilOutputCloses: false });
  await runService(settings, {}, signal, async (core, log) => {
    // PORT alone opens nothing, since a server on the same machine reads it too.
    const monitor =
      port === undefined ? undefined : await (await import("../server/monitor.js")).startMonitor(core, log);
    const lines = [
      "Longrein worker is ready",
      ...(monitor ? [`  Health      ${monitor.url}/health`] : []),
      ...describePlaces(core),
    ];
    return { lines, close: async (): Promise<void> => monitor?.close() };
  }).finally(release);
}
