import { once } from "node:events";
import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { LongreinError } from "../protocol/errors.js";
import type { ErrorReporter } from "./problems.js";

export const HEARTBEAT_SECONDS = 10;

const EVENT_STREAM_HEADERS = {
  "content-type": "text/event-stream; charset=utf-8",
  "cache-control": "no-cache, no-store, no-transform",
  "x-accel-buffering": "no",
};

type Chunks = AsyncIterable<string | Uint8Array>;
/** Whatever it throws is answered as a problem. The signal aborts when the caller leaves or the server closes. */
type Source = (signal: AbortSignal) => Promise<Chunks>;

export function dataMessage(value: unknown): string {
  return `data: ${JSON.stringify(value)}\n\n`;
}

/** Waits for a source's first item, so that a refusal comes before the status line is sent. */
export async function started<T>(source: AsyncIterable<T>): Promise<AsyncIterable<T>> {
  const iterator = source[Symbol.asyncIterator]();
  let first: IteratorResult<T> | undefined = await iterator.next();
  const next = async (): Promise<IteratorResult<T>> => {
    const result = first ?? (await iterator.next());
    first = undefined;
    return result;
  };
  return { [Symbol.asyncIterator]: () => ({ next, return: iterator.return?.bind(iterator) }) };
}

/**
 * Long answers, written straight to the socket. The next chunk is asked for only once the last has left, so a slow
 * reader holds one chunk and no more.
 */
export class Streams {
  private readonly open = new Set<AbortController>();
  private readonly revocations = new WeakMap<ServerResponse, AbortSignal>();
  private isClosed = false;

  constructor(private readonly report: ErrorReporter) {}

  get count(): number {
    return this.open.size;
  }

  /** Should this response become a stream, it ends when `revoked` aborts, even if its reader has stopped reading. */
  endWith(response: ServerResponse, revoked: AbortSignal): void {
    this.revocations.set(response, revoked);
  }

  /** Aborts when the response is over, however that came about. */
  signalFor(response: ServerResponse): AbortSignal {
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const revoked = this.revocations.get(response);
    if (this.isClosed || response.closed || revoked?.aborted) return AbortSignal.abort();
    revoked?.addEventListener("abort", abort);
    this.open.add(controller);
    response.once("close", () => {
      this.open.delete(controller);
      revoked?.removeEventListener("abort", abort);
      abort();
    });
    return controller.signal;
  }

  /** Server-sent events. Clients resume these, so it ends cleanly when the server closes. */
  async events(response: ServerResponse, source: Source): Promise<Response> {
    const signal = this.signalFor(response);
    const chunks = await source(signal);
    response.writeHead(200, EVENT_STREAM_HEADERS).flushHeaders();
    if (response.req.method === "HEAD") response.end();
    const heartbeat = setInterval(() => {
      if (!response.writableNeedDrain && !response.writableEnded) response.write(": heartbeat\n\n");
    }, HEARTBEAT_SECONDS * 1000);
    await this.pump(chunks, response, signal);
    clearInterval(heartbeat);
    response.end();
    return RESPONSE_ALREADY_SENT;
  }

  /** For clients that take a clean end for a finished answer. Unless the source returns true, the connection is cut. */
  wholeEvents(
    response: ServerResponse,
    source: (signal: AbortSignal) => AsyncGenerator<string, boolean>,
  ): Promise<Response> {
    async function* chunks(signal: AbortSignal): AsyncGenerator<string> {
      let isWhole = false;
      try {
        isWhole = yield* source(signal);
      } finally {
        if (!isWhole && !response.writableEnded) response.destroy();
      }
    }
    return this.events(response, async (signal) => chunks(signal));
  }

  /** A file to save. If it cannot be finished the connection is cut, so that a part never passes for the whole. */
  async download(
    response: ServerResponse,
    name: string,
    headers: OutgoingHttpHeaders,
    source: Source,
  ): Promise<Response> {
    const signal = this.signalFor(response);
    const chunks = await source(signal);
    response.writeHead(200, { ...headers, "content-disposition": attachment(name) });
    if (await this.pump(chunks, response, signal)) response.end();
    else response.destroy();
    return RESPONSE_ALREADY_SENT;
  }

  close(): void {
    this.isClosed = true;
    for (const controller of this.open) controller.abort();
  }

  /** Whether all of it was written. */
  private async pump(chunks: Chunks, response: ServerResponse, signal: AbortSignal): Promise<boolean> {
    try {
      for await (const chunk of chunks) {
        if (signal.aborted || response.writableEnded) return false;
        if (!response.write(chunk)) await once(response, "drain", { signal });
      }
      return true;
    } catch (error) {
      if (!signal.aborted && !(error instanceof LongreinError)) this.report(error);
      return false;
    }
  }
}

function attachment(name: string): string {
  const plain = name.replace(/[^\w .-]/g, "_");
  const exact = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `attachment; filename="${plain}"; filename*=UTF-8''${exact}`;
}
