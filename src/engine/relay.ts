import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { pipeline } from "node:stream";
import { json } from "node:stream/consumers";
import { markAsOwn } from "../box/own-ports.js";
import { NetworkFailure } from "../network/failure.js";
import type { OperatorEnv } from "../network/operator-proxy.js";
import { retryAfterOf } from "../network/retry-after.js";
import { WayOut } from "../network/way-out.js";
import { isPrivateHost } from "../policy/index.js";
import { messageOf } from "../protocol/errors.js";
import { causeOf, isSpendLimit, MAX_ERROR_BYTES, type ModelCall, type ModelFault, mayPass } from "./model-fault.js";
import { RequestEdits } from "./request-edits.js";
import { type StagedResponse, sendStaged } from "./staged-response.js";

export interface ModelEndpoint {
  baseUrl: string;
  apiKey: string | undefined;
  authToken: string | undefined;
  /** What a gateway needs, by names in lower case. */
  headers: Readonly<Record<string, string>>;
  timeoutSeconds: number;
}

/** One engine's right to call the model. */
export interface RelayPass {
  readonly url: string;
  readonly token: string;
  /** Answers the main agent's next request, in the model's place. */
  staged: StagedResponse | undefined;
  /** Likewise for subagents, by the engine's id for each. */
  readonly stagedForSubagents: Map<string, StagedResponse>;
  /**
   * Set while a run answers for the engine. It resolves with true when it is time to try again, or with false to let
   * the call fail. Without it, the engine gets each fault and retries by itself.
   */
  waitOut?: ((call: ModelCall, fault: ModelFault) => Promise<boolean>) | undefined;
  readonly edits: RequestEdits;
  revoke(): void;
}

/** Outlasts most tool calls, so that the next request needs no handshake. */
const IDLE_MS = 60_000;
/** An answer that is not streamed is silent until it is whole. By default this makes ten minutes, the API's own limit. */
const UNSTREAMED_PATIENCE = 5;
const PATHS = new Set(["/v1/messages", "/v1/messages/count_tokens"]);
const NOT_PASSED_ON = new Set(["host", "connection", "keep-alive", "transfer-encoding", "authorization", "x-api-key"]);

function passedOn(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_PASSED_ON.has(name)));
}

function subagentOf({ headers }: IncomingMessage): string | undefined {
  return headers["x-claude-code-agent-id"]?.toString();
}

function takeStaged(request: IncomingMessage, pass: RelayPass, isAgentTurn: boolean): StagedResponse | undefined {
  const agentId = subagentOf(request) ?? "";
  const isSubagentTurn = request.headers["x-claude-code-request-class"] === "subagent";
  const staged = isAgentTurn ? pass.staged : isSubagentTurn ? pass.stagedForSubagents.get(agentId) : undefined;
  if (isAgentTurn) pass.staged = undefined;
  else if (staged) pass.stagedForSubagents.delete(agentId);
  return staged;
}

async function bodyOf(request: IncomingMessage, { edits }: RelayPass, isAgentTurn: boolean): Promise<Buffer> {
  const agentId = subagentOf(request);
  if (!edits.areNeededBy(agentId)) return Buffer.concat(await request.toArray());
  return Buffer.from(JSON.stringify(edits.applyTo(await json(request), isAgentTurn, agentId)));
}

function sendError(response: ServerResponse, status: number, type: string, message: string): void {
  if (response.headersSent) return void response.destroy();
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ type: "error", error: { type, message } }));
}

/** The model has been silent for too long. */
class Silence extends Error {}

function sendFailure(response: ServerResponse, error: unknown): void {
  if (response.writableEnded) return;
  if (error instanceof NetworkFailure && error.lasting) forbidRetry(response);
  if (error instanceof Silence) sendError(response, 504, "timeout_error", error.message);
  else sendError(response, 502, "api_error", messageOf(error));
}

function forbidRetry(response: ServerResponse): void {
  if (!response.headersSent) response.setHeader("x-should-retry", "false");
}

/** A quote inside a JSON string is escaped, so only a tool's input could pass for this key, and the body need not be parsed. */
function isStreamed(body: Buffer): boolean {
  return body.lastIndexOf('"stream":true') > body.lastIndexOf('"stream":false');
}

/** A private address in plain HTTP is a local gateway, and a proxy on the way there would see the key. */
function wayOutTo(baseUrl: string, env: OperatorEnv): WayOut {
  const isLocal = isPrivateHost(new URL(baseUrl).hostname);
  return new WayOut(isLocal ? { ...env, HTTP_PROXY: undefined, http_proxy: undefined } : env, IDLE_MS);
}

