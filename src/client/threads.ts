import type { ThreadsApi } from "../protocol/api.js";
import { type DiffsClient, diffsClient } from "./diffs.js";
import { type Http, path } from "./http.js";
import { type ThreadFilesClient, threadFilesClient } from "./thread-files.js";

export function threadsClient(http: Http): ThreadsApi & DiffsClient & { files: ThreadFilesClient } {
  return {
    create: (json) => http.json("POST", "/threads", { json }),
    list: (query) => http.json("GET", "/threads", { query }),
    get: async (id, query) => http.json("GET", path`/threads/${id}`, { query }),
    update: async (id, json) => http.json("PATCH", path`/threads/${id}`, { json }),
    delete: async (id, query) => void (await http.send("DELETE", path`/threads/${id}`, { query })),
    fork: async (id, json) => http.json("POST", path`/threads/${id}/fork`, { json }),
    compact: async (id, json) => http.json("POST", path`/threads/${id}/compact`, { json }),
    runs: async (id, query) => http.json("GET", path`/threads/${id}/runs`, { query }),
    ...diffsClient(http, "threads"),
    branch: async (id) => http.json("GET", path`/threads/${id}/branch`),
    updateBranch: async (id, json) => http.json("POST", path`/threads/${id}/branch/update`, { json }),
    apply: async (id) => http.json("POST", path`/threads/${id}/apply`),
    undoApply: async (id, json) => http.json("POST", path`/threads/${id}/apply/undo`, { json }),
    files: threadFilesClient(http),
    ports: async (id, query) => http.json("GET", path`/threads/${id}/ports`, { query }),
  };
}
