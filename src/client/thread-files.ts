import type { ThreadFiles } from "../protocol/thread-files.js";
import { type Http, path as route } from "./http.js";

export interface ThreadFilesClient extends ThreadFiles {
  /** A link for a browser that has signed in. */
  downloadUrl(threadId: string, path: string): string;
}

export function threadFilesClient(http: Http): ThreadFilesClient {
  return {
    list: async (id, query) => http.json("GET", route`/threads/${id}/files`, { query }),
    read: async (id, path) => http.json("GET", route`/threads/${id}/file`, { query: { path } }),
    async download(id, path) {
      const response = await http.send("GET", route`/threads/${id}/download`, { query: { path } });
      return response.body ?? new Blob([]).stream();
    },
    downloadUrl: (id, path) => http.url(route`/threads/${id}/download`, { path }),
    async upload(id, path, content) {
      const file = content instanceof Uint8Array ? new Uint8Array(content) : new Blob([content]);
      return http.json("PUT", route`/threads/${id}/file`, { query: { path }, file });
    },
    delete: async (id, path) => void (await http.send("DELETE", route`/threads/${id}/file`, { query: { path } })),
  };
}
