import { openSync, readlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { messageOf } from "../protocol/errors.js";
import { settlesWithin } from "../util/abort.js";
import type { Box } from "./box.js";
import { exportsOf } from "./command-env.js";
import type { Command } from "./commands.js";
import { OutputFile } from "./output-file.js";
import { IN_BOX } from "./paths.js";

/** The status that a shell gives a command that it could not run. */
const NOT_RUN = 126;
const KEPT_OUTPUT_BYTES = 30_000;
/** How long after its shell an engine's own death may be noticed. */
const DEATH_NOTICE_MS = 500;

export const STAND_IN = `${IN_BOX.programs}/outside`;

/**
 * The only shell that the engine has. It runs nothing: Longrein reads the command from it, has the box run that, and
 * sends back the status and any notes. With no answer, the command has not run. Nor do the engine's look-ups of a
 * shell's settings, which commands do not use.
 */
export function shellScript(dial: string): string {
  return `[[ \${!#} == *"${STAND_IN} "* ]] || exit ${NOT_RUN}
dial() { ${dial}; }
${STAND_IN}() {
  dial 3 command && read -r status <&3 || { echo "The sandbox did not answer, so the command did not run." >&2; exit ${NOT_RUN}; }
  while IFS= read -r note; do printf '\\n%s\\n' "$note"; done <&3
  exit "$status"
}
eval "\${!#}"
`;
}

/** The engine's line for its shell changes folder, and then gives the command to its prefix as one word. */
export function quotedScriptIn(line: string): string | undefined {
  const start = line.indexOf(`${STAND_IN} `);
  return start < 0 ? undefined : line.slice(start + STAND_IN.length + 1);
}

export function refuseCommand(socket: Socket, reason: string): void {
  socket.resume().end(`${NOT_RUN}\nThe command did not run: ${reason.replace(/\s+/g, " ")}\n`);
}

/** Quoting changes nothing else of a command. */
export function withoutQuoting(text: string): string {
  return text.replace(/['"\\]/g, "");
}

export interface ShellCallOptions {
  box: Box;
  runId: string;
  /** The command as the gate let it through. */
  text: string;
  /** Set for this command alone. */
  variables?: Readonly<Record<string, string>>;
  inBackground: boolean;
  /** Runs when the command has ended, and before the engine hears of it. Gives more notes. It must not reject. */
  afterwards(): Promise<string[]>;
  /** It has ended with no engine to hear of it. */
  onUnheardEnd(status: number, outputPath: string): void;
}

/** One call of the Bash tool, from the gate's yes to the end of its command. */
export class ShellCall {
  /** In the background it outlives its engine. */
  inBackground: boolean;
  /** While its result is being waited for, it goes on even if the engine gives it up. */
  isHeld = false;
  /** Set once it has ended: the end of its output, with the notes. */
  result: { status: number; output: string } | undefined;
  output: OutputFile | undefined;
  #command: Promise<Command> | undefined;
  #isKilled = false;

  constructor(readonly options: ShellCallOptions) {
    this.inBackground = options.inBackground;
  }

  /** `shell` is the folder of the engine's shell in `/proc`, and `engineEnded` resolves when its engine has. */
  async launch(
    socket: Socket,
    { shell, quotedScript, setUp }: { shell: string; quotedScript: string; setUp: string },
    engineEnded: Promise<unknown>,
  ): Promise<void> {
    const { box, runId, variables = {}, afterwards, onUnheardEnd } = this.options;
    try {
      if (this.#isKilled) throw new Error("its run has stopped.");
      // Both of its outputs are this file, but the first points at the connection while it writes there.
      const output = new OutputFile(readlinkSync(`${shell}/fd/2`), openSync(`${shell}/fd/2`, "r"));
      this.output = output;
      this.#command = box.run({
        quotedScript,
        setUp: exportsOf(variables) + setUp,
        runId,
        cwd: readlinkSync(`${shell}/cwd`),
        output: output.path,
      });
      socket.resume().once("close", () => void this.#onHangUp(engineEnded));
      const status = await (await this.#command).status;
      const text = output.tail(KEPT_OUTPUT_BYTES);
      const notes = [...(await box.explain(status, text)), ...(await afterwards())];
      const lines = notes.map((note) => `[sandbox] ${note.replace(/\s+/g, " ")}\n`).join("");
      this.result = { status, output: text + lines };
      if (socket.destroyed && box.alive && !this.#isKilled && !this.isHeld) onUnheardEnd(status, output.path);
      socket.end(`${status}\n${lines}`);
    } catch (error) {
      this.result = { status: NOT_RUN, output: messageOf(error) };
      refuseCommand(socket, messageOf(error));
    } finally {
      this.output?.close();
    }
  }

  async kill(): Promise<void> {
    if (this.result) return;
    this.#isKilled = true;
    await this.#command?.then(
      (command) => command.kill(),
      () => {},
    );
  }

  /** The engine kills its shell to stop a command. But the shell also dies with the engine. */
  async #onHangUp(engineEnded: Promise<unknown>): Promise<void> {
    if (this.result || this.isHeld) return;
    if (!this.inBackground || !(await settlesWithin(engineEnded, DEATH_NOTICE_MS))) await this.kill();
  }
}
