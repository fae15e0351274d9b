import type { IncomingHttpHeaders } from "node:http";
import { z } from "zod";
import { toolRequestSchema, toolResultSchema } from "../../protocol/client-tools.js";
import { isFinished } from "../../protocol/endings.js";
import { pageOf } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import { rewindRequestSchema, runRequestSchema } from "../../protocol/runs.js";
import type { LoggedEvent } from "../../runtime/core.js";
import type { Door } from "../door.js";
import { route } from "../route.js";
import { rewind, run, runEvent } from "../shapes.js";

/** Room for images. The Messages API takes no larger request, so more could never reach the model. */
export const MAX_RUN_BODY_BYTES = 32 * 1024 ** 2;

const createHeaders = z.object({
  "idempotency-key": z.string().optional().describe("Repeating a request with the same key gives the same run."),
});

const lastSeen = z
  .string()
  .regex(/^(?:-1|\d{0,15})$/, "must be the sequence number of an event")
  .optional();
const resumeQuery = z.object({ after: lastSeen.describe("The last sequence number already seen.") });
const resumeHeaders = z.object({ "last-event-id": lastSeen.describe("The same as `after`, which it overrides.") });

export function runRoutes(door: Door): void {
  route(
    door,
    {
      id: "createRun",
      method: "post",
      path: "/runs",
      summary: "Send a prompt to a thread",
      headers: createHeaders,
      body: runRequestSchema,
      maxBodyBytes: MAX_RUN_BODY_BYTES,
      status: 202,
      answer: run,
    },
    async ({ api, request, body }) => {
      const idempotencyKey = parseRequest(createHeaders, request.headers)["idempotency-key"];
      return api.runs.create(await body(), { idempotencyKey });
    },
  );
  route(
    door,
    { id: "getRun", method: "get", path: "/runs/{id}", summary: "Read a run", answer: run },
    ({ api, param }) => api.runs.get(param("id")),
  );
  route(
    door,
    {
      id: "streamRun",
      method: "get",
      path: "/runs/{id}/events",
      summary: "Follow a run's events until its last",
      query: resumeQuery,
      headers: resumeHeaders,
      streams: { "text/event-stream": runEvent },
    },
    async ({ api, request, response, param, query }) => {
      const seen = parseRequest(resumeHeaders, request.headers)["last-event-id"] || query().after;
      const after = seen && seen !== "-1" ? Number(seen) : undefined;
      if (after !== undefined && isEventSource(request.headers)) {
        const { status, eventCount } = await api.runs.get(param("id"));
        if (isFinished(status) && after >= eventCount - 1) return new Response(null, { status: 204 });
      }
      return door.streams.events(response, async (signal) =>
        messages(await api.openLog(param("id"), { after, signal })),
      );
    },
  );
  route(
    door,
    { id: "cancelRun", method: "post", path: "/runs/{id}/cancel", summary: "Stop a run", answer: run },
    ({ api, param }) => api.runs.cancel(param("id")),
  );
  route(
    door,
    {
      id: "listToolRequests",
      method: "get",
      path: "/runs/{id}/tool-requests",
      summary: "List the calls of client tools that wait for a result",
      answer: pageOf(toolRequestSchema),
    },
    ({ api, param }) => api.runs.toolRequests(param("id")),
  );
  route(
    door,
    {
      id: "sendToolResult",
      method: "post",
      path: "/runs/{id}/tool-results",
      summary: "Give a client tool's result",
      body: toolResultSchema,
      answer: toolRequestSchema,
    },
    async ({ api, param, body }) => api.runs.sendToolResult(param("id"), await body()),
  );
  route(
    door,
    {
      id: "rewindRun",
      method: "post",
      path: "/runs/{id}/rewind",
      summary: "Put files and conversation back to before a run",
      body: rewindRequestSchema,
      answer: rewind,
    },
    async ({ api, param, body }) => api.runs.rewind(param("id"), await body()),
  );
  route(
    door,
    {
      id: "undoRewind",
      method: "post",
      path: "/runs/{id}/rewind/undo",
      summary: "Take back a rewind",
      body: rewindRequestSchema,
      answer: rewind,
    },
    async ({ api, param, body }) => api.runs.undoRewind(param("id"), await body()),
  );
}

/** An `EventSource` reconnects for ever unless it is answered 204. Other readers are better served by an empty stream. */
function isEventSource(headers: IncomingHttpHeaders): boolean {
  return headers.accept === "text/event-stream" && headers.pragma === "no-cache" && "last-event-id" in headers;
}

/** One write for each batch, of JSON that the log has already serialised. */
async function* messages(batches: AsyncIterable<readonly LoggedEvent[]>): AsyncGenerator<string> {
  for await (const batch of batches) yield batch.map(({ seq, json }) => `id: ${seq}\ndata: ${json}\n\n`).join("");
}
