import { basename } from "node:path";
import { Readable } from "node:stream";
import { MAX_UPLOAD_BYTES } from "../../protocol/own-folder.js";
import { threadFileQuerySchema, threadFolderQuerySchema } from "../../protocol/thread-files.js";
import { fileContentSchema, folderEntrySchema, folderListingSchema } from "../../protocol/workspaces.js";
import { requireScope } from "../../runtime/actor.js";
import type { Door } from "../door.js";
import { bytesSchema, route } from "../route.js";

export function threadFileRoutes(door: Door): void {
  route(
    door,
    {
      id: "listThreadFiles",
      method: "get",
      path: "/threads/{id}/files",
      summary: "List a folder of a thread that has no workspace",
      query: threadFolderQuerySchema,
      answer: folderListingSchema,
    },
    ({ api, param, query }) => api.threads.files.list(param("id"), query()),
  );
  route(
    door,
    {
      id: "readThreadFile",
      method: "get",
      path: "/threads/{id}/file",
      summary: "Read one of its files as text",
      query: threadFileQuerySchema,
      answer: fileContentSchema,
    },
    ({ api, param, query }) => api.threads.files.read(param("id"), query().path),
  );
  route(
    door,
    {
      id: "uploadThreadFile",
      method: "put",
      path: "/threads/{id}/file",
      summary: "Give it a file",
      query: threadFileQuerySchema,
      upload: "application/octet-stream",
      answer: folderEntrySchema,
    },
    async ({ actor, api, param, query, bytes }) => {
      // Before a large body is taken in.
      requireScope(actor, "run");
      const { threadId } = await api.threads.get(param("id"));
      return api.threads.files.upload(threadId, query().path, await bytes(MAX_UPLOAD_BYTES));
    },
  );
  route(
    door,
    {
      id: "deleteThreadFile",
      method: "delete",
      path: "/threads/{id}/file",
      summary: "Delete one of its files",
      query: threadFileQuerySchema,
    },
    ({ api, param, query }) => api.threads.files.delete(param("id"), query().path),
  );
  route(
    door,
    {
      id: "downloadThreadFile",
      method: "get",
      path: "/threads/{id}/download",
      summary: "Download one of its files",
      query: threadFileQuerySchema,
      streams: { "application/octet-stream": bytesSchema },
    },
    async ({ api, param, query, response }) => {
      const { path } = query();
      const stream = Readable.from(await api.threads.files.download(param("id"), path));
      // Never the file's own type: a page that an agent wrote must not run on this origin.
      const headers = { "content-type": "application/octet-stream" };
      return door.streams.download(response, basename(path), headers, async () => stream);
    },
  );
}
