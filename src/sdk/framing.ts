import { JsonDecodeError } from "./errors.js";

export const DEFAULT_MAX_BUFFER_SIZE = 128 * 1024 * 1024;
const KEPT_BYTES_OF_OVERSIZED_LINE = 1024;
const NEWLINE = 0x0a;

/** Turns chunks of bytes into JSON values, one a line. It decodes only whole lines, so no character is ever split. */
export class JsonLineDecoder {
  #pieces: Buffer[] = [];
  #size = 0;

  constructor(private readonly maxLineBytes: number = DEFAULT_MAX_BUFFER_SIZE) {}

  *push(chunk: Buffer): Generator<unknown, void> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#hold(chunk.subarray(start, end));
      yield* this.flush();
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  /** The last line, when the stream ends without a newline. */
  *flush(): Generator<unknown, void> {
    // Trimming also drops a carriage return and a byte-order mark.
    const line = Buffer.concat(this.#pieces, this.#size).toString().trim();
    this.#pieces = [];
    this.#size = 0;
    if (line !== "") yield decodeLine(line);
  }

  #hold(piece: Buffer): void {
    this.#pieces.push(piece);
    this.#size += piece.length;
    if (this.#size <= this.maxLineBytes) return;
    const start = Buffer.concat(this.#pieces, Math.min(this.#size, KEPT_BYTES_OF_OVERSIZED_LINE)).toString();
    throw new JsonDecodeError(`The engine sent a line of over ${this.maxLineBytes} bytes. Raise maxBufferSize.`, start);
  }
}

export function decodeLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch (cause) {
    throw new JsonDecodeError("The engine sent a line that is not JSON.", line, { cause });
  }
}
