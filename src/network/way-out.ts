import { once } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { Readable } from "node:stream";
import { NetworkFailure, PROXY_ADVICE, proxyName, refusedByProxy, unreachable } from "./failure.js";
import { type OperatorEnv, operatorProxyFor } from "./operator-proxy.js";
import { publicWay } from "./public-only.js";
import { nameOf, targetOf } from "./target.js";
import { Trust } from "./trust.js";
import { Upstream } from "./upstream.js";

export interface Outgoing {
  method: string;
  headers: OutgoingHttpHeaders;
  body?: string | Buffer | Readable;
  signal: AbortSignal;
  /** Called when nothing has come for so long, before the answer or in the middle of it. */
  silence?: { ms: number; onSilence(): void };
  /** The server never refuses with a web page, so a 403 that is one comes from something on the way. */
  refusesInJson?: boolean;
  /** The address is not the operator's choice, so it may lead to no private one. */
  publicOnly?: boolean;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

function ignore(): void {}

/** For the requests that Longrein itself makes: by the operator's proxy and certificates. No redirect is followed. */
export class WayOut {
  #upstream: Upstream | undefined;

  constructor(
    private readonly env: OperatorEnv,
    private readonly idleMs?: number,
  ) {}

  /** Gives the server's answer, whatever its status, as soon as it begins. Otherwise throws a `NetworkFailure`. */
  async open(url: URL, { body, silence, refusesInJson, publicOnly, ...message }: Outgoing): Promise<IncomingMessage> {
    const asked = { ...targetOf(url), proxy: operatorProxyFor(url, this.env) };
    const way = publicOnly ? await publicWay(asked, message.signal) : asked;
    // In plain HTTP the proxy is the only party that Longrein connects to.
    const forwarder = url.protocol === "http:" ? way.proxy : undefined;
    this.#upstream ??= new Upstream(Trust.of(this.env), this.idleMs);
    const request = this.#upstream.request(way, url, { ...message, timeout: silence?.ms });
    if (silence) request.on("timeout", silence.onSilence);
    // A server may answer and hang up before it has had the whole body.
    request.on("error", ignore);
    // An abort just as the answer ends finds the socket between the request and the pool, with nobody listening.
    request.on("socket", (socket) => socket.off("error", ignore).on("error", ignore));
    if (body instanceof Readable) body.pipe(request);
    else request.end(body);

    const [answer] = await once(request, "response", { signal: message.signal }).catch((error: unknown) => {
      throw unreachable(forwarder ? proxyName(forwarder) : url.host, causeOf(error, message.signal));
    });
    const isBlockPage = refusesInJson && answer.statusCode === 403 && /html/i.test(answer.headers["content-type"]);
    if (forwarder && answer.statusCode === 407) {
      answer.destroy();
      throw refusedByProxy(forwarder, answer.statusCode, nameOf(way));
    }
    if (!isBlockPage) return answer;
    answer.destroy();
    const blocked = `answered 403 with a web page in place of ${url.host}.`;
    throw new NetworkFailure(
      way.proxy
        ? `${proxyName(way.proxy)}, or a firewall behind it, ${blocked} ${PROXY_ADVICE}`
        : `A firewall or gateway ${blocked} Have it allow this machine, or set HTTPS_PROXY.`,
      true,
    );
  }

  /** Gives the whole answer. One that is longer than `maxBytes` is a `NetworkFailure` too. */
  async read(url: URL, outgoing: Outgoing, maxBytes: number): Promise<Answer> {
    const answer = await this.open(url, outgoing);
    const chunks: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const chunk of answer) {
        bytes += chunk.length;
        if (bytes > maxBytes) throw new NetworkFailure(`${url.host} answered with over ${maxBytes} bytes.`, true);
        chunks.push(chunk);
      }
    } catch (error) {
      throw unreachable(url.host, causeOf(error, outgoing.signal));
    }
    return { status: answer.statusCode ?? 502, headers: answer.headers, text: Buffer.concat(chunks).toString() };
  }

  close(): void {
    this.#upstream?.close();
  }
}

function causeOf(error: unknown, signal: AbortSignal): unknown {
  return signal.reason?.name === "TimeoutError" ? new Error("it did not answer in time") : error;
}
