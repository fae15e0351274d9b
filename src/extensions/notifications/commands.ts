import { Argument, type Command, Option } from "commander";
import type { AddOptions, Options } from "./terminal.js";

const terminal = (): Promise<typeof import("./terminal.js")> => import("./terminal.js");

export function registerCommands(program: Command): void {
  const parent = program.command("notify").description("hear of approvals and ended runs in Slack or ntfy");
  const command = (name: string, description: string): Command =>
    parent.command(name).description(description).option("--config <file>", "the settings file");

  command("list", "list your channels")
    .option("--json", "write one JSON object per line")
    .action(async (options: Options) => (await terminal()).list(options));
  command("add", "add one, and send it a test")
    .addArgument(new Argument("<kind>").choices(["slack", "ntfy"]))
    .argument("<url>", "Slack's incoming webhook, or the ntfy topic")
    .addOption(new Option("--on <events...>", "default: needs_you failed").choices(["needs_you", "finished", "failed"]))
    .option("--all", "of all work that you may see, and not only your own")
    .option("--token-env <name>", "the variable that holds an ntfy access token")
    .option("--console-url <url>", "where the console is, for links")
    .option("--json", "write it as JSON")
    .action(async (kind: "slack" | "ntfy", url: string, options: AddOptions) =>
      (await terminal()).add(kind, url, options),
    );
  for (const [verb, description] of [
    ["test", "send it a message now"],
    ["remove", "remove one"],
  ] as const) {
    command(verb, description)
      .argument("<id>", "the channel's id")
      .action(async (id: string, options: Options) => (await terminal())[verb](id, options));
  }
}
