import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport, SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import { messageOf } from "../../protocol/errors.js";
import { abortable } from "../../util/abort.js";
import type { HostedTool } from "../hosted-tools.js";
import { toolsOfClient } from "./connect.js";
import { withUsableSchemas } from "./schemas.js";

const CONNECT_SECONDS = 15;
const MAX_ANSWER_BYTES = 64 * 1024 ** 2;
/** For all the pages of its list of tools together: about a million tokens. */
const MAX_LIST_BYTES = 4 * 1024 ** 2;
const MAX_REDIRECTS = 3;

export interface RemoteSession {
  /** Under the server's own names, made fit for the API. */
  tools: HostedTool[];
  close(): Promise<void>;
}

function counted(response: Response, count: (bytes: number) => void): Response {
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream): void {
      count(chunk.length);
      stream.enqueue(chunk);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
}

/** Servers often add a slash to their path by a redirect. One to another origin would take the credential along. */
function withinOrigin(send: FetchLike): FetchLike {
  return async (first, init) => {
    let url = new URL(first);
    for (let hops = 0; ; hops++) {
      const response = await send(url, init);
      const location = response.headers.get("location");
      if (location === null || response.status < 300 || response.status > 399) return response;
      await response.body?.cancel();
      const next = new URL(location, url);
      if (next.origin !== url.origin)
        throw new Error(`it redirects to ${next.origin}, and only its own origin is followed`);
      if (hops === MAX_REDIRECTS) throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
      url = next;
    }
  };
}

/** The HTTP status with which the server turned a request away. A tool's own error has none, whatever its code. */
export function statusOf(error: unknown): number | undefined {
  if (error instanceof StreamableHTTPError || error instanceof SseError) return error.code;
  // The SSE transport gives it only in words.
  const [, status] = /^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(messageOf(error)) ?? [];
  return status ? Number(status) : undefined;
}

/** The server has forgotten the session, and so did nothing. */
export function isSessionLost(error: unknown): boolean {
  return statusOf(error) === 404;
}

export async function connectRemote(
  name: string,
  { type, url }: { type: "http" | "sse"; url: string },
  send: FetchLike,
): Promise<RemoteSession> {
  const tooLong = new AbortController();
  let isListed = false;
  let listBytes = 0;
  const fetch: FetchLike = async (address, init) => {
    let answerBytes = 0;
    return counted(await withinOrigin(send)(address, init), (bytes) => {
      answerBytes += bytes;
      listBytes += isListed ? 0 : bytes;
      if (listBytes > MAX_LIST_BYTES) tooLong.abort(new Error(`its list of tools is over ${MAX_LIST_BYTES} bytes`));
      if (answerBytes > MAX_ANSWER_BYTES) throw new Error(`it answered with over ${MAX_ANSWER_BYTES} bytes`);
    });
  };
  const options = { fetch };
  const http = type === "http" ? new StreamableHTTPClientTransport(new URL(url), options) : undefined;
  const client = new Client({ name: "longrein", version: "1" });
  const listed = client
    .connect(http ?? new SSEClientTransport(new URL(url), options))
    .then(() => toolsOfClient(name, client));
  const patience = AbortSignal.timeout(CONNECT_SECONDS * 1000);
  try {
    const tools = await withUsableSchemas(await abortable(listed, AbortSignal.any([patience, tooLong.signal])));
    isListed = true;
    return {
      tools,
      async close(): Promise<void> {
        if (http) await abortable(http.terminateSession(), AbortSignal.timeout(1000)).catch(() => {});
        await client.close();
      },
    };
  } catch (error) {
    await client.close();
    throw patience.aborted ? new Error(`it did not list its tools within ${CONNECT_SECONDS} seconds`) : error;
  }
}
