import { isFinished } from "../../protocol/endings.js";
import type { Core } from "../../runtime/core.js";
import type { StatusChange } from "../../runtime/run-statuses.js";
import type { Streams } from "../streams.js";
import type { Exporter } from "./exporter.js";
import { type Tallies, Tally } from "./tally.js";

export const METRICS_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** Counts from the start in plain numbers, so that a server that nobody scrapes never loads prom-client. */
export class Metrics {
  readonly close: () => void;
  private readonly tallies: Tallies = {
    requests: new Tally(),
    endedRuns: new Tally(),
    modelTokens: new Tally(),
    cost: new Tally(),
  };
  private exporter: Exporter | undefined;

  constructor(
    private readonly core: Core,
    private readonly streams: Streams,
  ) {
    // A series that first appears at 1 shows no increase, so an alert would miss the first failure.
    for (const status of ["completed", "failed", "cancelled"]) this.tallies.endedRuns.add({ status }, 0);
    for (const kind of ["input", "output", "cache_read", "cache_write"]) this.tallies.modelTokens.add({ kind }, 0);
    this.close = core.watchRuns((change) => this.countRun(change));
  }

  /** `route` is a pattern, never a path. A stream has no `seconds`, since it lasts as long as its reader likes. */
  countRequest(method: string, route: string, status: number, seconds: number | undefined): void {
    this.tallies.requests.add({ method, route, status: String(status) });
    if (seconds !== undefined) this.exporter?.requestSeconds.observe({ method, route }, seconds);
  }

  async render(): Promise<string> {
    const { Exporter } = await import("./exporter.js");
    this.exporter ??= new Exporter(this.core, this.streams, this.tallies);
    return this.exporter.render();
  }

  private countRun({ status, ended }: StatusChange): void {
    if (!isFinished(status)) return;
    const { endedRuns, modelTokens, cost } = this.tallies;
    endedRuns.add({ status });
    if (!ended) return;
    const { usage, costUsd, createdAt } = ended;
    modelTokens.add({ kind: "input" }, usage.inputTokens);
    modelTokens.add({ kind: "output" }, usage.outputTokens);
    modelTokens.add({ kind: "cache_read" }, usage.cacheReadTokens);
    modelTokens.add({ kind: "cache_write" }, usage.cacheWriteTokens);
    cost.add({}, costUsd);
    this.exporter?.runSeconds.observe(Math.max(0, Date.now() - Date.parse(createdAt)) / 1000);
  }
}
