import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { Context } from "hono";
import { z } from "zod";
import { LongreinError } from "../../protocol/errors.js";
import { parseRequest } from "../../protocol/parse.js";
import { nameSchema } from "../../protocol/runs.js";
import type { Actor } from "../../runtime/actor.js";
import type { ActorApi } from "../../runtime/core.js";
import { shownTo } from "../../runtime/tenants/shown-paths.js";
import { RequestBody } from "../body.js";
import type { Door, Env } from "../door.js";

/** The API's own limit. */
const MAX_JSON_BYTES = 32 * 1024 ** 2;

export type RouteLine = `${"GET" | "POST" | "DELETE"} /${string}`;

export interface ManagedCall {
  request: IncomingMessage;
  response: ServerResponse;
  actor: Actor;
  api: ActorApi;
  param(name: string): string;
  query<Shape extends z.ZodRawShape>(schema: z.ZodObject<Shape>): z.output<z.ZodObject<Shape>>;
  body<T>(schema: z.ZodType<T>): Promise<T>;
  /** A multipart body. */
  form(maxBytes: number): Promise<FormData>;
}

/** The Python client sends its key in a header of its own. */
export function withBearer(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const key = headers["x-api-key"];
  return key ? Object.assign(headers, { authorization: `Bearer ${key}` }) : headers;
}

/** Lists come as `types[]=a&types[]=b`, or by repeating the bare name. The Python client adds `beta` to every call. */
function queryOf(url: string, shape: z.ZodRawShape): Record<string, string | string[]> {
  const given = new Map<string, string[]>();
  for (const [key, value] of new URLSearchParams(/\?.*/s.exec(url)?.[0])) {
    const name = key.replace(/\[\]$/, "");
    if (name !== "beta" && value !== "") given.set(name, [...(given.get(name) ?? []), value]);
  }
  const isList = (schema: unknown): boolean =>
    schema instanceof z.ZodOptional ? isList(schema.unwrap()) : schema instanceof z.ZodArray;
  return Object.fromEntries(
    [...given].map(([name, values]) => [name, isList(shape[name]) || values.length > 1 ? values : String(values[0])]),
  );
}

async function formOf(bytes: Buffer, type = ""): Promise<FormData> {
  try {
    return await new Response(bytes, { headers: { "content-type": type } }).formData();
  } catch (cause) {
    throw new LongreinError("invalid", "invalid_request", "Send the body as multipart/form-data.", { cause });
  }
}

/**
 * Adds a route of the Managed Agents API, such as `"POST /agents/{id}"`, under `/v1`. Give `Answer` the stock client's
 * type, so that an upgrade which changes it fails the build.
 */
export function managedRoute<Answer = never>(
  { app, auth, core, streams }: Door,
  line: RouteLine,
  handle: (call: ManagedCall) => Promise<NoInfer<Answer> | Response>,
): void {
  const [method = "", path = ""] = line.split(" ");
  app.on(method, `/v1${path.replace(/\{(\w+)\}/g, ":$1")}`, async (context: Context<Env>) => {
    const { incoming: request, outgoing: response } = context.env;
    const caller = { headers: withBearer(request.headers), socket: request.socket };
    const actor = await auth.authenticate(caller, { readOnly: method === "GET" });
    if (actor.revoked) streams.endWith(response, actor.revoked);
    // A body can take minutes to arrive.
    const unlessRevoked = <T>(read: T): T => {
      if (!actor.revoked?.aborted) return read;
      throw new LongreinError("unauthenticated", "token_invalid", "The token was revoked.");
    };
    const body = new RequestBody(request, response);
    try {
      const answer = await handle({
        request,
        response,
        actor,
        api: core.as(actor),
        param: (name) => parseRequest(z.object({ [name]: nameSchema }), context.req.param())[name] ?? "",
        query: (schema) => parseRequest(schema, queryOf(request.url ?? "", schema.shape)),
        body: async (schema) => parseRequest(schema, unlessRevoked(await body.json(MAX_JSON_BYTES))),
        form: async (maxBytes) => formOf(unlessRevoked(await body.bytes(maxBytes)), request.headers["content-type"]),
      });
      if (answer instanceof Response) return answer;
      return context.body(JSON.stringify(shownTo(core.settings, actor.tenant, answer)), 200, {
        "content-type": "application/json",
      });
    } finally {
      body.release();
    }
  });
}
