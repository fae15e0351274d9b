import type { IncomingMessage } from "node:http";
import type { Outgoing, WayOut } from "./way-out.js";

const WITHOUT_BODY = [204, 205, 304];

/** A `Response` that is given the message itself throws, past any handler, if its body is cancelled as it ends. */
function bodyOf(answer: IncomingMessage): ReadableStream<Uint8Array> {
  const chunks = answer[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(stream): Promise<void> {
      const { done, value } = await chunks.next();
      if (done) stream.close();
      else stream.enqueue(value);
    },
    cancel: (): void => void answer.destroy(),
  });
}

/** For a library that takes a `fetch` of the caller's, and sends only text. No redirect is followed. */
export function fetchBy(
  wayOut: WayOut,
  limits: Pick<Outgoing, "publicOnly"> = {},
): (url: string | URL, init?: RequestInit) => Promise<Response> {
  return async (url, { method = "GET", headers, body, signal } = {}) => {
    const answer = await wayOut.open(new URL(url), {
      ...limits,
      method,
      headers: Object.fromEntries(new Headers(headers)),
      body: typeof body === "string" ? body : undefined,
      signal: signal ?? new AbortController().signal,
    });
    const { statusCode: status = 502, headersDistinct } = answer;
    const pairs = Object.entries(headersDistinct).flatMap(([name, values = []]) => values.map((each) => [name, each]));
    if (WITHOUT_BODY.includes(status)) answer.resume();
    return new Response(WITHOUT_BODY.includes(status) ? null : bodyOf(answer), { status, headers: pairs });
  };
}
