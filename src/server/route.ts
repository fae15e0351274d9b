import type { IncomingMessage, ServerResponse } from "node:http";
import type { RouteConfig } from "@hono/zod-openapi";
import type { Context } from "hono";
import { z } from "zod";
import { LongreinError } from "../protocol/errors.js";
import { problemSchema } from "../protocol/library.js";
import { parseRequest } from "../protocol/parse.js";
import { nameSchema } from "../protocol/runs.js";
import type { Actor } from "../runtime/actor.js";
import type { ActorApi } from "../runtime/core.js";
import { RequestBody } from "./body.js";
import type { Door, Env } from "./door.js";
import { queryOf, refuseUnknownQuery } from "./query.js";
import { forCaller } from "./shown.js";

/** One description gives a route its parsing, its types and its part of the OpenAPI document. */
export interface RouteSpec<Query, Body, Answer> {
  /** The operation's name in generated clients. */
  id: string;
  method: "get" | "post" | "put" | "patch" | "delete";
  path: string;
  summary: string;
  query?: z.ZodObject & z.ZodType<Query>;
  headers?: z.ZodObject;
  body?: z.ZodType<Body>;
  maxBodyBytes?: number;
  /** The media type of a body that the handler reads as bytes. */
  upload?: string;
  /** By default 200, or 204 where there is no answer. */
  status?: 201 | 202;
  answer?: z.ZodType<Answer>;
  /** Answers with status 200 that are not one JSON value, by media type. For a stream, the shape of each message. */
  streams?: Record<string, z.ZodType>;
  /** For a route that answers with 302: where to. */
  redirect?: string;
}

export interface OpenCall<Query, Body> {
  request: IncomingMessage;
  response: ServerResponse;
  param(name: string): string;
  query(): Query;
  body(): Promise<Body>;
  /** The body of an `upload`. */
  bytes(maxBytes: number): Promise<Buffer>;
}

export interface RouteCall<Query, Body> extends OpenCall<Query, Body> {
  actor: Actor;
  api: ActorApi;
}

type Handler<C, Answer> = (call: C) => NoInfer<Answer> | Response | Promise<NoInfer<Answer> | Response>;

export const bytesSchema = z.string().meta({ format: "binary" });
const namedProblem = problemSchema.meta({ id: "Problem" });

/** Adds a route that needs a token. The handler returns the answer, or a Response of its own. */
export function route<Query, Body, Answer = void>(
  door: Door,
  spec: RouteSpec<Query, Body, Answer>,
  handle: Handler<RouteCall<Query, Body>, Answer>,
): void {
  door.app.openAPIRegistry.registerPath(describe(spec));
  serve(door, spec, async (call) => {
    const actor = await door.auth.authenticate(call.request, { readOnly: spec.method === "get" });
    if (actor.revoked) door.streams.endWith(call.response, actor.revoked);
    refuseUnknownQuery(spec, call.request.url);
    // A body can take minutes to arrive.
    const unlessRevoked = <T>(read: T): T => {
      if (!actor.revoked?.aborted) return read;
      throw new LongreinError("unauthenticated", "token_invalid", "The token was revoked.");
    };
    return handle({
      ...call,
      actor,
      api: door.core.as(actor),
      body: () => call.body().then(unlessRevoked),
      bytes: (maxBytes) => call.bytes(maxBytes).then(unlessRevoked),
    });
  });
}

/** Adds a route that anyone may call. */
export function openRoute<Query, Body, Answer = void>(
  door: Door,
  spec: RouteSpec<Query, Body, Answer>,
  handle: Handler<OpenCall<Query, Body>, Answer>,
): void {
  door.app.openAPIRegistry.registerPath({ ...describe(spec), security: [] });
  serve(door, spec, handle);
}

function serve<Query, Body, Answer>(
  door: Door,
  spec: RouteSpec<Query, Body, Answer>,
  handle: Handler<OpenCall<Query, Body>, Answer>,
): void {
  // Zod compiles a schema at its first use, so none is made for each request.
  const params = new Map(namesIn(spec.path).map((name) => [name, z.object({ [name]: nameSchema })]));
  door.app.on(spec.method, spec.path.replace(/\{(\w+)\}/g, ":$1"), async (context: Context<Env>) => {
    const { incoming: request, outgoing: response } = context.env;
    const body = new RequestBody(request, response);
    try {
      const answer = await handle({
        request,
        response,
        param: (name) => parseRequest(params.get(name) ?? z.never(), context.req.param())[name] ?? "",
        query: () => parseRequest<Query>(spec.query ?? z.never(), queryOf(spec, context.req.query())),
        body: async () => parseRequest<Body>(spec.body ?? z.never(), await body.json(spec.maxBodyBytes)),
        bytes: (maxBytes) => body.bytes(maxBytes),
      });
      if (answer instanceof Response) return answer;
      if (!spec.answer) return context.body(null, 204);
      return context.body(JSON.stringify(forCaller(door, request, answer)), spec.status ?? 200, {
        "content-type": "application/json",
      });
    } finally {
      body.release();
    }
  });
}

function namesIn(path: string): string[] {
  return Array.from(path.matchAll(/\{(\w+)\}/g), ([, name = ""]) => name);
}

function describe(spec: RouteSpec<unknown, unknown, unknown>): RouteConfig {
  const { id, method, path, summary, query, headers, body, upload, answer, streams = {} } = spec;
  const names = namesIn(path).map((name) => [name, z.string()]);
  const streamed = Object.fromEntries(Object.entries(streams).map(([type, schema]) => [type, { schema }]));
  const status = spec.status ?? 200;
  const content = answer && { ...jsonContent(answer), ...(status === 200 && streamed) };
  const json = content && { [status]: { description: "Done.", content } };
  const others = spec.streams && { 200: { description: "A stream.", content: streamed } };
  const bare = { [spec.redirect ? 302 : 204]: { description: spec.redirect ?? "Done." } };
  return {
    operationId: id,
    method,
    path,
    summary,
    tags: [path.split("/")[1] ?? ""],
    request: {
      params: z.object(Object.fromEntries(names)),
      query,
      headers,
      ...(body && { body: { required: !body.safeParse({}).success, content: jsonContent(body) } }),
      ...(upload && { body: { required: true, content: { [upload]: { schema: bytesSchema } } } }),
    },
    responses: {
      ...(json || others ? { ...others, ...json } : bare),
      default: { description: "A problem.", content: { "application/problem+json": { schema: namedProblem } } },
    },
  };
}

function jsonContent(schema: z.ZodType): { "application/json": { schema: z.ZodType } } {
  return { "application/json": { schema } };
}
