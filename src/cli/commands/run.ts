import { type Command, Option } from "commander";
import { withPullRequestOptions } from "../branch-options.js";
import { withControlOptions } from "../control-options.js";
import type { RunOptions } from "../run/options.js";
import { dollars, seconds } from "./amounts.js";

export function registerRun(program: Command): void {
  withControlOptions(withPullRequestOptions(program.command("run")))
    .description("run one prompt, and stream the answer")
    .argument("<prompt...>", "what the agent should do, or - to read it from stdin")
    .option("--cwd <dir>", "the folder to work in (default: the current one)")
    .option("--agent <name>", "the agent to use")
    .option("--thread <id>", "continue this thread")
    .option("--config <file>", "the settings file")
    .option("--max-budget-usd <amount>", "stop once the run has cost this much", dollars)
    .option("--timeout <time>", "cancel the run after so many seconds, or a time such as 10m", seconds)
    .option("--output-schema <file>", "answer with JSON that matches this JSON Schema, alone on stdout")
    .option("--wait", "with no terminal, wait for approvals to be answered elsewhere")
    .option("--fail-on-refusal", "exit with 3 if any call was refused")
    .option("--json", "write the run's events, one JSON object per line")
    .addOption(new Option("-q, --quiet", "write only the final answer").conflicts("json"))
    .action(async (words: string[], options: RunOptions) => (await import("../run/run.js")).run(words, options));
}
