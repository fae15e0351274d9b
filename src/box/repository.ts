import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { isInside, namesIn, realPathSoFar } from "../util/paths.js";
import type { Mount } from "./environment.js";
import { destination, isRealFolder, pointedAt, statsOf, textOf, topOf, worktreeIn } from "./git-files.js";
import { trackedIn } from "./git-index.js";
import { Watches } from "./planted/watches.js";

/** For each kind of mount. Hooks past it are left to the guard. */
const MAX_MOUNTS = 300;
const MAX_NAME_DEPTH = 8;

export interface Place {
  workspace: string;
  view: "machine" | "system";
  /** False in Longrein's home and in the operator's credentials. */
  mayShow(path: string): boolean;
  workspacesRoot: string;
  recordsFolder: string;
}

export interface RepositoryAccess {
  /** Real paths that exist, to be applied from the shortest to the longest. */
  mounts: Mount[];
  /** For the model: why git will fail, and which setting would allow it. */
  note?: string;
}

interface GitFolders {
  /** Has this checkout's HEAD and index. */
  own: string;
  /** Has the objects, configuration and hooks. */
  common: string;
}

/** What a box must show, besides the workspace, for git to work there and for its hooks to stay as they are. */
export function repositoryAccess(place: Place): RepositoryAccess {
  const { workspace } = place;
  const top = topOf(workspace);
  if (top === undefined) return { mounts: [] };
  const dotGit = join(top, ".git");
  const folders = gitFoldersOf(top, place.recordsFolder);
  if (!folders) {
    // Git itself can follow a link or a pointer that stays in the workspace.
    const target = pointedAt(top, textOf(dotGit), "gitdir: ") ?? realPathSoFar(dotGit);
    if (isInside(workspace, target)) return { mounts: [] };
    return refused(`${dotGit} points to a git folder that does not name ${top} as its worktree or submodule`);
  }
  if (!place.mayShow(folders.common) || (top !== workspace && !place.mayShow(top))) {
    return {
      mounts: [],
      note: "Git will not work here: this workspace's repository is in a folder that is never shown.",
    };
  }
  const around = top === workspace ? { mounts: [] } : restOfRepository(top, folders, place);
  if (around.note) return around;

  const pointer = top === workspace && folders.own !== dotGit ? [{ path: dotGit, writable: false }] : [];
  const mounts = [...around.mounts, ...pointer, ...gitFolderMounts(folders.common), ...otherWorktrees(folders, place)];
  const byPath = new Map(mounts.filter(({ path }) => place.mayShow(path)).map((mount) => [mount.path, mount]));
  return { mounts: [...byPath.values()].sort((a, b) => a.path.length - b.path.length) };
}

/** The repository whose checkout begins at `top`, if what `.git` names there can be believed. */
export function repositoryAt(top: string, recordsFolder: string): (GitFolders & { top: string }) | undefined {
  const folders = gitFoldersOf(top, recordsFolder);
  return folders && { top, ...folders };
}

function refused(
  reason: string,
  remedy = "list the repository under `mounts`, with `writable: true`,",
): RepositoryAccess {
  const note = `Git will not work here: ${reason}. To allow it, the operator can ${remedy} in this agent's environment.`;
  return { mounts: [], note };
}

/** A command can write a `.git` file, so it counts only if the folder that it names points back. */
function gitFoldersOf(top: string, recordsFolder: string): GitFolders | undefined {
  const dotGit = join(top, ".git");
  if (isRealFolder(dotGit)) return { own: dotGit, common: dotGit };
  const text = textOf(dotGit);
  const own = pointedAt(top, text, "gitdir: ");
  if (own === undefined || !isRealFolder(own) || new Watches(recordsFolder).isUnchecked(dotGit, text)) return undefined;

  if (basename(dirname(own)) === "worktrees" && checkoutOf(own) === top) {
    const common = dirname(dirname(own));
    return pointedAt(own, textOf(join(own, "commondir"))) === common && isGitFolder(common)
      ? { own, common }
      : undefined;
  }
  const [named] = ["config.worktree", "config"].flatMap((name) => worktreeIn(textOf(join(own, name)) ?? "") ?? []);
  return named && destination(own, named) === top && isGitFolder(own) ? { own, common: own } : undefined;
}

