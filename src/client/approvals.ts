import type { ApprovalsApi } from "../protocol/api.js";
import { type Http, path } from "./http.js";

export function approvalsClient(http: Http): ApprovalsApi {
  return {
    list: (query) => http.json("GET", "/approvals", { query }),
    get: async (id) => http.json("GET", path`/approvals/${id}`),
    answer: async (id, json) => http.json("POST", path`/approvals/${id}`, { json }),
  };
}
