import type { Command } from "commander";
import { withBranchOptions } from "../branch-options.js";
import type { ChatOptions } from "../chat.js";
import { withControlOptions } from "../control-options.js";

export function registerChat(program: Command): void {
  withControlOptions(withBranchOptions(program.command("chat")))
    .description("hold a conversation with an agent in the terminal")
    .option("--cwd <dir>", "the folder to work in (default: the current one)")
    .option("--agent <name>", "the agent to use")
    .option("--thread <id>", "continue this thread, wherever it began")
    .option("--config <file>", "the settings file")
    .action(async (options: ChatOptions) => {
      const { chat } = await import("../chat.js");
      await chat(options);
    });
}
