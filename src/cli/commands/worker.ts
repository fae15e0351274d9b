import type { Command } from "commander";
import type { WorkerOptions } from "../worker.js";
import { parsePort } from "./serve.js";

export function registerWorker(program: Command): void {
  program
    .command("worker")
    .description("carry out the runs of servers that share a Postgres database")
    .option("--port <number>", "offer health and metrics on this port; 0 picks a free one", parsePort)
    .option("--host <host>", "the address for --port (default: 127.0.0.1)")
    .option("--config <file>", "the settings file")
    .action(async (options: WorkerOptions) => {
      const { work } = await import("../worker.js");
      await work(options);
    });
}
