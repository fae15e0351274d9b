import { existsSync, lstatSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Environment, Mount } from "../../box/environment.js";
import { topOf } from "../../box/git-files.js";
import type { BoxHost } from "../../box/host.js";
import { IN_BOX, PROXY } from "../../box/paths.js";
import { type RepositoryAccess, repositoryAccess, repositoryAt } from "../../box/repository.js";
import { scratchRoot } from "../../box/scratch-root.js";
import type { Programs, Sight } from "../../box/spec.js";
import { type Toolchains, toolchainsOf } from "../../box/toolchains/index.js";
import type { EngineSpec } from "../../engine/options.js";
import { CREDENTIAL_PATHS } from "../../policy/index.js";
import { followSymlinks } from "../../policy/paths.js";
import { LongreinError } from "../../protocol/errors.js";
import { findEngine } from "../../sdk/find-engine.js";
import { isInside, realPathSoFar } from "../../util/paths.js";
import type { Repository } from "../../workspaces/copies/state.js";
import { copyAt, recordsFolderOf } from "../copies/host.js";
import { ownFolderAt } from "../own-folders.js";
import { pluginsOf } from "../plugins/plugins.js";
import type { Agent, Settings } from "../settings/types.js";
import { tenantAt } from "../tenants/root.js";
import { aliasesOf, ownFoldersOpenTo, ownMountsOf } from "./own-folder.js";

/** By a part that one runtime's settings share with its tenants'. Their `env` may be another runtime's too. */
const knownToolchains = new WeakMap<Settings["engines"], Toolchains>();

function toolchainsFor(settings: Settings): Toolchains {
  const operatorEnv = { PATH: process.env.PATH, ...settings.env };
  const toolchains =
    knownToolchains.get(settings.engines) ?? toolchainsOf(operatorEnv, { home: IN_BOX.home, proxy: PROXY });
  knownToolchains.set(settings.engines, toolchains);
  return toolchains;
}

export function boxHostOf(settings: Settings, programs: Programs): BoxHost {
  return {
    programs,
    operatorEnv: settings.env,
    toolchains: toolchainsFor(settings),
    boxesPath: settings.boxesPath,
    recordsFolder: recordsFolderOf(settings),
    enginePath: findEngine(undefined, {}),
    cgroups: settings.sandbox.cgroups,
    serverPort: settings.port,
  };
}

function credentialPaths({ env, model }: Settings): string[] {
  const userHomes = new Set([env.HOME ?? homedir(), homedir()]);
  const cloudKey = model.cloudEnv?.GOOGLE_APPLICATION_CREDENTIALS;
  return [...userHomes].flatMap((home) => CREDENTIAL_PATHS.map((path) => join(home, path))).concat(cloudKey ?? []);
}

/** The link on the way to `path` that a command could have made, and so could point at anything. */
function agentsLinkIn(
  path: string,
  { workspacesRoot, tenant, environments }: Settings,
  own: readonly Mount[] = [],
): string | undefined {
  const mounts = [...[...environments.values()].flatMap((environment) => environment.mounts), ...own];
  const writable = [
    tenant?.operatorsRoot ?? workspacesRoot,
    ...mounts.flatMap((mount) => (mount.writable ? realPathSoFar(mount.path) : [])),
  ];
  const visited: string[] = [];
  followSymlinks(path, { onHost: (step) => visited[visited.push(step) - 1] });
  return visited.find(
    (step) =>
      writable.some((folder) => isInside(folder, step)) && lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink(),
  );
}

function checkMount({ path }: Mount, settings: Settings, environment: Environment): void {
  const link = agentsLinkIn(path, settings, environment.mounts);
  if (link === undefined) return;
  const message = `environments.${environment.name}.mounts names ${path}, and ${link} is a link that agents can change. Name the folder that it leads to.`;
  throw new LongreinError("invalid", "mount_unsafe", message);
}

function hiddenFolders({ home, checkpointsPath, boxesPath, tenantsPath }: Settings): string[] {
  // The home's place in a layout already stands for all that is in it.
  return [home, checkpointsPath, boxesPath, scratchRoot(), ...(isInside(home, tenantsPath) ? [] : [tenantsPath])];
}

