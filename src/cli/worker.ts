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
  await runService(settings, {}, signal, async (core) => {
    return { lines: ["Longrein worker is ready", ...describePlaces(core)], close: async (): Promise<void> => {} };
  }).finally(release);
}
