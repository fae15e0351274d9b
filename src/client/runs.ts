import type { EventStreamOptions, RunsApi } from "../protocol/api.js";
import { isFinalType, isFinished } from "../protocol/endings.js";
import type { RunEvent } from "../protocol/events.js";
import type { Run } from "../protocol/runs.js";
import { type DiffsClient, diffsClient } from "./diffs.js";
import { type Http, path } from "./http.js";
import { withRetries } from "./retry.js";
import { type FollowOptions, readMessages, reconnecting } from "./stream.js";
import { handleTools, type ToolHandler } from "./tool-handlers.js";

export interface RunsClient extends RunsApi, DiffsClient {
  /** Every event in order, each once, through lost connections and server restarts. */
  events(runId: string, options?: EventStreamOptions & FollowOptions): AsyncIterable<RunEvent>;
  wait(runId: string, options?: WaitOptions): Promise<Run>;
}

interface WaitOptions extends FollowOptions {
  /** By name, the client tools to run meanwhile. */
  tools?: Readonly<Record<string, ToolHandler>>;
}

export function runsClient(http: Http): RunsClient {
  const get = async (id: string, signal?: AbortSignal): Promise<Run> => http.json("GET", path`/runs/${id}`, { signal });

  function events(id: string, options: EventStreamOptions & FollowOptions = {}): AsyncIterable<RunEvent> {
    const { signal } = options;
    let last = options.after ?? -1;
    return reconnecting(http, options, async function* (onOpen) {
      const call = { query: { after: last === -1 ? undefined : last }, signal, onOpen };
      for await (const event of readMessages<RunEvent>(http, "GET", path`/runs/${id}/events`, call)) {
        if (event.seq <= last) continue;
        if (event.seq > last + 1) return false;
        last = event.seq;
        yield event;
        if (isFinalType(event.type)) return true;
      }
      // It closed without a last event: either the server is going away, or the caller had seen them all.
      const run = await get(id, signal);
      return isFinished(run.status) && last >= run.eventCount - 1;
    });
  }

  async function wait(id: string, { tools, ...options }: WaitOptions = {}): Promise<Run> {
    const { signal } = options;
    if (tools) await handleTools(runs, id, tools, options);
    for (;;) {
      const run = await withRetries(() => get(id, signal), signal);
      if (isFinished(run.status)) return run;
      for await (const _ of events(id, { ...options, after: run.eventCount - 1 }));
      signal?.throwIfAborted();
    }
  }

  const runs: RunsClient = {
    create: (json, { idempotencyKey = randomKey(), traceparent } = {}) =>
      withRetries(() =>
        http.json("POST", "/runs", {
          json,
          headers: { "idempotency-key": idempotencyKey, ...(traceparent && { traceparent }) },
        }),
      ),
    get: (id) => get(id),
    events,
    wait,
    cancel: async (id) => http.json("POST", path`/runs/${id}/cancel`),
    toolRequests: async (id) => http.json("GET", path`/runs/${id}/tool-requests`),
    sendToolResult: async (id, json) => http.json("POST", path`/runs/${id}/tool-results`, { json }),
    ...diffsClient(http, "runs"),
    rewind: async (id, json) => http.json("POST", path`/runs/${id}/rewind`, { json }),
    undoRewind: async (id, json) => http.json("POST", path`/runs/${id}/rewind/undo`, { json }),
  };
  return runs;
}

/** `crypto.randomUUID` is missing on a page served over plain HTTP. */
function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-");
}
