import { type IncomingMessage, type OutgoingHttpHeaders, type Server, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { Problem } from "../protocol/problem.js";
import type { Actor } from "../runtime/actor.js";
import type { Door } from "./door.js";
import { requireKnownSource } from "./origins.js";
import { isForPreview } from "./preview/admit.js";
import { explain, problemHeaders } from "./problems.js";

/** Takes over a connection whose host, origin and token have passed. `signal` aborts when the server closes. */
export type UpgradeHandler = (upgrade: {
  request: IncomingMessage;
  socket: Duplex;
  head: Buffer;
  actor: Actor;
  signal: AbortSignal;
}) => void | Promise<void>;

/** Hands WebSocket requests to the handler for their path, after the same checks as any other request. */
export function acceptUpgrades(
  server: Server,
  door: Door,
  handlers: ReadonlyMap<string, UpgradeHandler>,
  toPreview: (request: IncomingMessage, socket: Duplex, head: Buffer) => Promise<void>,
  signal: AbortSignal,
): void {
  server.on("upgrade", async (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    const isWebSocket = request.headers.upgrade?.toLowerCase() === "websocket";
    if (isWebSocket && isForPreview(request)) return toPreview(request, socket, head);
    const handle = isWebSocket && handlers.get(request.url?.split("?")[0] ?? "");
    if (!handle) return serveAsPlainRequest(server, request, socket, head);

    socket.on("error", () => socket.destroy());
    try {
      requireKnownSource(door.origins, request.headers);
      await handle({ request, socket, head, signal, actor: await door.auth.authenticate(request) });
    } catch (error) {
      refuse(socket, explain(error, door.report));
    }
  });
}

/** `curl --http2` and Java's client offer an upgrade with ordinary requests. Node has let go of those, so replay them. */
function serveAsPlainRequest(server: Server, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  const lines = Object.entries(request.headersDistinct)
    .filter(([name]) => name !== "upgrade")
    .flatMap(([name, values = []]) => values.map((value) => `${name}: ${value}\r\n`));
  const start = `${request.method} ${request.url} HTTP/${request.httpVersion}\r\n${lines.join("")}\r\n`;
  socket.unshift(Buffer.concat([Buffer.from(start, "latin1"), head]));
  server.emit("connection", socket);
}

/** For a connection that Node has let go of. */
export function responseHead(status: number, headers: OutgoingHttpHeaders): string {
  const lines = Object.entries(headers).flatMap(([name, values = []]) =>
    [values].flat().map((value) => `${name}: ${value}\r\n`),
  );
  return `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ""}\r\n${lines.join("")}\r\n`;
}

export function refuse(socket: Duplex, problem: Problem): void {
  const body = JSON.stringify(problem);
  const headers = { ...problemHeaders(problem), "content-length": Buffer.byteLength(body), connection: "close" };
  socket.end(responseHead(problem.status, headers) + body, () => socket.destroy());
}
