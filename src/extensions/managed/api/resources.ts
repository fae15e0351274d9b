import { posix } from "node:path";
import type {
  BetaManagedAgentsDeleteSessionResource,
  BetaManagedAgentsFileResource,
  BetaManagedAgentsGitHubRepositoryResource,
} from "@anthropic-ai/sdk/resources/beta/sessions/resources";
import { OWN_PATHS } from "../../../protocol/own-folder.js";
import type { Page } from "../../../protocol/paging.js";
import { now } from "../../../store/schema.js";
import { isInside } from "../../../util/paths.js";
import { invalid, missing, newId } from "../ids.js";
import { type Resource, setupOf } from "../store/sessions.js";
import { type FileResourceParams, MAX_RESOURCES, type RepositoryParams } from "../wire/sessions.js";
import { type Caller, requireLive } from "./caller.js";
import { Files, sessionFileId } from "./files.js";
import { pageOfAll } from "./pages.js";

/** Older programs mount files in these, and expect them there. */
const ALSO_AT = [OWN_PATHS.workspace, OWN_PATHS.user];

function isBelow(folder: string, path: string): boolean {
  return path !== folder && isInside(folder, path);
}

function mountPathOf({ file_id, mount_path }: FileResourceParams): string {
  const given = mount_path ?? file_id;
  const path = posix.resolve("/", given);
  if (given.endsWith("/") || ["/", OWN_PATHS.uploads, ...ALSO_AT].includes(path))
    throw invalid("invalid_request", `mount_path: ${given} is a folder. Name the file.`);
  return [OWN_PATHS.uploads, ...ALSO_AT].some((folder) => isBelow(folder, path)) ? path : OWN_PATHS.uploads + path;
}

/** Where the read-only copy is. */
function uploadPathOf(mountPath: string): string {
  return isInside(OWN_PATHS.uploads, mountPath) ? mountPath : OWN_PATHS.uploads + mountPath;
}

function requireRoom(present: readonly Resource[], path: string): void {
  if (present.length >= MAX_RESOURCES)
    throw invalid("too_many_resources", `A session may have ${MAX_RESOURCES} resources.`);
  const other = present.find(({ mount_path }) => isInside(mount_path, path) || isInside(path, mount_path));
  if (other) throw invalid("invalid_request", `mount_path: ${path} overlaps ${other.mount_path}. Choose another.`);
}

function repositoryResource(
  present: readonly Resource[],
  { url, checkout, mount_path }: RepositoryParams,
): BetaManagedAgentsGitHubRepositoryResource {
  const name = posix.basename(new URL(url).pathname).replace(/\.git$/, "");
  const path = posix.resolve(OWN_PATHS.workspace, mount_path ?? name);
  if (!ALSO_AT.some((folder) => isBelow(folder, path)))
    throw invalid(
      "invalid_request",
      `mount_path: a repository goes in a folder of its own under ${OWN_PATHS.workspace}.`,
    );
  requireRoom(present, path);
  const at = now();
  return {
    id: newId("sesrsc"),
    type: "github_repository",
    url,
    checkout: checkout ?? null,
    mount_path: path,
    created_at: at,
    updated_at: at,
  };
}

/** The files and repositories of sessions. */
export class Resources {
  constructor(private readonly caller: Caller) {}

  /** Copies the file among the thread's own, so that it stays there whatever becomes of the upload. */
  async mountFile(
    threadId: string,
    present: readonly Resource[],
    given: FileResourceParams,
  ): Promise<BetaManagedAgentsFileResource> {
    const mount_path = mountPathOf(given);
    requireRoom(present, mount_path);
    const { bytes } = await new Files(this.caller).contentOf(given.file_id);
    for (const path of new Set([uploadPathOf(mount_path), mount_path]))
      await this.caller.core.threads.files.upload(threadId, path, bytes);
    const at = now();
    const file_id = sessionFileId(threadId, uploadPathOf(mount_path));
    return { id: newId("sesrsc"), type: "file", file_id, mount_path, created_at: at, updated_at: at };
  }

  /** It is cloned as the thread's next run starts. */
  async mountRepository(threadId: string, present: readonly Resource[], given: RepositoryParams): Promise<Resource> {
    const resource = repositoryResource(present, given);
    await this.caller.core.remotes.open(threadId, given.url, given.authorization_token ?? undefined);
    return resource;
  }

  async add(sessionId: string, given: FileResourceParams): Promise<BetaManagedAgentsFileResource> {
    const { session, thread } = await this.caller.liveSession("run", sessionId);
    const resource = await this.mountFile(thread.id, setupOf(session).resources, given);
    await this.#change(thread.id, (present) => {
      requireRoom(present, resource.mount_path);
      return [...present, resource];
    });
    return resource;
  }

  async list(sessionId: string, query: { limit: number; page?: string }): Promise<Page<Resource>> {
    return pageOfAll(setupOf((await this.caller.session("read", sessionId)).session).resources, query);
  }

  async get(sessionId: string, id: string): Promise<Resource> {
    const resource = setupOf((await this.caller.session("read", sessionId)).session).resources.find(
      (each) => each.id === id,
    );
    if (!resource) throw missing("resource", id);
    return resource;
  }

  async changeToken(sessionId: string, id: string, token: string): Promise<Resource> {
    const { thread } = await this.caller.liveSession("run", sessionId);
    const resource = await this.get(sessionId, id);
    if (resource.type !== "github_repository")
      throw invalid("invalid_request", "Only a repository has a token to change.");
    await this.caller.core.remotes.open(thread.id, resource.url, token);
    const changed = { ...resource, updated_at: now() };
    await this.#change(thread.id, (present) => present.map((each) => (each.id === id ? changed : each)));
    return changed;
  }

  /** What the agent may have changed stays: a clone, and a file's copy outside the uploads. */
  async delete(sessionId: string, id: string): Promise<BetaManagedAgentsDeleteSessionResource> {
    const { session, thread } = await this.caller.liveSession("run", sessionId);
    const resource = await this.get(sessionId, id);
    if (resource.type === "file")
      await this.caller.core.threads.files.delete(thread.id, uploadPathOf(resource.mount_path));
    const isSame = (each: Resource): boolean => "url" in each && "url" in resource && each.url === resource.url;
    if ("url" in resource && setupOf(session).resources.filter(isSame).length === 1)
      await this.caller.core.remotes.close(thread.id, resource.url);
    await this.#change(thread.id, (present) => present.filter((each) => each.id !== id));
    return { id, session_resource_id: id, type: "session_resource_deleted" };
  }

  async #change(threadId: string, change: (present: Resource[]) => Resource[]): Promise<void> {
    await this.caller.log.add(threadId, ({ setup }, row) => {
      requireLive(row);
      setup.resources = change(setup.resources);
    });
  }
}
