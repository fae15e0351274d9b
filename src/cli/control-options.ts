import { type Command, InvalidArgumentError } from "commander";
import { EFFORTS, type Effort, MAX_TURNS, MODEL_NAME, type RunControls, withChoices } from "../protocol/controls.js";
import { shellWord } from "../util/text.js";
import { turnsIn } from "../util/typed-controls.js";
import { serverOption } from "./server-option.js";

export interface ControlOptions {
  model?: string | undefined;
  effort?: Effort | undefined;
  plan?: boolean | undefined;
  maxTurns?: number | undefined;
}

function refuse(advice: string): never {
  throw new InvalidArgumentError(advice);
}

/** The flags that `run` and `chat` share. */
export function withControlOptions(command: Command): Command {
  return command
    .option(
      "--model <name>",
      "the model, in place of the agent's",
      (text) => MODEL_NAME.exec(text)?.[0] ?? refuse("Give an alias, such as opus, or a full model id."),
    )
    .option(
      "--effort <level>",
      `how hard it thinks: ${EFFORTS.join(", ")}`,
      (text) => EFFORTS.find((level) => level === text.toLowerCase()) ?? refuse(`Give one of ${EFFORTS.join(", ")}.`),
    )
    .option("--plan", "change nothing until you have accepted the agent's plan")
    .option(
      "--max-turns <n>",
      "how many turns a run may take (default: the agent's, 20 unless it is set)",
      (text) => turnsIn(text) ?? refuse(`Give a whole number from 1 to ${MAX_TURNS}.`),
    )
    .addOption(serverOption());
}

/** The flags, over what the thread had. */
export function controlsOf({ model, effort, plan, maxTurns }: ControlOptions, before: RunControls = {}): RunControls {
  return withChoices(before, { model, effort, mode: plan ? "plan" : undefined, maxTurns });
}

/** For a command that is suggested. Each flag follows a space. */
export function flagsOf(values: Record<string, string | number | undefined>): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return given.map(([name, value]) => ` --${name} ${shellWord(String(value))}`).join("");
}
