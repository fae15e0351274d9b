import type { MemoriesApi, MemoryFilter } from "../protocol/memories.js";
import { type Http, path } from "./http.js";

export interface MemoriesClient extends MemoriesApi {
  /** Profiles and memories as JSON Lines, in a response to stream. */
  export(filter?: MemoryFilter): Promise<Response>;
  /** The same, as a link for a browser that has signed in. */
  exportUrl(filter?: MemoryFilter): string;
}

export function memoriesClient(http: Http): MemoriesClient {
  return {
    list: (query) => http.json("GET", "/memories", { query }),
    owners: (query) => http.json("GET", "/memories/owners", { query }),
    create: (json) => http.json("POST", "/memories", { json }),
    get: async (id) => http.json("GET", path`/memories/${id}`),
    update: async (id, json) => http.json("PATCH", path`/memories/${id}`, { json }),
    delete: async (id) => void (await http.send("DELETE", path`/memories/${id}`)),
    forget: async (query) => void (await http.send("DELETE", "/memories", { query })),
    profile: (query) => http.json("GET", "/memories/profile", { query }),
    updateProfile: (json) => http.json("PATCH", "/memories/profile", { json }),
    export: (query) => http.send("GET", "/memories/export", { query }),
    exportUrl: (query) => http.url("/memories/export", query),
  };
}
