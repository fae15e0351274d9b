import { type Dirent, type FSWatcher, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { allHeard, burstCount, watchFolder } from "../../util/folder-events.js";
import { isInside, realPathIfExists } from "../../util/paths.js";
import { Semaphore } from "../../util/semaphore.js";
import { SETTINGS_FILES } from "../../workspaces/setup/settings.js";
import { identityOf, isRealFolder, pointedAt, statsOf, textOf, topOf } from "../git-files.js";
import { submodulesIn } from "../git-index.js";
import { ifInFolder, stampOf } from "./entries.js";

/** The nearest to the top come first. Git folders and submodules do not count. */
const MAX_FOLDERS = 10_000;
const KEPT_IDLE_MS = 5 * 60_000;
const FOLDERS_PER_TURN = 100;

const SKIPPED = new Set(["node_modules", "__pycache__"]);
const SKIPPED_IN_GIT = new Set(["objects", "refs", "logs", "lfs", "reftable", "rr-cache"]);
const TELLING_NAMES = new Set([".git", "HEAD", "objects", "commondir", "hooks", ".claude", ".mcp.json"]);

/** A path at which a command could plant something. `link` is one that would lead git out of its own folder. */
export type Site =
  | { kind: "config"; path: string; gitFolder: string }
  | { kind: "hook" | "pointer" | "commondir" | "link" | "settings"; path: string };

export type ConfigSite = Extract<Site, { kind: "config" }>;

/** Where a folder lies: among ordinary files, in a git folder, in its `hooks`, or in its `modules` or `worktrees`. */
type Area = "files" | "git" | "hooks" | "nested";

interface Folder {
  area: Area;
  identity: string | undefined;
  /** Undefined if the system has no watches left. The folder's stamp is then compared. */
  watcher: FSWatcher | undefined;
  stamp: string | undefined;
  children: Set<string>;
}

const surveys = new Map<string, Survey>();

/** Knows the sites under some folders, and keeps that up to date from the kernel's events, with no second walk. */
export class Survey {
  readonly #folders = new Map<string, Folder>();
  readonly #sites = new Map<string, Site[]>();
  readonly #checkouts = new Map<string, { stamp: string | undefined; gitFolder: string; submodules: string[] }>();
  readonly #tops = new Set<string>();
  readonly #unwatched = new Set<string>();
  readonly #stale = new Set<string>();
  readonly #listeners = new Set<() => void>();
  readonly #turn = new Semaphore(1);
  #bursts = burstCount();
  #idle: NodeJS.Timeout | undefined;

  private constructor(
    private readonly workspace: string,
    private readonly roots: readonly string[],
  ) {}

  /** Threads of one workspace share a survey, and it outlasts the pauses between their commands. */
  static join(workspace: string, roots: readonly string[], onEvent: () => void): Survey {
    const survey = surveys.get(roots.join("\0")) ?? new Survey(workspace, roots);
    surveys.set(roots.join("\0"), survey);
    clearTimeout(survey.#idle);
    survey.#listeners.add(onEvent);
    return survey;
  }

  leave(onEvent: () => void): void {
    this.#listeners.delete(onEvent);
    if (this.#listeners.size > 0) return;
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => {
      surveys.delete(this.roots.join("\0"));
      for (const path of this.#folders.keys()) this.#forget(path);
    }, KEPT_IDLE_MS).unref();
  }

  /** `remotes` are surveyed too, even in a folder that is otherwise skipped. */
  sites(remotes: readonly string[]): Promise<Site[]> {
    return this.#turn.hold(async () => {
      await allHeard();
      if (this.#bursts !== burstCount()) for (const path of this.#folders.keys()) this.#stale.add(path);
      this.#bursts = burstCount();
      for (const path of this.#unwatched) {
        const stamp = stampOf(path);
        if (stamp === undefined || stamp !== this.#folders.get(path)?.stamp) this.#stale.add(path);
      }
      for (const root of this.roots) this.#include(root, root === this.workspace ? "files" : "git");
      await this.#scanStale();
      for (const path of remotes.flatMap((remote) => realPathIfExists(remote) ?? [])) {
        if (this.roots.some((root) => isInside(root, path))) this.#include(path, "files");
      }
      await this.#scanStale();
      const outer = topOf(this.workspace);
      if (outer !== undefined) this.#follow(outer);
      for (const top of this.#tops) {
        if (top !== outer) this.#follow(top);
        if (this.#stale.size > 0) await this.#scanStale();
      }
      await this.#scanStale();
      return [...this.#sites.values()].flat();
    });
  }

  /** `git status` enters every submodule in the index, so those are surveyed wherever they lie. */
  #follow(top: string): void {
    const dotGit = join(top, ".git");
    const gitFolder = statsOf(dotGit)?.isFile() ? pointedAt(top, textOf(dotGit), "gitdir: ") : dotGit;
    if (gitFolder === undefined || !this.roots.some((root) => isInside(root, gitFolder))) return;
    this.#include(gitFolder, "git");
    const commondir = join(gitFolder, "commondir");
    const common = statsOf(commondir) && pointedAt(gitFolder, textOf(commondir));
    if (common && this.roots.some((root) => isInside(root, common))) this.#include(common, "git");
    const stamp = stampOf(join(gitFolder, "index"));
    let checkout = this.#checkouts.get(top);
    if (stamp === undefined || checkout?.stamp !== stamp || checkout.gitFolder !== gitFolder) {
      const submodules = submodulesIn(gitFolder).map((path) => join(top, path));
      checkout = { stamp, gitFolder, submodules: submodules.filter((path) => isInside(this.workspace, path)) };
      this.#checkouts.set(top, checkout);
    }
    for (const path of checkout.submodules) this.#include(path, "files");
  }

  #include(path: string, area: Area): void {
    const known = this.#folders.get(path);
    if (known && known.identity === identityOf(path)) return;
    this.#forget(path);
    if (isRealFolder(path)) this.#add(path, area);
  }

  #add(path: string, area: Area): void {
    let watcher: FSWatcher | undefined;
    try {
      watcher = watchFolder(path, (event, name) => this.#heard(path, event, name));
      watcher.on("error", () => this.#unwatched.add(path));
    } catch {
      this.#unwatched.add(path);
    }
    this.#folders.set(path, { area, identity: identityOf(path), watcher, stamp: undefined, children: new Set() });
    this.#stale.add(path);
  }

  #forget(path: string): void {
    const folder = this.#folders.get(path);
    if (!folder) return;
    folder.watcher?.close();
    for (const each of [this.#folders, this.#sites, this.#checkouts, this.#tops, this.#unwatched]) each.delete(path);
    for (const child of folder.children) this.#forget(join(path, child));
  }

  #heard(path: string, event: string, name: string | null): void {
    const folder = this.#folders.get(path);
    if (folder && event === "rename") {
      const isKnown = name === null || TELLING_NAMES.has(name) || folder.children.has(name);
      if (isKnown || folder.area !== "files" || statsOf(join(path, name))?.isDirectory()) this.#stale.add(path);
      // Its watcher may have ended with it, and a folder made in its place can have the same identity.
      if (name !== null && folder.children.has(name)) this.#forget(join(path, name));
    }
    for (const listener of this.#listeners) listener();
  }

  /** Breadth first. A folder that changes again meanwhile waits for the next call, so a busy one cannot hold this up. */
  async #scanStale(): Promise<void> {
    const scanned = new Set<string>();
    for (const path of this.#stale) {
      if (scanned.has(path) && this.#folders.get(path)?.stamp !== undefined) continue;
      this.#stale.delete(path);
      scanned.add(path);
      this.#scan(path);
      if (scanned.size % FOLDERS_PER_TURN === 0) await nextTurn();
    }
  }

  #scan(path: string): void {
    const folder = this.#folders.get(path);
    if (!folder) return;
    folder.stamp = (folder.watcher ? undefined : stampOf(path)) ?? "";
    const entries = entriesIn(path);
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    // Linked worktrees go on using a git folder that has lost its own HEAD.
    const isGit =
      basename(path) === ".git" ||
      (has("HEAD") && has("commondir")) ||
      (has("objects") && (has("HEAD") || has("worktrees")));
    const sites: Site[] = [];
    if (isGit) {
      for (const name of ["config", "config.worktree"])
        sites.push({ kind: "config", path: join(path, name), gitFolder: path });
      sites.push({ kind: "commondir", path: join(path, "commondir") });
    }
    if (isInside(this.workspace, path) && (has(".claude") || has(".mcp.json"))) {
      for (const name of SETTINGS_FILES) sites.push({ kind: "settings", path: join(path, name) });
    }

    const children = new Map<string, Area>();
    for (const entry of entries) {
      const area = areaOf(entry.name, folder.area, isGit);
      if (area === undefined) continue;
      if (entry.isDirectory()) children.set(entry.name, area);
      else if (area === "hooks" && !entry.name.endsWith(".sample"))
        sites.push({ kind: "hook", path: join(path, entry.name) });
      else if (entry.name === ".git") sites.push({ kind: "pointer", path: join(path, entry.name) });
      else if (area === "nested" && entry.isSymbolicLink()) sites.push({ kind: "link", path: join(path, entry.name) });
    }
    if (sites.length > 0) this.#sites.set(path, sites);
    else this.#sites.delete(path);
    if (has(".git")) this.#tops.add(path);
    else this.#tops.delete(path);

    for (const name of folder.children) if (!children.has(name)) this.#forget(join(path, name));
    folder.children = new Set(children.keys());
    for (const [name, area] of children) {
      const child = join(path, name);
      const known = this.#folders.get(child);
      if (known?.area === area && known.identity === identityOf(child)) continue;
      this.#forget(child);
      if (known || area !== "files" || this.#folders.size < MAX_FOLDERS) this.#add(child, area);
    }
  }
}

function entriesIn(folder: string): Dirent[] {
  try {
    return ifInFolder(folder, (pinned) => readdirSync(pinned, { withFileTypes: true })) ?? [];
  } catch {
    // It is gone, or it is another user's, and then no box can write in it either.
    return [];
  }
}

/** Undefined for what is not surveyed. */
function areaOf(name: string, parent: Area, parentIsGit: boolean): Area | undefined {
  if (parent === "hooks" || (parentIsGit && name === "hooks")) return "hooks";
  if (name === ".git") return "git";
  if (!parentIsGit) return parent === "files" && SKIPPED.has(name) ? undefined : parent;
  if (SKIPPED_IN_GIT.has(name) || SKIPPED.has(name)) return undefined;
  if (name === "modules" || name === "worktrees") return "nested";
  return parent === "files" ? "files" : "git";
}