/** Stands between engines and the model and adds the key, so that no engine ever holds it. */
export class Relay {
  readonly #passes = new Map<string, RelayPass>();
  readonly #server = http.createServer({ keepAliveTimeout: 600_000 }, (request, response) =>
    this.#handle(request, response),
  );
  #url = "";
  #hasAnswered = false;

  private constructor(
    private readonly endpoint: ModelEndpoint,
    private readonly wayOut: WayOut,
  ) {}

  static async start(endpoint: ModelEndpoint, env: OperatorEnv): Promise<Relay> {
    const relay = new Relay(endpoint, wayOutTo(endpoint.baseUrl, env));
    markAsOwn(relay.#server);
    await once(relay.#server.listen(0, "127.0.0.1").unref(), "listening");
    const address = relay.#server.address();
    relay.#url = `http://127.0.0.1:${typeof address === "object" ? address?.port : ""}`;
    return relay;
  }

  issuePass(edits = new RequestEdits(undefined)): RelayPass {
    const token = `relay-${randomBytes(24).toString("base64url")}`;
    const pass: RelayPass = {
      url: this.#url,
      token,
      staged: undefined,
      stagedForSubagents: new Map(),
      edits,
      revoke: () => void this.#passes.delete(token),
    };
    this.#passes.set(token, pass);
    return pass;
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
    this.wayOut.close();
  }

  #handle(request: IncomingMessage, response: ServerResponse): void {
    const pass = this.#passes.get(String(request.headers["x-api-key"]));
    const [path = ""] = (request.url ?? "").split("?");
    if (!pass) return sendError(response, 401, "authentication_error", "This relay token is not valid.");
    if (request.method !== "POST" || !PATHS.has(path)) {
      return sendError(response, 404, "not_found_error", "The relay serves only the Messages API.");
    }
    const isAgentTurn = path === "/v1/messages" && request.headers["x-claude-code-request-class"] === "main";
    const staged = path === "/v1/messages" ? takeStaged(request, pass, isAgentTurn) : undefined;
    if (!staged) {
      const gone = new AbortController();
      response.on("close", () => response.writableFinished || gone.abort());
      const call = { isAgentTurn, signal: gone.signal };
      const waitOut = async (fault: ModelFault): Promise<boolean | undefined> =>
        path === "/v1/messages" ? pass.waitOut?.(call, fault) : undefined;
      return void bodyOf(request, pass, isAgentTurn)
        .then((body) => this.#forward(() => this.#send(request, body, call.signal), waitOut, response))
        .catch((error: unknown) => sendFailure(response, error));
    }
    json(request).then(
      (body) => sendStaged(response, staged, body),
      () => response.destroy(),
    );
  }

  /** Tries until there is an answer to pass on. A fault that the run has given up on is one that the engine must not retry. */
  async #forward(
    send: () => Promise<IncomingMessage>,
    waitOut: (fault: ModelFault) => Promise<boolean | undefined>,
    response: ServerResponse,
  ): Promise<void> {
    for (;;) {
      const answer = await send().catch((error: unknown) => {
        if (error instanceof Silence || (error instanceof NetworkFailure && !error.lasting)) return error;
        throw error;
      });
      if (response.destroyed) return;
      if (answer instanceof Error) {
        const neverAnswered = !this.#hasAnswered && answer instanceof NetworkFailure;
        const again = await waitOut({
          cause: answer.message.replace(/\.$/, ""),
          retryAfterMs: undefined,
          neverAnswered,
        });
        if (again) continue;
        if (again === false) forbidRetry(response);
        throw answer;
      }
      this.#hasAnswered = true;
      const { statusCode: status = 502, headers } = answer;
      const isPassing = mayPass(status, headers);
      if (!isPassing && status !== 429)
        return void pipeline(answer, response.writeHead(status, passedOn(headers)), () => {});

      const body = await startOf(answer);
      const isSpent = isSpendLimit(body, headers);
      const fault = { cause: causeOf(status), retryAfterMs: retryAfterOf(headers), neverAnswered: false };
      const again = isPassing && !isSpent && (await waitOut(fault));
      if (again) continue;
      const final = again === false && { "x-should-retry": "false" };
      return void response
        .writeHead(isSpent ? 402 : status, { ...passedOn(headers), "content-length": body.length, ...final })
        .end(body);
    }
  }

  async #send(request: IncomingMessage, body: Buffer, gone: AbortSignal): Promise<IncomingMessage> {
    const { baseUrl, apiKey, authToken, headers: own, timeoutSeconds } = this.endpoint;
    const betas = [request.headers["anthropic-beta"] ?? [], own["anthropic-beta"] ?? []].flat();
    const headers = {
      ...passedOn(request.headers),
      ...(apiKey ? { "x-api-key": apiKey } : {}),
      ...(authToken ? { authorization: `Bearer ${authToken}` } : {}),
      ...own,
      ...(betas.length > 0 ? { "anthropic-beta": betas.join(",") } : {}),
      "content-length": body.length,
      // An error's body is read here, so it must come in a form that can be unpacked.
      "accept-encoding": request.headers["accept-encoding"]?.includes("gzip") ? "gzip" : "identity",
    };
    const seconds = timeoutSeconds * (isStreamed(body) ? 1 : UNSTREAMED_PATIENCE);
    const silent = new AbortController();
    const onSilence = (): void => silent.abort(new Silence(`The model sent nothing for ${seconds} seconds.`));
    return this.wayOut
      .open(new URL(baseUrl.replace(/\/+$/, "") + request.url), {
        method: "POST",
        headers,
        body,
        signal: AbortSignal.any([gone, silent.signal]),
        silence: { ms: seconds * 1000, onSilence },
        refusesInJson: true,
      })
      .catch((error: unknown) => Promise.reject(silent.signal.reason ?? error));
  }
}

/** An error's body, as much of it as arrives within the limit. */
async function startOf(answer: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of answer) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_ERROR_BYTES) break;
    }
  } catch {
    // Its status says enough.
  }
  return Buffer.concat(chunks);
}
