import { type CompleterResult, createInterface, type Key } from "node:readline";
import { isCapable } from "./text.js";

/** Makes the terminal mark the start and the end of a paste, so that its newlines do not send it in pieces. */
const PASTE_MARKS = { on: "\u001b[?2004h", off: "\u001b[?2004l" };

export function hasTerminal(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true;
}

export interface ReadOptions {
  /** Withdraws the prompt, and drops whatever was typed at it. */
  signal?: AbortSignal;
  /** Earlier entries for the arrow keys, the newest first. The new one is added to it. */
  history?: string[];
  /** Ctrl-C clears a half-typed line before it interrupts. */
  clearFirst?: boolean;
  /** Called at Tab, with the line up to the cursor. If it fails, nothing is completed. */
  complete?(line: string): Promise<CompleterResult>;
}

/** Reads from a terminal, and holds it only while it does. */
export class Keyboard {
  /** Lines that arrived together with an earlier one. */
  readonly #typedAhead: string[] = [];
  #ended = false;

  /** The next entry; undefined after Ctrl-D, or once the signal aborts. Ctrl-C raises SIGINT as it does elsewhere. */
  async read(prompt: string, options: ReadOptions = {}): Promise<string | undefined> {
    if (options.signal?.aborted) return undefined;
    if (this.#typedAhead.length === 0) {
      if (this.#ended || process.stdin.readableEnded) return undefined;
      await this.#collect(prompt, options);
    } else {
      process.stderr.write(`${prompt}\n`);
    }
    return this.#typedAhead.shift();
  }

  #collect(prompt: string, { signal, history, clearFirst, complete }: ReadOptions): Promise<void> {
    const { stdin: input, stderr: output } = process;
    const pasted: string[] = [];
    let pasting = false;
    const completer = (line: string, done: (error: null, result: CompleterResult) => void): void => {
      // A tab that is pasted is text.
      if (pasting || !complete) return done(null, [["\t"], ""]);
      complete(line).then(
        (result) => done(null, result),
        () => done(null, [[], line]),
      );
    };
    const reader = createInterface({ input, output, prompt, history, historySize: history ? 100 : 0, completer });
    const onKey = (_text: unknown, key: Key | undefined): void => {
      if (key?.name?.startsWith("paste-")) pasting = key.name === "paste-start";
    };
    const withdraw = (): void => reader.close();

    input.on("keypress", onKey);
    signal?.addEventListener("abort", withdraw);
    reader.on("line", (line) => {
      pasted.push(line);
      if (pasting) return reader.setPrompt("");
      this.#typedAhead.push(pasted.splice(0).join("\n"));
      // Not at once: the rest of what has arrived would be lost.
      process.nextTick(withdraw);
    });
    reader.on("SIGINT", () => {
      if (!clearFirst || (reader.line === "" && pasted.length === 0)) return void process.kill(process.pid, "SIGINT");
      this.#typedAhead.push("");
      output.write("^C\n");
      withdraw();
    });
    reader.on("error", () => {
      this.#ended = true;
      withdraw();
    });
    if (isCapable(output)) output.write(PASTE_MARKS.on);
    reader.prompt();

    return new Promise((resolve) => {
      reader.once("close", () => {
        input.off("keypress", onKey);
        signal?.removeEventListener("abort", withdraw);
        if (isCapable(output)) output.write(PASTE_MARKS.off);
        if (this.#typedAhead.length === 0) output.write("\n");
        resolve();
      });
    });
  }
}
