import { type Command, InvalidArgumentError, Option } from "commander";
import { stopWithParent } from "../interrupts.js";
import type { ServeOptions } from "../serve.js";

export function registerServe(program: Command): void {
  program
    .command("serve")
    .description("serve the HTTP API and the console")
    .option("--host <host>", "the address to listen on (default: 127.0.0.1)")
    .option("--port <number>", "the port; 0 picks a free one (default: 8082)", parsePort)
    .option("--demo", "play a scripted model on a sample workspace; needs no key")
    .option("--no-auth", "ask for no token; only on a loopback host")
    .option("--no-worker", "serve the API only, and leave the runs to workers; needs Postgres")
    .option("--config <file>", "the settings file")
    .addOption(new Option("--demo-without-key", "the demo, unless a model is set up").hideHelp())
    .action(async (options: ServeOptions) => {
      if (options.demoWithoutKey) stopWithParent();
      const { serve } = await import("../serve.js");
      await serve(options);
    });
}

export function parsePort(value: string): number {
  if (/^\d+$/.test(value) && Number(value) <= 65_535) return Number(value);
  throw new InvalidArgumentError("A port is a whole number from 0 to 65535.");
}
