import { once } from "node:events";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { ErrorCode } from "@modelcontextprotocol/sdk/types.js";
import { LongreinError } from "../../protocol/errors.js";
import type { Door } from "../door.js";
import type { RouteCall } from "../route.js";
import { problemFor } from "../shown.js";
import { taskServer } from "./tools.js";

const HEADERS = ["accept", "content-type", "mcp-protocol-version"];

function rpcError(status: number, code: ErrorCode, message: string): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status });
}

function unreadable(error: unknown): Response {
  if (!(error instanceof LongreinError) || (error.kind !== "invalid" && error.kind !== "too_large")) throw error;
  const code = error.code === "invalid_json" ? ErrorCode.ParseError : ErrorCode.InvalidRequest;
  return rpcError(error.status, code, error.message);
}

/** Each request gets a server of its own. With no session to lose, a restart or another process serves the next as well. */
export async function respond(door: Door, call: RouteCall<unknown, unknown>): Promise<Response> {
  const { api, actor, request, response } = call;
  const parsedBody = await call.body().catch(unreadable);
  if (parsedBody instanceof Response) return parsedBody;
  // Each message of a batch counts against the rate limit.
  if (Array.isArray(parsedBody)) for (const _ of parsedBody.slice(1)) door.auth.count(actor);

  const signal = door.streams.signalFor(response);
  const server = taskServer(api, signal, (error) => problemFor(door, request, error));
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  const headers = HEADERS.flatMap((name): [string, string][] =>
    request.headers[name] === undefined ? [] : [[name, String(request.headers[name])]],
  );
  const asked = new Request("http://localhost/mcp", { method: "POST", headers });
  // A batch that cancels its own request is never answered.
  const left = once(response, "close").then(() => new Response(null, { status: 204 }));
  return Promise.race([transport.handleRequest(asked, { parsedBody }), left]).finally(() => server.close());
}
