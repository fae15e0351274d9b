import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { createSecureContext, type SecureContext, TLSSocket } from "node:tls";
import { unreachable } from "../../network/failure.js";
import { isSameTarget, nameOf, type Target, targetOf } from "../../network/target.js";
import { canonicalHost, isLoopbackHost, portOf } from "../../policy/index.js";
import type { Authority } from "./certificates.js";
import { Exchange, endToEnd, type Parts } from "./exchange.js";
import { withoutSshPort } from "./git-config.js";
import { Refusal } from "./refusal.js";

const MAX_CONNECTIONS = 1024;
const MAX_HOST_LENGTH = 253;
/** A secret may be meant for `*`, and then a command can name any number of hosts. */
const MAX_KEPT_CERTIFICATES = 256;
const MAX_HEADER_BYTES = 64 * 1024;

function isUsable({ host, port }: Target): boolean {
  return /^[\w.:-]+$/.test(host) && host.length <= MAX_HOST_LENGTH && port > 0;
}

function join(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.on("error", () => to.destroy()).on("close", () => to.end(() => to.destroy()));
    from.pipe(to);
  }
}

/** Aborts when the command has hung up. */
function whileOpen(stream: Duplex | ServerResponse): AbortSignal {
  const open = new AbortController();
  // Once all is sent, there is nothing left to stop, and the server's connection may serve another request.
  stream.once("close", () => stream.writableFinished || open.abort());
  return open.signal;
}

/** The HTTP proxy of one box. It speaks the protocol, and leaves every decision to its parts. */
export class ProxyServer {
  // A request may wait for a person with its body unread, so it has no time limit.
  readonly #server: Server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: MAX_HEADER_BYTES });
  readonly #sockets = new Set<Socket>();
  /** The tunnels that end here, each with the server that its command meant. */
  readonly #opened = new WeakMap<Duplex, URL>();
  readonly #contexts = new Map<string, SecureContext>();

