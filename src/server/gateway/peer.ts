import type { WebSocket } from "ws";
import type { ServerFrame } from "../../protocol/gateway.js";
import { encodeFrame } from "./frames.js";

export const PING_SECONDS = 30;
export const MAX_BUFFERED_BYTES = 256 * 1024;

/** The other end of one socket. It is dropped when it goes silent, and can make neither direction pile up. */
export class Peer {
  readonly #gone = new AbortController();
  #heardFrom = true;

  constructor(private readonly socket: WebSocket) {
    const heartbeat = setInterval(() => this.#checkAlive(), PING_SECONDS * 1000);
    const heard = (): void => {
      this.#heardFrom = true;
    };
    socket.on("pong", heard).on("message", heard);
    socket.on("ping", (data) => {
      if (!this.#isBehind) socket.pong(data);
    });
    // `ws` has already closed the socket with the code that names the fault, such as 1009.
    socket.on("error", () => this.#gone.abort());
    socket.once("close", () => {
      clearInterval(heartbeat);
      this.#gone.abort();
    });
  }

  get gone(): AbortSignal {
    return this.#gone.signal;
  }

  /** Hands over messages one at a time, in order, and reads no more while any wait. `handle` must not reject. */
  listen(handle: (text: string) => Promise<void>): void {
    let waiting = 0;
    let last = Promise.resolve();
    this.socket.on("message", (data) => {
      if (this.gone.aborted) return;
      if (waiting++ === 0) this.socket.pause();
      last = last.then(async () => {
        await handle(data.toString());
        if (--waiting === 0) this.socket.resume();
      });
    });
  }

  /** Resolves when more may be sent. A frame for a peer that has gone is dropped: the log still has it. */
  send(frame: ServerFrame): Promise<void> {
    return new Promise((resolve) => {
      this.socket.send(encodeFrame(frame), () => resolve());
      if (!this.#isBehind) resolve();
    });
  }

  close(code: number, reason: string): void {
    this.#gone.abort();
    this.socket.close(code, reason);
  }

  get #isBehind(): boolean {
    return this.socket.bufferedAmount > MAX_BUFFERED_BYTES;
  }

  #checkAlive(): void {
    if (this.#heardFrom) this.socket.ping();
    else this.socket.terminate();
    this.#heardFrom = false;
  }
}
