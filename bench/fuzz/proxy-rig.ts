// The real egress proxy, with made-up names and one server of our own. No address in an input is looked up or dialled.
import type { LookupAddress } from "node:dns";
import { type ClientRequest, createServer, type IncomingMessage } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { join } from "node:path";
import { Authority } from "../../src/box/egress/certificates.js";
import { Keyring } from "../../src/box/egress/keyring.js";
import { ProxyServer } from "../../src/box/egress/proxy.js";
import { Questions } from "../../src/box/egress/questions.js";
import { Routes } from "../../src/box/egress/routes.js";
import { Writes } from "../../src/box/egress/writes.js";
import { BUILT_IN_ENVIRONMENT } from "../../src/box/environment.js";
import { Trust } from "../../src/network/trust.js";
import { Upstream, type Way } from "../../src/network/upstream.js";
import { listenOnLoopback } from "../loopback.js";

export const SECRET = "secret-of-the-forge";
const PUBLIC_ADDRESS = "192.0.2.1";
/** A request that is cut short gets no answer. */
const SILENCE_MS = 25;

/** Whatever way it is given, it connects to the one port on loopback. */
class ToOwnServer extends Upstream {
  readonly ways: Way[] = [];
  readonly #own: Way;

  constructor(port: number) {
    super(Trust.of({}));
    this.#own = { host: "127.0.0.1", port, proxy: undefined, addresses: [{ address: "127.0.0.1", family: 4 }] };
  }

  override tunnel(way: Way, signal: AbortSignal): Promise<Socket> {
    this.ways.push(way);
    return super.tunnel(this.#own, signal);
  }

  override request(way: Way, url: URL, message: Parameters<Upstream["request"]>[2]): ClientRequest {
    this.ways.push(way);
    return super.request(this.#own, new URL(url.href.replace(/^https/, "http")), message);
  }
}

async function madeUpAddresses({ host }: Way): Promise<LookupAddress[]> {
  const address = isIP(host) ? host : host.startsWith("inside.") ? "10.0.0.1" : PUBLIC_ADDRESS;
  return [{ address, family: isIP(address) }];
}

export interface Outcome {
  answer: string;
  /** Where the proxy meant to connect. */
  ways: Way[];
  /** What reached the server with the secret. */
  signed: IncomingMessage[];
}

/** `forge.test/team/shop` has a credential, and `*.allowed.test` is listed. The gate denies all that it is asked. */
export async function startProxy(
  folder: string,
): Promise<{ path: string; send(bytes: Buffer): Promise<Outcome>; close(): Promise<void> }> {
  const signed: IncomingMessage[] = [];
  const server = createServer({ maxHeaderSize: 1024 ** 2 }, (request, response) => {
    const given = request.headers.authorization ?? "";
    const echo = `${given} ${Buffer.from(given.slice("Basic ".length), "base64")
      .toString()
      .replace(/[^ -~]/g, "")}`;
    if (echo.includes(SECRET)) signed.push(request);
    request.resume();
    response.setHeader("x-echo", echo).end(echo);
  });
  const upstream = new ToOwnServer(await listenOnLoopback(server));
  const credentials = [{ url: "http://forge.test/team/shop", token: SECRET }];
  const environment = { ...BUILT_IN_ENVIRONMENT, allowedDomains: ["*.allowed.test"], privateHosts: [], credentials };
  const questions = new Questions(async () => ({ allowed: false, reason: "No." }));
  const routes = new Routes({ environment, operatorEnv: {}, serverPort: 1 }, questions, madeUpAddresses);
  const parts = { routes, keyring: new Keyring(environment, {}), writes: new Writes(questions), upstream };
  const proxy = new ProxyServer({ ...parts, posts: new Set(), report: () => {} }, new Authority());
  const path = join(folder, "proxy");
  await proxy.listen(path);
  return {
    path,
    async send(bytes) {
      const socket = connect(path).on("error", () => {});
      let answer = "";
      socket.on("data", (chunk) => {
        answer += chunk.toString("latin1");
      });
      socket.setTimeout(SILENCE_MS, () => socket.destroy()).write(bytes);
      await new Promise((resolve) => socket.once("close", resolve));
      return { answer, ways: upstream.ways.splice(0), signed: signed.splice(0) };
    },
    async close() {
      await proxy.close();
      upstream.close();
      server.close().closeAllConnections();
    },
  };
}