  constructor(
    private readonly parts: Parts,
    private readonly authority: Authority,
  ) {
    this.#server.maxConnections = MAX_CONNECTIONS;
    this.#server.on("connection", (socket) => {
      if (this.#sockets.has(socket)) return;
      this.#sockets.add(socket);
      socket.on("error", () => socket.destroy()).once("close", () => this.#sockets.delete(socket));
    });
    this.#server.on("request", (request, response) => void this.#request(request, response));
    this.#server.on("connect", (request, socket, head) =>
      this.#takeOver(request, socket, head, (signal) => this.#connect(request, socket, signal)),
    );
    this.#server.on("upgrade", (request, socket, head) =>
      this.#takeOver(request, socket, head, (signal) => this.#upgrade(request, socket, signal)),
    );
  }

  async listen(path: string): Promise<void> {
    await once(this.#server.listen(path), "listening");
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    for (const socket of this.#sockets) socket.destroy();
    await closed;
  }

  async #request(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const signal = whileOpen(response);
    try {
      await new Exchange(this.parts, request, response, this.#urlOf(request), signal).carryOut();
    } catch (error) {
      if (signal.aborted || response.headersSent) return void response.destroy();
      const { status, message } = this.#explain(error, request);
      response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${message}\n`);
      // A client that is still sending reads the answer only once it has finished.
      request.unpipe().removeAllListeners("readable").resume();
    } finally {
      this.parts.posts.delete(request);
    }
  }

  /** For requests after which the connection is no longer HTTP. */
  #takeOver(
    request: IncomingMessage,
    socket: Duplex,
    head: Buffer,
    work: (signal: AbortSignal) => Promise<void>,
  ): void {
    const signal = whileOpen(socket);
    const gaveUp = (): void => void socket.destroy();
    socket.once("end", gaveUp).unshift(head);
    work(signal).then(
      () => socket.off("end", gaveUp),
      (error) => {
        if (signal.aborted) return;
        const { status, message } = this.#explain(error, request);
        const headers = "content-type: text/plain; charset=utf-8\r\nconnection: close";
        socket.resume().end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${message}\n`);
      },
    );
  }

  async #connect({ url = "" }: IncomingMessage, socket: Duplex, signal: AbortSignal): Promise<void> {
    const target = { host: canonicalHost(url) ?? "", port: portOf(url) ?? 0 };
    if (!isUsable(target) || this.#opened.has(socket)) throw new Refusal("CONNECT needs a host and a port.", 400);
    const established = "HTTP/1.1 200 Connection established\r\n\r\n";
    const prefix = this.parts.keyring.prefixAt(target);
    if (!prefix) {
      const route = await this.parts.routes.to(new URL(`https://${nameOf(target)}`), signal);
      const server = await this.parts.upstream.tunnel(route, signal);
      socket.write(established);
      return join(socket, server);
    }
    // Nothing leaves yet: each request inside is routed on its own.
    socket.write(established);
    const inner =
      prefix.protocol === "https:"
        ? new TLSSocket(socket, { isServer: true, secureContext: this.#contextFor(targetOf(prefix).host) })
        : socket;
    this.#opened.set(inner, prefix);
    this.#server.emit("connection", inner);
  }

  /** A WebSocket can write, and its frames are not searched for the secret, so it gets no credential. */
  async #upgrade(request: IncomingMessage, socket: Duplex, signal: AbortSignal): Promise<void> {
    const url = this.#urlOf(request);
    if (Number(request.headers["content-length"]) > 0 || request.headers["transfer-encoding"]) {
      throw new Refusal("A request with a body cannot change protocols. Use HTTP/1.1.", 400);
    }
    const route = await this.parts.routes.to(url, signal);
    const headers = { ...endToEnd(request.headers), connection: "upgrade", upgrade: request.headers.upgrade };
    const outgoing = await this.parts.upstream.request(route, url, { method: request.method ?? "", headers, signal });
    const sendHead = ({ statusCode, statusMessage }: IncomingMessage, given: object): void => {
      const lines = Object.entries(given).flatMap(([name, value]) => [value].flat().map((one) => `${name}: ${one}`));
      socket.write([`HTTP/1.1 ${statusCode} ${statusMessage}`, ...lines, "\r\n"].join("\r\n"));
    };
    outgoing.on("error", () => socket.destroy());
    outgoing.on("response", (answer) => {
      sendHead(answer, { ...endToEnd(answer.headers), connection: "close" });
      answer.on("error", () => socket.destroy()).pipe(socket.resume());
    });
    outgoing.on("upgrade", (answer, server, head) => {
      sendHead(answer, answer.headers);
      server.unshift(head);
      join(socket, server);
    });
    outgoing.end();
  }

  #urlOf({ socket, url: given = "", headers }: IncomingMessage): URL {
    const opened = this.#opened.get(socket);
    const address = opened && given.startsWith("/") ? `${opened.protocol}//${headers.host}${given}` : given;
    const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
    if (!url || !isUsable(targetOf(url))) throw new Refusal("The proxy needs a whole http or https address.", 400);
    if (opened && (url.protocol !== opened.protocol || !isSameTarget(targetOf(url), targetOf(opened)))) {
      throw new Refusal(`A request for ${url.host} was refused on a connection to ${opened.host}.`, 421);
    }
    return new URL(url.origin + withoutSshPort(url.pathname) + url.search);
  }

  #contextFor(host: string): SecureContext {
    const names = isLoopbackHost(host) ? [...new Set([host, "localhost", "127.0.0.1", "::1"])] : [host];
    const context = this.#contexts.get(host) ?? createSecureContext(this.authority.issue(names));
    if (this.#contexts.size >= MAX_KEPT_CERTIFICATES) this.#contexts.clear();
    this.#contexts.set(host, context);
    return context;
  }

  #explain(error: unknown, { method, url, headers }: IncomingMessage): Refusal {
    const host = method === "CONNECT" ? url : headers.host;
    const refusal = error instanceof Refusal ? error : new Refusal(unreachable(String(host), error).message, 502);
    this.parts.report(refusal.message);
    return refusal;
  }
}
