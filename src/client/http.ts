import { LongreinError, messageOf } from "../protocol/errors.js";
import { fromProblem } from "../protocol/problem.js";

export type ConnectionState = "connected" | "reconnecting";

export interface ClientOptions {
  /** Such as `http://127.0.0.1:8082`. In a browser it may be relative to the page. */
  baseUrl: string;
  /** Leave it out in a browser that has signed in: the cookie serves instead. */
  token?: string;
  fetch?: typeof fetch;
  /** Told when any of this client's streams opens or is lost. */
  onConnection?: (state: ConnectionState) => void;
}

export type Upload = Blob | ArrayBuffer | Uint8Array<ArrayBuffer>;
/** A map is sent as `name.KEY=VALUE`. */
export type Query = Readonly<Record<string, string | number | boolean | Record<string, string> | undefined>>;

export interface RequestParts {
  query?: Query;
  json?: unknown;
  zip?: Upload;
  file?: Upload;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** Requests to one server. Every fault but an abort comes out as a LongreinError. */
export class Http {
  constructor(readonly options: ClientOptions) {}

  url(path: string, query: Query = {}): string {
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) {
      if (typeof value === "object" && value !== null)
        for (const [key, text] of Object.entries(value)) search.set(`${name}.${key}`, text);
      else if (value !== undefined) search.set(name, String(value));
    }
    const text = search.toString();
    return `${this.options.baseUrl.replace(/\/+$/, "")}${path}${text && `?${text}`}`;
  }

  async send(
    method: Method,
    path: string,
    { query, json, zip, file, headers, signal }: RequestParts = {},
  ): Promise<Response> {
    const { token, fetch: request = fetch } = this.options;
    const type = zip ? "zip" : file ? "octet-stream" : "json";
    const body = zip ?? file ?? (json === undefined ? undefined : JSON.stringify(json));
    const allHeaders = {
      ...(token ? { authorization: `Bearer ${token}` } : {}),
      ...(body === undefined ? {} : { "content-type": `application/${type}` }),
      ...headers,
    };
    const response = await request(this.url(path, query), { method, headers: allHeaders, body, signal }).catch(
      (error: unknown) => this.lost(error, signal),
    );
    if (response.ok) return response;
    throw fromProblem(response.status, await response.json().catch(() => undefined));
  }

  async json<T>(method: Method, path: string, call: RequestParts = {}): Promise<T> {
    const response = await this.send(method, path, call);
    return trustJson(await response.text().catch((error: unknown) => this.lost(error, call.signal)));
  }

  lost(cause: unknown, signal?: AbortSignal): never {
    signal?.throwIfAborted();
    const why = messageOf(cause instanceof Error && cause.cause ? cause.cause : cause);
    const message = `Longrein at ${this.url("/")} cannot be reached (${why}). Check that it is running.`;
    throw new LongreinError("unavailable", "server_unreachable", message, { cause });
  }
}

/** The one place that takes the server's word for a shape: checking it again would put every schema in the browser. */
export function trustJson<T>(text: string): T {
  try {
    return JSON.parse(text);
  } catch (cause) {
    const message = "The answer is not JSON. Check that baseUrl is the address of a Longrein server.";
    throw new LongreinError("invalid", "unexpected_response", message, { cause });
  }
}

/** A path in which each value stays one segment, whatever it holds. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  // A URL would swallow these, and the request would go to another route.
  const lost = values.find((value) => /^\.{0,2}$/.test(value));
  if (lost !== undefined) throw new LongreinError("invalid", "invalid_request", `"${lost}" is not an id or a name.`);
  return String.raw(parts, ...values.map(encodeURIComponent));
}