/** The folder that a linked worktree's record names. */
function checkoutOf(record: string): string | undefined {
  const path = textOf(join(record, "gitdir"))?.trimEnd();
  // Its last part is not resolved: a link there would be the checkout's claim, and not the repository's.
  return path && basename(path) === ".git" ? pointedAt(record, dirname(path)) : undefined;
}

function isGitFolder(folder: string): boolean {
  return statsOf(join(folder, "HEAD")) !== undefined && statsOf(join(folder, "objects")) !== undefined;
}

/** For a workspace that is a subfolder of the repository at `top`. */
function restOfRepository(top: string, { own }: GitFolders, place: Place): RepositoryAccess {
  const { workspace } = place;
  const root = realPathSoFar(place.workspacesRoot);
  const subfolder = `the workspace is a subfolder of the repository at ${top}`;
  if (isInside(top, realPathSoFar(homedir()))) return refused(`${subfolder}, which holds the operator's home`);

  const holdsRoot = isInside(top, root);
  const tracked = holdsRoot ? trackedIn(own).map((path) => `${top}/${path}`) : [];
  if (holdsRoot && !tracked.some((path) => isInside(workspace, path))) {
    return refused(
      `${subfolder}, which holds all workspaces and tracks no file of this one (\`git init\` makes a new one)`,
    );
  }
  if (place.view === "system") {
    return refused(`${subfolder}, and with \`view: system\` nothing above it is shown`, "set `view: machine`");
  }
  if (!holdsRoot || root === workspace) return { mounts: [{ path: top, writable: false }] };

  // The root stays hidden, and with it the folders that the repository does not track: they are other workspaces.
  const names = new Set(
    tracked.flatMap((path) => (isInside(root, path) ? path.slice(root.length + 1).split("/", 1) : [])),
  );
  const shown = namesIn(root)
    .filter((name) => names.has(name) || name === "node_modules")
    .map((name) => join(root, name))
    .filter((path) => path !== workspace && statsOf(path)?.isSymbolicLink() === false)
    .slice(0, MAX_MOUNTS);
  return { mounts: [...(top === root ? [] : [top]), ...shown].map((path) => ({ path, writable: false })) };
}

/** A mount cannot be renamed, so each folder on the way to a `hooks` folder is one too. */
function gitFolderMounts(common: string): Mount[] {
  const mounts = [{ path: common, writable: true }];
  for (const gitFolder of gitFoldersIn(common)) {
    const hooks = join(gitFolder, "hooks");
    if (mounts.length >= MAX_MOUNTS) break;
    if (!isRealFolder(hooks)) continue;
    for (let path = gitFolder; path !== common; path = dirname(path)) mounts.push({ path, writable: true });
    mounts.push({ path: hooks, writable: false });
  }
  return mounts;
}

/** `common`, and the git folders of its submodules in every worktree. A submodule's name may have slashes. */
function gitFoldersIn(common: string): string[] {
  const found = [common];
  const modulesOf = (gitFolder: string): string[] =>
    [gitFolder, ...foldersIn(join(gitFolder, "worktrees"))].flatMap((each) => foldersIn(join(each, "modules")));
  const queue = modulesOf(common);
  for (const [visited, folder] of queue.entries()) {
    if (visited >= MAX_MOUNTS) break;
    if (isGitFolder(folder)) {
      found.push(folder);
      queue.push(...modulesOf(folder));
    } else if (relative(common, folder).split("/").length < MAX_NAME_DEPTH) queue.push(...foldersIn(folder));
  }
  return found;
}

function foldersIn(folder: string): string[] {
  const names = isRealFolder(folder) ? namesIn(folder).slice(0, MAX_MOUNTS) : [];
  return names.map((name) => join(folder, name)).filter(isRealFolder);
}

/** A worktree that the box does not show looks deleted, and `git worktree prune` would remove its index and HEAD. */
function otherWorktrees({ own, common }: GitFolders, { workspace }: Place): Mount[] {
  return foldersIn(join(common, "worktrees"))
    .filter((record) => {
      const checkout = record === own ? undefined : checkoutOf(record);
      return checkout !== undefined && !isInside(workspace, checkout) && statsOf(join(checkout, ".git")) !== undefined;
    })
    .map((path) => ({ path, writable: false }));
}
