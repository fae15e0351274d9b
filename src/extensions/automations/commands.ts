import { type Command, Option } from "commander";
import { withBranchOptions } from "../../cli/branch-options.js";
import { dollars } from "../../cli/commands/amounts.js";
import { addInput } from "../../cli/input-option.js";
import type { FieldOptions, Options } from "./terminal.js";

const terminal = (): Promise<typeof import("./terminal.js")> => import("./terminal.js");

function withFields(command: Command): Command {
  command
    .addOption(new Option("--cron <line>", "a schedule, such as '0 3 * * *'").conflicts(["webhook", "forge"]))
    .option("--timezone <name>", "the schedule's, such as Europe/Oslo (default: UTC)")
    .addOption(new Option("--webhook", "take signed deliveries").conflicts("forge"))
    .option("--forge <url>", "take this repository's events")
    .option("--label <name>", "the label that starts work on an issue")
    .option("--mention <name>", "the name that starts work after an @")
    .option("--secret-env <name>", "the server's variable with the signing secret (default: make one)")
    .addOption(new Option("--prompt <text>", "what the agent is to do").conflicts("flow"))
    .option("--flow <key>", "a flow to run instead")
    .option("--input <name=value>", "an input of the flow; repeat it for each", addInput)
    .option("--cwd <dir>", "the folder to work in (default: the current one)")
    .option("--agent <name>", "the agent");
  return withBranchOptions(command)
    .option("--pull-request", "then open a pull request; it implies --branch")
    .option("--no-pull-request", "open none")
    .option("--unattended", "deny at once a call that needs a person")
    .addOption(new Option("--overlap <what>", "while the last firing is at work").choices(["skip", "queue", "allow"]))
    .option("--max-budget-usd <amount>", "for each firing (default: 5)", dollars)
    .option("--daily-budget-usd <amount>", "for each day (default: ten times that)", dollars);
}

export function registerCommands(program: Command): void {
  const parent = program.command("automation").description("start work from schedules, webhooks and a forge's events");
  const command = (name: string, description: string): Command =>
    parent
      .command(name)
      .description(description)
      .option("--config <file>", "the settings file")
      .option("--json", "write one JSON object per line");
  const named = (name: string, description: string): Command =>
    command(name, description).argument("<name>", "the automation's name");

  command("list", "list them, with their next times").action(async (options: Options) =>
    (await terminal()).list(options),
  );
  withFields(named("create", "make one")).action(async (name: string, options: FieldOptions) =>
    (await terminal()).create(name, options),
  );
  withFields(named("update", "change what the options name")).action(async (name: string, options: FieldOptions) =>
    (await terminal()).update(name, options),
  );
  named("runs", "list its latest firings")
    .option("--ignored", "list instead the forge's events that were turned down")
    .action(async (name: string, options: Options) => (await terminal()).runs(name, options));
  for (const [verb, action, description] of [
    ["show", "show", "show one"],
    ["run", "run", "fire it now"],
    ["pause", "pause", "stop it from firing"],
    ["resume", "resume", "let it fire again"],
    ["delete", "remove", "delete it, and keep its threads"],
  ] as const)
    named(verb, description).action(async (name: string, options: Options) =>
      (await terminal())[action](name, options),
    );
}
