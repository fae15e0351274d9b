import { isCapable, oneLine, paint } from "./text.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const ERASE_LINE = "\r\u001b[2K";
/** The terminal clips the status at its edge, whatever the characters' widths, so one erase always removes it. */
const WRAP = { off: "\u001b[?7l", on: "\u001b[?7h" };

/** Shares one terminal between streamed text on stdout, and lines of progress and a spinner on stderr. */
export class Screen {
  #status = "";
  #timer: NodeJS.Timeout | undefined;
  #frame = 0;
  #spinnerShown = false;
  #midLine = false;

  /** `words` is where streamed text goes, if stdout is kept for something else. */
  constructor(private readonly words: NodeJS.WriteStream = process.stdout) {}

  /** Text must already be safe to print. */
  stream(text: string): void {
    if (text === "") return;
    this.#erase();
    this.words.write(text);
    this.#midLine = !text.endsWith("\n");
  }

  endLine(): void {
    if (this.#midLine) this.stream("\n");
  }

  note(line: string): void {
    if (this.words.isTTY || this.words === process.stderr) this.endLine();
    this.#erase();
    process.stderr.write(`${line}\n`);
  }

  spin(status: string): void {
    this.#status = status;
    if (isCapable(process.stderr)) this.#timer ??= setInterval(() => this.#draw(), FRAME_MS).unref();
  }

  /** Leaves the cursor at the start of an empty line. */
  rest(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#erase();
    this.endLine();
  }

  #draw(): void {
    if (this.#midLine) return;
    const frame = FRAMES.charAt(this.#frame++ % FRAMES.length);
    const status = oneLine(this.#status, Math.max((process.stderr.columns || 80) - 3, 10));
    process.stderr.write(`${ERASE_LINE}${WRAP.off}${paint("cyan", frame)} ${paint("dim", status)}${WRAP.on}`);
    this.#spinnerShown = true;
  }

  #erase(): void {
    if (this.#spinnerShown) process.stderr.write(ERASE_LINE);
    this.#spinnerShown = false;
  }
}
