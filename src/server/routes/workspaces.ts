import { PassThrough } from "node:stream";
import { z } from "zod";
import {
  fileQuerySchema,
  findQuerySchema,
  folderQuerySchema,
  type ImportMessage,
  importMessageSchema,
} from "../../protocol/library.js";
import { pageOf } from "../../protocol/paging.js";
import { commandSchema, workspaceSetupSchema } from "../../protocol/setup.js";
import {
  cloneWorkspaceRequestSchema,
  createWorkspaceRequestSchema,
  fileContentSchema,
  folderListingSchema,
  foundFilesSchema,
  type Workspace,
} from "../../protocol/workspaces.js";
import { type ImportOptions, MAX_ZIP_BYTES } from "../../workspaces/index.js";
import type { Door } from "../door.js";
import { explain } from "../problems.js";
import { bytesSchema, type OpenCall, route } from "../route.js";
import { workspace } from "../shapes.js";
import { forCaller } from "../shown.js";
import { dataMessage } from "../streams.js";

const imported = {
  status: 201,
  answer: workspace,
  streams: { "text/event-stream": importMessageSchema.meta({ id: "ImportMessage" }) },
} as const;

export function workspaceRoutes(door: Door): void {
  route(
    door,
    {
      id: "listWorkspaces",
      method: "get",
      path: "/workspaces",
      summary: "List the root and its folders",
      answer: pageOf(workspace),
    },
    ({ api }) => api.workspaces.list(),
  );
  route(
    door,
    {
      id: "createWorkspace",
      method: "post",
      path: "/workspaces",
      summary: "Make an empty workspace",
      body: z.strictObject(createWorkspaceRequestSchema.shape),
      status: 201,
      answer: workspace,
    },
    async ({ api, body }) => api.workspaces.create(await body()),
  );
  route(
    door,
    {
      id: "cloneWorkspace",
      method: "post",
      path: "/workspaces/clone",
      summary: "Make a workspace from a git URL; accept an event stream to see progress",
      body: z.strictObject(cloneWorkspaceRequestSchema.shape),
      ...imported,
    },
    async (call) => {
      call.api.workspaces.requireChange();
      const request = await call.body();
      return runImport(door, call, (options) => call.api.workspaces.clone(request, options));
    },
  );
  route(
    door,
    {
      id: "unzipWorkspace",
      method: "post",
      path: "/workspaces/zip",
      summary: "Make a workspace from a zip; accept an event stream to see progress",
      query: createWorkspaceRequestSchema,
      upload: "application/zip",
      ...imported,
    },
    async (call) => {
      call.api.workspaces.requireChange();
      const { name } = call.query();
      const zip = await call.bytes(MAX_ZIP_BYTES);
      return runImport(door, call, (options) => call.api.workspaces.importZip(name, zip, options));
    },
  );
  route(
    door,
    {
      id: "deleteWorkspace",
      method: "delete",
      path: "/workspaces/{name}",
      summary: "Delete a workspace that Longrein made",
    },
    ({ api, param }) => api.workspaces.delete(param("name")),
  );
  route(
    door,
    {
      id: "getWorkspaceSetup",
      method: "get",
      path: "/workspaces/setup",
      summary: "Report what is used of a workspace's Claude Code set-up",
      query: fileQuerySchema.pick({ workingDirectory: true }),
      answer: workspaceSetupSchema,
    },
    ({ api, query }) => api.workspaces.setup(query().workingDirectory),
  );
  route(
    door,
    {
      id: "listCommands",
      method: "get",
      path: "/commands",
      summary: "List the commands that a prompt in a workspace may begin with",
      query: fileQuerySchema.pick({ workingDirectory: true }),
      answer: pageOf(commandSchema),
    },
    ({ api, query }) => api.workspaces.commands(query().workingDirectory),
  );
  route(
    door,
    {
      id: "listFiles",
      method: "get",
      path: "/workspaces/files",
      summary: "List a folder of a workspace",
      query: folderQuerySchema,
      answer: folderListingSchema,
    },
    ({ api, query }) => api.workspaces.browse(query()),
  );
  route(
    door,
    {
      id: "findFiles",
      method: "get",
      path: "/workspaces/find",
      summary: "Find a workspace's files by name, as for completing an @path",
      query: findQuerySchema,
      answer: foundFilesSchema,
    },
    ({ api, query }) => api.workspaces.find(query()),
  );
  route(
    door,
    {
      id: "readFile",
      method: "get",
      path: "/workspaces/file",
      summary: "Read a file as text",
      query: fileQuerySchema,
      answer: fileContentSchema,
    },
    ({ api, query }) => api.workspaces.readFile(query()),
  );
  route(
    door,
    {
      id: "downloadFile",
      method: "get",
      path: "/workspaces/download",
      summary: "Download a file",
      query: fileQuerySchema,
      streams: { "application/octet-stream": bytesSchema },
    },
    async ({ api, response, query }) => {
      const { name, stream } = await api.workspaces.openFile(query());
      // Never the file's own type: a page that an agent wrote must not run on this origin.
      return door.streams.download(response, name, { "content-type": "application/octet-stream" }, async () => stream);
    },
  );
}

/** Answers with the workspace, or with a stream of progress for a caller that accepts one. Hanging up stops it. */
function runImport(
  door: Door,
  { request, response }: OpenCall<unknown, unknown>,
  start: (options: ImportOptions) => Promise<Workspace>,
): Promise<Workspace | Response> {
  const { streams, report } = door;
  if (!request.headers.accept?.includes("text/event-stream")) return start({ signal: streams.signalFor(response) });

  return streams.events(response, async (signal) => {
    const messages = new PassThrough();
    const end = (message: ImportMessage): void => void messages.end(dataMessage(forCaller(door, request, message)));
    const onProgress: ImportOptions["onProgress"] = (progress) => {
      // The next report makes up for one that a slow reader misses.
      if (!messages.writableNeedDrain) messages.write(dataMessage({ type: "progress", progress }));
    };
    start({ signal, onProgress }).then(
      (made) => end({ type: "done", workspace: made }),
      (error: unknown) => (signal.aborted ? messages.end() : end({ type: "failed", problem: explain(error, report) })),
    );
    return messages;
  });
}
