import type { WorkspaceBranches } from "../protocol/branches.js";
import { LongreinError } from "../protocol/errors.js";
import type { ImportMessage } from "../protocol/library.js";
import type { Page } from "../protocol/paging.js";
import { fromProblem } from "../protocol/problem.js";
import type { WorkspaceSetup } from "../protocol/setup.js";
import type {
  CloneWorkspaceRequest,
  CreateWorkspaceRequest,
  FileContent,
  FolderListing,
  FoundFiles,
  ImportProgress,
  Workspace,
} from "../protocol/workspaces.js";
import { type Http, path, type RequestParts, type Upload } from "./http.js";
import { readMessages } from "./stream.js";

export interface ImportOptions {
  onProgress?: (progress: ImportProgress) => void;
  /** Aborting it stops the import, which leaves nothing behind. */
  signal?: AbortSignal;
}

/** `workingDirectory` is absolute or relative to the root, as for a thread; `path` is relative to that folder. */
export interface WorkspacesClient {
  list(): Promise<Page<Workspace>>;
  create(request: CreateWorkspaceRequest): Promise<Workspace>;
  clone(request: CloneWorkspaceRequest, options?: ImportOptions): Promise<Workspace>;
  importZip(name: string, zip: Upload, options?: ImportOptions): Promise<Workspace>;
  /** Only a workspace that Longrein made. */
  delete(name: string): Promise<void>;
  /** What a thread's own branch could start from. */
  branches(workingDirectory: string): Promise<WorkspaceBranches>;
  /** What was found of its Claude Code set-up, what is in use, and why anything is not. */
  setup(workingDirectory: string): Promise<WorkspaceSetup>;
  browse(workingDirectory: string, path?: string): Promise<FolderListing>;
  /** Files by name, as for completing an `@path`. */
  find(workingDirectory: string, text: string): Promise<FoundFiles>;
  readFile(workingDirectory: string, path: string): Promise<FileContent>;
  download(workingDirectory: string, path: string): Promise<Response>;
  /** The same, as a link for a browser that has signed in. */
  downloadUrl(workingDirectory: string, path: string): string;
}

export function workspacesClient(http: Http): WorkspacesClient {
  async function importing(
    route: string,
    call: RequestParts,
    { onProgress, signal }: ImportOptions = {},
  ): Promise<Workspace> {
    for await (const message of readMessages<ImportMessage>(http, "POST", route, { ...call, signal })) {
      if (message.type === "progress") onProgress?.(message.progress);
      if (message.type === "done") return message.workspace;
      if (message.type === "failed") throw fromProblem(message.problem.status, message.problem);
    }
    throw new LongreinError("unavailable", "server_unreachable", "The server stopped during the import. Try again.");
  }

  return {
    list: () => http.json("GET", "/workspaces"),
    create: (json) => http.json("POST", "/workspaces", { json }),
    clone: (json, options) => importing("/workspaces/clone", { json }, options),
    importZip: (name, zip, options) => importing("/workspaces/zip", { zip, query: { name } }, options),
    delete: async (name) => void (await http.send("DELETE", path`/workspaces/${name}`)),
    branches: (workingDirectory) => http.json("GET", "/workspaces/branches", { query: { workingDirectory } }),
    setup: (workingDirectory) => http.json("GET", "/workspaces/setup", { query: { workingDirectory } }),
    browse: (workingDirectory, path) => http.json("GET", "/workspaces/files", { query: { workingDirectory, path } }),
    find: (workingDirectory, text) => http.json("GET", "/workspaces/find", { query: { workingDirectory, text } }),
    readFile: (workingDirectory, path) => http.json("GET", "/workspaces/file", { query: { workingDirectory, path } }),
    download: (workingDirectory, path) =>
      http.send("GET", "/workspaces/download", { query: { workingDirectory, path } }),
    downloadUrl: (workingDirectory, path) => http.url("/workspaces/download", { workingDirectory, path }),
  };
}
