import { join } from "node:path";
import type { WorkspaceBranches } from "../../protocol/branches.js";
import { LongreinError } from "../../protocol/errors.js";
import { type FileQuery, type FindQuery, type FolderQuery, findQuerySchema } from "../../protocol/library.js";
import type { Page } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import type { CommandSummary, WorkspaceSetup } from "../../protocol/setup.js";
import type {
  CloneWorkspaceRequest,
  CreateWorkspaceRequest,
  FileContent,
  FolderListing,
  FoundFiles,
  Workspace,
} from "../../protocol/workspaces.js";
import { busyThreads, threadsIn } from "../../store/threads.js";
import { isInside } from "../../util/paths.js";
import { originOf } from "../../workspaces/copies/begin.js";
import { type ImportOptions, type OpenedFile, Workspaces } from "../../workspaces/index.js";
import { readCommands } from "../../workspaces/setup/commands.js";
import { type Actor, mayUseWorkspace, requireScope, requireWholeTenant, requireWorkspace } from "../actor.js";
import type { Context } from "../context.js";
import { copyAt } from "../copies/host.js";
import { readableThread } from "../people/sight.js";
import { copyOf } from "../plan/folder.js";
import { reportOn } from "../plan/setup.js";
import { visibleRepository } from "../plan/sight.js";
import { setupFilesOf } from "../plan/workspace-rules.js";
import { agentsOpenTo, availablePlugins, pluginsOf } from "../plugins/plugins.js";
import { reportOnPlugins } from "../plugins/report.js";
import { claimDisk } from "../tenants/disk.js";
import { workspaceOf } from "../tenants/root.js";
import { pathOnServer } from "../tenants/shown-paths.js";
import { visibleThread } from "./access.js";

const MAX_LISTED_BRANCHES = 500;

/** The folders under the root, as one actor may see and change them. */
export class WorkspacesApi {
  constructor(
    private readonly context: Context,
    private readonly actor: Actor,
  ) {}

  /** Made on use, since it looks at the disk and most requests never need it. */
  private get workspaces(): Workspaces {
    const { workspacesRoot, home, checkpointsPath, tenantsPath, tenant, env } = this.context.settings;
    return new Workspaces(workspacesRoot, {
      recordsFolder: tenant ? join(tenant.folder, "records") : join(home, "workspaces"),
      hidden: [home, checkpointsPath, tenantsPath],
      publicOnly: tenant !== undefined,
      env,
    });
  }

  /** The real path of a workspace that the actor may read. */
  resolve(workingDirectory: string): string {
    requireScope(this.actor, "read");
    const folder = this.workspaces.resolve(workspaceOf(this.context.settings, this.actor.tenant, workingDirectory));
    requireWorkspace(this.actor, folder);
    return folder;
  }

  /** A new workspace lands in the root and a clone can copy any other, so a limited token may change none. */
  requireChange(): void {
    requireScope(this.actor, "admin");
    requireWholeTenant(this.actor);
  }

  async list(): Promise<Page<Workspace>> {
    requireScope(this.actor, "read");
    const all = await this.workspaces.list();
    return { items: all.filter(({ path }) => mayUseWorkspace(this.actor, path)), nextCursor: null };
  }

  async create(request: CreateWorkspaceRequest): Promise<Workspace> {
    this.requireChange();
    return this.workspaces.create(request);
  }

  async clone(request: CloneWorkspaceRequest, options?: ImportOptions): Promise<Workspace> {
    this.requireChange();
    await claimDisk(this.context, this.actor.tenant, "unknown");
    return this.workspaces.clone(request, options);
  }

  async importZip(name: string, zip: Uint8Array, options?: ImportOptions): Promise<Workspace> {
    this.requireChange();
    await claimDisk(this.context, this.actor.tenant, "unknown");
    return this.workspaces.importZip(name, zip, options);
  }

  async delete(name: string): Promise<void> {
    this.requireChange();
    await this.requireIdle(name);
    await this.workspaces.remove(name);
  }

