import type { FlowsApi } from "../protocol/flows.js";
import { type Http, path } from "./http.js";

export type FlowsClient = FlowsApi;

export function flowsClient(http: Http): FlowsClient {
  return {
    list: (query) => http.json("GET", "/flows", { query }),
    get: async (key, query) => http.json("GET", path`/flows/${key}`, { query }),
    start: (json, { idempotencyKey } = {}) =>
      http.json("POST", "/flow-runs", {
        json,
        headers: idempotencyKey === undefined ? {} : { "idempotency-key": idempotencyKey },
      }),
    listRuns: (query) => http.json("GET", "/flow-runs", { query }),
    getRun: async (id) => http.json("GET", path`/flow-runs/${id}`),
    update: async (id, json) => http.json("PATCH", path`/flow-runs/${id}`, { json }),
    cancel: async (id) => http.json("POST", path`/flow-runs/${id}/cancel`),
    resume: async (id, json) => http.json("POST", path`/flow-runs/${id}/resume`, { json }),
  };
}
