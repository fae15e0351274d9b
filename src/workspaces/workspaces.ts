import { randomUUID } from "node:crypto";
import { lstat, mkdir, readdir, rename, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { OperatorEnv } from "../network/operator-proxy.js";
import { codeOf, LongreinError } from "../protocol/errors.js";
import {
  type CloneWorkspaceRequest,
  type CreateWorkspaceRequest,
  type FileContent,
  type FolderListing,
  type FoundFiles,
  type Workspace,
  type WorkspaceSource,
  workspaceNameSchema,
} from "../protocol/workspaces.js";
import { copyTree } from "../util/copy-tree.js";
import { Boundary, isFolder, isInside, realPathSoFar, resolveWorkspace } from "../util/paths.js";
import { removeAt, removeFolder } from "../util/remove-folder.js";
import { byName, listFolder, type OpenedFile, readTextFile, streamFile } from "./files.js";
import { findFiles } from "./find-files.js";
import { cloneInto } from "./imports/clone.js";
import { WorkspaceRecords } from "./imports/records.js";
import { parsePublicRemote, parseRemote, repositoryName } from "./imports/remote.js";
import { type ImportOptions, unpackZip, WORKSPACE_ZIP_LIMITS } from "./imports/zip.js";
import { removeStale } from "./stale.js";

const DRAFT_PREFIX = ".longrein-draft-";

export interface WorkspacesOptions {
  /** Where to fill new workspaces, and to note which Longrein made. No agent may be able to write there. */
  recordsFolder: string;
  /** Folders never to list or serve, such as Longrein's home. */
  hidden?: readonly string[];
  /** Where a clone finds the proxy and certificate variables. */
  env?: OperatorEnv;
  /** A clone may come only from a public http or https address. */
  publicOnly?: boolean;
}

/** The folders under the root. `dir` is always absolute or relative to the root, and `path` relative to `dir`. */
export class Workspaces {
  private readonly root: Boundary;
  private readonly records: WorkspaceRecords;
  private readonly drafts: string;
  private readonly env: OperatorEnv;
  private readonly publicOnly: boolean;

  constructor(root: string, { recordsFolder, hidden = [], env = process.env, publicOnly = false }: WorkspacesOptions) {
    this.publicOnly = publicOnly;
    this.env = env;
    this.root = new Boundary(root, [...hidden, recordsFolder]);
    this.records = new WorkspaceRecords(recordsFolder);
    this.drafts = realPathSoFar(recordsFolder);
  }

  /** The real path of a workspace. Unlike a bare `resolveWorkspace`, it refuses the hidden folders. */
  resolve(dir: string): string {
    return resolveWorkspace(this.root.folder, dir, this.root.hidden);
  }

  /** The root, named `.`, and then its folders, less those whose names begin with a dot. */
  async list(): Promise<Workspace[]> {
    const names = (await readdir(this.resolve("."), { withFileTypes: true }))
      .filter((entry) => !entry.isFile() && !entry.name.startsWith(".") && entry.name !== "node_modules")
      .map(({ name }) => name)
      .sort(byName);
    const workspaces: Workspace[] = [];
    for (const name of [".", ...names]) {
      const path = this.root.locate(name);
      if (path === undefined || !isFolder(path)) continue;
      const source = (await this.records.sourceOf(join(this.root.folder, name))) ?? null;
      workspaces.push({ name, path, managed: source !== null, source });
    }
    return workspaces;
  }

  create({ name }: CreateWorkspaceRequest): Promise<Workspace> {
    return this.make(name, { kind: "empty" });
  }

  async clone({ name, url, branch }: CloneWorkspaceRequest, options: ImportOptions = {}): Promise<Workspace> {
    const remote = await (this.publicOnly
      ? parsePublicRemote(url.trim(), this.root, this.env, options.signal)
      : parseRemote(url.trim(), this.root));
    const source: WorkspaceSource = { kind: "git", url: remote.url, ...(branch !== undefined && { branch }) };
    return this.make(name ?? repositoryName(remote), source, (folder) =>
      cloneInto(folder, remote, branch, options, this.env),
    );
  }

  importZip(name: string, bytes: Uint8Array, options: ImportOptions = {}): Promise<Workspace> {
    return this.make(name, { kind: "zip" }, (folder) => unpackZip(bytes, folder, WORKSPACE_ZIP_LIMITS, options));
  }

  async remove(name: string): Promise<void> {
    const path = join(this.root.folder, name);
    if (!isFolder(this.root.locate(name) ?? "")) {
      throw new LongreinError("not_found", "workspace_missing", `There is no workspace named ${name}.`);
    }
    if (!(await this.records.sourceOf(path)) || this.root.hidden.some((folder) => isInside(path, folder))) {
      const message = `Longrein deletes only the workspaces that it made. Delete ${path} yourself if you mean to.`;
      throw new LongreinError("forbidden", "workspace_not_managed", message);
    }
    await removeAt(path);
    await this.records.remove(path);
  }

  async browse(dir: string, path = "."): Promise<FolderListing> {
    return listFolder(this.boundaryOf(dir), path);
  }

  async find(dir: string, text: string): Promise<FoundFiles> {
    return findFiles(this.boundaryOf(dir), text);
  }

  async readFile(dir: string, path: string): Promise<FileContent> {
    return readTextFile(this.boundaryOf(dir), path);
  }

  async openFile(dir: string, path: string): Promise<OpenedFile> {
    return streamFile(this.boundaryOf(dir), path);
  }

  private boundaryOf(dir: string): Boundary {
    return new Boundary(this.resolve(dir), this.root.hidden);
  }

  /** Fills a draft and then renames it, so that a workspace appears whole or not at all. */
  private async make(
    name: string,
    source: WorkspaceSource,
    fill?: (folder: string) => Promise<unknown>,
  ): Promise<Workspace> {
    const [issue] = workspaceNameSchema.safeParse(name).error?.issues ?? [];
    if (issue)
      throw new LongreinError(
        "invalid",
        "workspace_name_invalid",
        `"${name}" cannot name a workspace. ${issue.message}`,
      );
    const path = join(this.resolve("."), name);
    if (!this.root.holds(path) || (await lstat(path).catch(() => undefined))) throw nameTaken(name);

    // In the root, a command could put links into it, or settings for the git that fills it.
    await mkdir(this.drafts, { recursive: true, mode: 0o700 });
    const draft = await draftIn(this.drafts);
    await mkdir(draft);
    try {
      await fill?.(draft);
      await moveIn(draft, path).catch((error: unknown) => {
        throw codeOf(error) === "EEXIST" ? nameTaken(name) : error;
      });
    } finally {
      await removeFolder(draft);
    }
    await this.records.add(path, source);
    return { name, path, managed: true, source };
  }
}

/** A free path in `folder`. */
async function draftIn(folder: string): Promise<string> {
  await removeStale(folder, DRAFT_PREFIX);
  return join(folder, DRAFT_PREFIX + randomUUID());
}

async function moveIn(draft: string, path: string): Promise<void> {
  // A rename would replace an empty folder that someone made meanwhile; mkdir will not.
  await mkdir(path);
  try {
    await rename(draft, path);
  } catch (error) {
    await rmdir(path);
    if (codeOf(error) !== "EXDEV") throw error;
    const beside = await draftIn(dirname(path));
    await copyTree(draft, beside)
      .then(() => moveIn(beside, path))
      .finally(() => removeFolder(beside));
  }
}

function nameTaken(name: string): LongreinError {
  return new LongreinError("conflict", "workspace_exists", `${name} already exists. Choose another name.`);
}