function gitAccess(settings: Settings, view: Sight["view"], workspace: string): RepositoryAccess {
  const place = { workspace, view, workspacesRoot: settings.workspacesRoot, recordsFolder: recordsFolderOf(settings) };
  const copy = copyAt(settings, workspace);
  if (!copy) {
    const secret = [...hiddenFolders(settings), ...credentialPaths(settings)];
    const mayShow = (path: string): boolean =>
      settings.tenant ? isInside(settings.workspacesRoot, path) : !secret.some((folder) => isInside(folder, path));
    return repositoryAccess({ ...place, mayShow });
  }
  const { top, store } = copy;
  const { mounts, note } = repositoryAccess({ ...place, mayShow: (path) => isInside(top, path) });
  return { mounts: [{ path: store.objects, writable: false }, ...mounts], note };
}

/** The repository that a workspace is in, if a thread there may see it. A copy must show no more than the workspace would. */
export function visibleRepository(settings: Settings, view: Sight["view"], workspace: string): Repository | undefined {
  // Git would read it outside the box, and follow any link in it to another tenant's history.
  if (tenantAt(settings, workspace) !== undefined) return undefined;
  const top = topOf(workspace);
  const repository = top === undefined ? undefined : repositoryAt(top, recordsFolderOf(settings));
  // The home holds the demo's workspace, and that is shown whole.
  const isOwn = repository && isInside(workspace, repository.common);
  return isOwn || gitAccess(settings, view, workspace).note === undefined ? repository : undefined;
}

/** What a thread's box shows, and what the model should know about that. */
export function sightOf(settings: Settings, agent: Agent, workspace: string): { sight: Sight; note?: string } {
  const { workspacesRoot, shownFolders } = settings;
  const hidden = hiddenFolders(settings);
  const credentials = credentialPaths(settings);
  const { environment } = agent;
  const { view } = environment;
  for (const mount of environment.mounts) checkMount(mount, settings, environment);
  const own = ownFolderAt(settings, workspace);
  // Nobody runs git in a thread's own folder outside the box.
  const { mounts: repository, note }: RepositoryAccess = own ? { mounts: [] } : gitAccess(settings, view, workspace);
  const shown = [...shownFolders, ...pluginsOf(settings, agent).map(({ folder }) => folder)].filter(
    (path) => existsSync(path) && !isInside(workspace, path) && !agentsLinkIn(path, settings),
  );
  const sight = {
    workspace,
    view,
    mounts: [
      ...shown.map((path) => ({ path, writable: false })),
      ...environment.mounts,
      ...(own ? ownMountsOf(own) : []),
    ],
    repository,
    toolchains: toolchainsFor(settings).folders,
    hidden,
    withheld: [
      workspacesRoot,
      ...credentials,
      ...(settings.tenant ? [settings.tenant.operatorsRoot, ...settings.configFiles] : []),
    ],
    ...(settings.tenant && { confined: true, metered: copyAt(settings, workspace)?.top ?? workspace }),
    readOnly: settings.configFiles,
    ...(own && { aliases: aliasesOf(own), metered: own.top }),
  };
  return { sight, note };
}

/** The settings of the engine's own sandbox, for a machine where no box can be made. */
export function engineSandboxOf(
  settings: Settings,
  agent: Agent,
  workspace: string,
  readableFolders: readonly string[],
): EngineSpec["sandbox"] {
  const { home, checkpointsPath, boxesPath, tenantsPath, workspacesRoot, configFiles } = settings;
  const secrets = [...credentialPaths(settings), home, checkpointsPath, boxesPath, tenantsPath].filter(existsSync);
  const denyRead = [...secrets, ...(workspace === workspacesRoot ? [] : [workspacesRoot])];
  const isHidden = (path: string): boolean =>
    (isInside(workspace, path) ? [home] : denyRead).some((folder) => isInside(folder, path));
  const copy = copyAt(settings, workspace);
  const own = ownFolderAt(settings, workspace);
  return {
    denyRead,
    ...(own && { allowWrite: ownFoldersOpenTo(own).writableFolders }),
    allowRead: [
      ...readableFolders.filter(isHidden),
      ...(own ? [own.top] : []),
      ...(copy ? [copy.top, copy.store.objects] : []),
    ],
    denyWrite: [...secrets, ...configFiles].filter((path) => isInside(workspace, path) && existsSync(path)),
    // That sandbox cannot limit a host to one port, nor keep Longrein's own ports out of reach.
    allowedDomains: agent.environment.allowedDomains.filter(
      (domain) => settings.sandbox.allowedDomains.includes(domain) || !/:\d+$/.test(domain),
    ),
  };
}
