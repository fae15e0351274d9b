import { once } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { Readable, Transform } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { Upstream } from "../../network/upstream.js";
import type { Signer } from "./credentials.js";
import { intentOf } from "./intent.js";
import type { Keyring } from "./keyring.js";
import { Mask } from "./mask.js";
import { Refusal } from "./refusal.js";
import { repositoryOf } from "./repositories.js";
import type { Route, Routes } from "./routes.js";
import type { Writes } from "./writes.js";

/** These concern one connection, and are not passed to the next. */
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/;

/** Each may hold megabytes of its body in memory. */
const MAX_CREDENTIALED_POSTS = 64;

/** All that carrying out a request takes. */
export interface Parts {
  routes: Routes;
  keyring: Keyring;
  writes: Writes;
  upstream: Upstream;
  /** The POSTs with a credential that are under way. */
  posts: Set<IncomingMessage>;
  report(message: string): void;
}

export function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** One request of a command's and its answer. */
export class Exchange {
  readonly #method: string;

  constructor(
    private readonly parts: Parts,
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    private readonly url: URL,
    private readonly signal: AbortSignal,
  ) {
    this.#method = request.method ?? "GET";
  }

  /** Throws a `Refusal`, or whatever the network did. */
  async carryOut(): Promise<void> {
    const { request, url, signal } = this;
    const { keyring, routes, writes } = this.parts;
    const { credential, pushes } = keyring.find(url) ?? {};
    const route = await routes.to(url, signal, pushes !== undefined);
    const signer = (pushes ? undefined : keyring.swapperFor(url, request.headers)) ?? credential;
    if (!signer) return this.#plainly(route);

    if (this.#method === "POST") this.#countPost();
    const { intent, body } = await intentOf(request, url);
    if (intent.kind === "anonymous") return this.#plainly(route);
    if (intent.kind !== "read") await writes.admit({ method: this.#method, url, intent, lentFor: pushes }, signal);
    if (keyring.find(url)?.credential !== credential) throw new Refusal(`The push to ${url.origin} is over.`);

    const given = endToEnd(request.headers);
    if (body?.wasPacked) {
      delete given["content-encoding"];
      given["content-length"] = body.ended ? String(body.start.length) : undefined;
    }
    // The answer is searched for the secret, so it must come in a form that can be unpacked.
    given["accept-encoding"] = given["accept-encoding"]?.includes("gzip") ? "gzip" : "identity";
    const forGit = repositoryOf(url) !== undefined || /^git(-lfs)?\//.test(given["user-agent"] ?? "");
    const { headers, forms } = await signer.sign(given, forGit);
    const answer = await this.#send(route, headers, body?.whole() ?? request);
    if (answer.statusCode === 401) this.#rejected(signer);
    await this.#answerMasked(answer, new Mask(forms));
  }

  #countPost(): void {
    const { posts } = this.parts;
    this.signal.throwIfAborted();
    if (posts.size >= MAX_CREDENTIALED_POSTS) {
      throw new Refusal(`${posts.size} POST requests with a credential are under way. Send fewer at once.`, 429);
    }
    posts.add(this.request);
  }

  async #plainly(route: Route): Promise<void> {
    const answer = await this.#send(route, endToEnd(this.request.headers), this.request);
    this.response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers)).flushHeaders();
    await pipeline(answer, this.response);
  }

  async #send(route: Route, given: IncomingHttpHeaders, body: Readable): Promise<IncomingMessage> {
    const { "content-length": length, ...rest } = given;
    const hasBody = "content-length" in this.request.headers || "transfer-encoding" in this.request.headers;
    // Unframed, the body of a GET would be read by the server as a request of its own.
    const framing = length ? { "content-length": length } : hasBody ? { "transfer-encoding": "chunked" } : {};
    const message = { method: this.#method, headers: { ...rest, ...framing }, signal: this.signal };
    const outgoing = this.parts.upstream.request(route, this.url, message);
    // A server may answer and hang up before it has had the whole body.
    outgoing.on("error", () => {});
    body.on("error", (error) => outgoing.destroy(error)).pipe(outgoing);
    const [answer] = await once(outgoing, "response", { signal: this.signal });
    return answer;
  }

  async #answerMasked(answer: IncomingMessage, mask: Mask): Promise<void> {
    // A session's cookie would be a credential that the command holds.
    const { "set-cookie": _, ...headers } = endToEnd(answer.headers);
    const status = answer.statusCode ?? 502;
    const isEmpty = this.#method === "HEAD" || status === 204 || status === 304 || headers["content-length"] === "0";
    const unpack = isEmpty ? [] : unpackersFor(headers["content-encoding"]);
    if (unpack.length > 0) {
      delete headers["content-encoding"];
      delete headers["content-length"];
    }
    const masked = Object.entries(headers).map(([name, value]) => [name, mask.inHeader(String(value))]);
    this.response.writeHead(status, Object.fromEntries(masked)).flushHeaders();
    await pipeline([answer, ...unpack, mask, this.response]);
  }

  #rejected(signer: Signer): void {
    this.parts.report(
      `${this.url.host} did not accept the credential for ${signer.refused()}. The operator can check that it is current, and has the rights for this.`,
    );
  }
}

function unpackersFor(encoding = "identity"): Transform[] {
  if (/^identity$/i.test(encoding)) return [];
  if (/^((x-)?gzip|deflate)$/i.test(encoding)) return [createUnzip()];
  if (/^br$/i.test(encoding)) return [createBrotliDecompress()];
  throw new Refusal("The answer was held back: it came in an encoding that cannot be searched for the secret.", 502);
}
