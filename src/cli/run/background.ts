import type { RunEvent } from "../../protocol/events.js";
import type { WorkRuntime } from "../connect.js";
import { note } from "../terminal/output.js";
import { oneLine, paint } from "../terminal/text.js";

/** The commands that a run has put in the background. Its subagents are not among them, as a run waits for those. */
export class Background {
  readonly #commands = new Set<string>();

  see({ type, payload }: RunEvent): void {
    if (type === "ui.tool.call.start" && payload.toolName === "Bash" && payload.input.run_in_background === true)
      this.#commands.add(`\`${oneLine(String(payload.input.command), 120)}\``);
  }

  /** What runs in this process cannot outlast it, so that is ended now. Either way, the person is told. */
  async settle({ core }: WorkRuntime, threadId: string): Promise<void> {
    const started = [...this.#commands].join(", ");
    const tell = (line: string): void => note(paint("yellow", line));
    if (!core) {
      if (started) tell(`Not waiting for what was started in the background, which the server keeps: ${started}.`);
      return;
    }
    const { processes, any } = await core.release(threadId);
    const named = oneLine(processes.join(", "), 1500) || started || "a command";
    if (any) tell(`Ended what was still running in the background: ${named}.`);
  }
}
