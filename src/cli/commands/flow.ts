import type { Command } from "commander";
import { withPullRequestOptions } from "../branch-options.js";
import type { FlowOptions } from "../flow/actions.js";
import { addInput } from "../input-option.js";
import { dollars } from "./amounts.js";

const actions = (): Promise<typeof import("../flow/actions.js")> => import("../flow/actions.js");

function following(command: Command): Command {
  return command
    .option("--max-budget-usd <amount>", "the budget of the whole flow run", dollars)
    .option("--wait", "with no terminal, wait for approvals to be answered elsewhere")
    .option("--export <dir>", "write each step's handoff, routing signal and receipt there")
    .option("--config <file>", "the settings file")
    .option("--json", "write the progress, one JSON object per line");
}

export function registerFlow(program: Command): void {
  const flow = program.command("flow").description("run long work as checked steps");
  following(
    withPullRequestOptions(flow.command("run"))
      .description("run a flow, and show its progress")
      .argument("<file>", "a flow file, or the key of a shipped flow or of one in .longrein/flows")
      .option("--cwd <dir>", "the folder to work in (default: the current one)")
      .option("--agent <name>", "the agent that does each step")
      .option("--user <id>", "the user whom its threads are for")
      .option("--input <name=value>", "an input of the flow; repeat it for each", addInput),
  ).action(async (file: string, options: FlowOptions) => (await actions()).run(file, options));
  following(
    flow
      .command("resume")
      .description("take up a paused, failed or interrupted flow run where it stopped")
      .argument("<id>", "the flow run")
      .option("--answer <text>", 'answer its pause: "Go on", "Try again", "Stop", or guidance for another try'),
  ).action(async (id: string, options: FlowOptions) => (await actions()).resume(id, options));
  flow
    .command("check")
    .description("check flow files, and run nothing")
    .argument("<files...>")
    .option("--json", "write one JSON object per file")
    .action(async (files: string[], options: { json?: boolean }) =>
      (await import("../flow/check.js")).check(files, options),
    );
  flow
    .command("list")
    .description("list the latest flow runs")
    .option("--config <file>", "the settings file")
    .option("--json", "write one JSON object per flow run")
    .action(async (options: FlowOptions) => (await actions()).list(options));
  flow
    .command("cancel")
    .description("stop a flow run")
    .argument("<id>", "the flow run")
    .option("--config <file>", "the settings file")
    .action(async (id: string, options: FlowOptions) => (await actions()).cancel(id, options));
  flow
    .command("export")
    .description("write each step's handoff, routing signal and receipt as files")
    .argument("<id>", "the flow run")
    .argument("<dir>", "the folder to write to")
    .option("--config <file>", "the settings file")
    .action(async (id: string, folder: string, options: FlowOptions) =>
      (await actions()).exportFiles(id, folder, options),
    );
}