  async browse({ workingDirectory, path }: FolderQuery): Promise<FolderListing> {
    const { workspaces, folder } = await this.filesAt(workingDirectory);
    return workspaces.browse(folder, path || ".");
  }

  async find(query: FindQuery): Promise<FoundFiles> {
    const { workingDirectory, text } = parseRequest(findQuerySchema, query);
    const { workspaces, folder } = await this.filesAt(workingDirectory);
    return workspaces.find(folder, text);
  }

  async readFile({ workingDirectory, path }: FileQuery): Promise<FileContent> {
    const { workspaces, folder } = await this.filesAt(workingDirectory);
    return workspaces.readFile(folder, path);
  }

  async openFile({ workingDirectory, path }: FileQuery): Promise<OpenedFile> {
    const { workspaces, folder } = await this.filesAt(workingDirectory);
    return workspaces.openFile(folder, path);
  }

  async branches(workingDirectory: string): Promise<WorkspaceBranches> {
    const workspace = this.resolve(workingDirectory);
    const repository = visibleRepository(this.context.settings, "machine", workspace);
    const origin = await originOf({ workspace, repository });
    const branches = (await origin?.source.branches(MAX_LISTED_BRANCHES)) ?? [];
    return { repository: origin !== undefined, current: origin?.base.name ?? null, branches };
  }

  /** What was found of the workspace's Claude Code set-up, what is in use, and why anything is not. */
  async setup(workingDirectory: string): Promise<WorkspaceSetup> {
    const { settings } = this.context;
    const { trusted, items } = await reportOn(settings, this.resolve(workingDirectory));
    return { trusted, items: [...items, ...(await reportOnPlugins(settings, agentsOpenTo(settings, this.actor)))] };
  }

  async commands(workingDirectory: string): Promise<Page<CommandSummary>> {
    const { folder } = await this.filesAt(workingDirectory);
    const { settings } = this.context;
    const plugins = await availablePlugins(settings, pluginsOf(settings, ...agentsOpenTo(settings, this.actor)));
    const commands = [...readCommands(setupFilesOf(settings, folder)), ...plugins.flatMap((each) => each.commands())];
    return { items: commands.map(({ body, argumentNames, ...summary }) => summary), nextCursor: null };
  }

  /** A thread's `cwd` will do too, for whoever may read its workspace. */
  private async filesAt(workingDirectory: string): Promise<{ workspaces: Workspaces; folder: string }> {
    const { settings, copies } = this.context;
    requireScope(this.actor, "read");
    const folder = pathOnServer(settings, this.actor.tenant, workingDirectory);
    const copy = copyAt(settings, folder);
    const isOwn = (workspace: string): boolean => !settings.tenant || isInside(settings.workspacesRoot, workspace);
    if (
      !copy?.exists ||
      !isOwn(copy.state.workspace) ||
      !mayUseWorkspace(this.actor, copy.state.workspace) ||
      (await this.isHidden(copy.cwd))
    )
      return { workspaces: this.workspaces, folder: this.resolve(workingDirectory) };
    await copies.whenReady(copy);
    const { cwd } = copyOf(settings, { workspace: copy.state.workspace, cwd: copy.cwd });
    return { workspaces: new Workspaces(cwd, { recordsFolder: settings.home }), folder };
  }

  /** A copy is hidden from a person with the threads that work in it. */
  private async isHidden(cwd: string): Promise<boolean> {
    const { context, actor } = this;
    if (!actor.person) return false;
    for (const threadId of await threadsIn(context.store.db, cwd))
      if (await readableThread(context, actor, threadId)) return false;
    return true;
  }

  /** A run in a thread that is hidden from the actor counts too, and is not named. */
  private async requireIdle(name: string): Promise<void> {
    const folder = join(this.context.settings.workspacesRoot, name);
    for (const { id, workspace } of await busyThreads(this.context.store.db)) {
      if (!isInside(folder, workspace)) continue;
      const threadId = (await visibleThread(this.context, this.actor, id))?.id;
      const message = `A run is at work in ${name}. Wait for it or cancel it, and then delete the workspace.`;
      throw new LongreinError("conflict", "workspace_busy", message, { details: { threadId } });
    }
  }
}
