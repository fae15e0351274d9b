import type { Command } from "commander";
import { serverOption, type Whereabouts } from "../server-option.js";
import { note, print, printJson, warn } from "../terminal/output.js";

interface PortsOptions extends Whereabouts {
  json?: boolean;
}

export function registerPorts(program: Command): void {
  program
    .command("ports")
    .description("list what listens in a thread's box, and the addresses that open it")
    .argument("<thread>", "the thread's id")
    .option("--config <file>", "the settings file")
    .addOption(serverOption())
    .option("--json", "write one JSON object per port")
    .action(list);
}

async function list(threadId: string, options: PortsOptions): Promise<void> {
  const [{ withRecordsAt }, { everyItem }] = await Promise.all([
    import("../connect.js"),
    import("../../util/pages.js"),
  ]);
  await withRecordsAt(options, async ({ api, client }) => {
    let count = 0;
    let unavailable: string | undefined;
    for await (const item of everyItem((page) => api.threads.ports(threadId, page))) {
      count++;
      unavailable = item.unavailable;
      if (options.json) printJson(item);
      else print(item.url === null ? `${item.port}` : `${String(item.port).padEnd(5)}  ${item.url}`);
    }
    if (count === 0) note("Nothing listens in this thread's box.");
    if (unavailable === undefined) return;
    warn(client ? unavailable : 'No server runs on this home to open them. Start "longrein serve", or set previewUrl.');
  });
}
