import { join, relative } from "node:path";
import { isInside, realPathSoFar } from "../util/paths.js";
import type { Sight } from "./spec.js";

const TOP = "/run/longrein";
const ENGINE = `${TOP}/engine`;

/** Where things are, as commands and file tools see them. They never vary, so a new engine changes no prompt. */
export const IN_BOX = {
  home: `${TOP}/home`,
  tmp: "/tmp",
  /** Where the engine collects each command's output. */
  tasks: `${TOP}/tasks`,
  /** The engine's scratch folder. Commands see only `outputs` of it. */
  engine: ENGINE,
  /** Where the engine saves a result that is too long for the model. */
  outputs: `${ENGINE}/config/projects/thread`,
  engineProgram: `${TOP}/claude`,
  /** The scripts through which the engine starts programs. */
  programs: `${TOP}/programs`,
  /** What Longrein has prepared for one box. */
  control: `${TOP}/control`,
  network: `${TOP}/network`,
  heldSettings: `${TOP}/held`,
} as const;

/** On the box's own loopback. No program's default, so that it is in nobody's way. */
export const PROXY = { host: "127.0.0.1", port: 61_080 } as const;

/** The folders of a thread that its tools may reach. Each has this name in the thread's folder on the host. */
export const OWN_FOLDERS = [
  { name: "home", path: IN_BOX.home, access: "write" },
  { name: "tmp", path: IN_BOX.tmp, access: "write" },
  { name: "tasks", path: IN_BOX.tasks, access: "read" },
  { name: "outputs", path: IN_BOX.outputs, access: "read" },
] as const;

/** `/tmp/NAME`, for a path below `/tmp`. A folder of the host's that is shown there takes that whole name. */
export function entryOfTmp(path: string): string | undefined {
  return /^\/tmp\/[^/]+/.exec(path)?.[0];
}

/** Tells a thread's own folders from the host's, for code that runs outside the box and is given a path from inside. */
export class OwnPaths {
  readonly home = IN_BOX.home;
  readonly #aliases: ReadonlyMap<string, string>;
  readonly confined: boolean;
  readonly #shown: readonly string[];
  readonly #hidden: readonly string[];
  /** The entries of `/tmp` that keep the host's meaning. */
  readonly #taken: ReadonlySet<string | undefined>;

  /** With no `folder`, as for a new thread, its folders are empty. */
  constructor(
    sight: Sight,
    private readonly folder: string | undefined,
  ) {
    this.#aliases = new Map(sight.aliases?.map(({ path, of }) => [path, of]));
    this.confined = sight.confined ?? false;
    this.#shown = [sight.workspace, ...[...sight.mounts, ...sight.repository].map(({ path }) => path)];
    this.#hidden = [...sight.hidden, ...sight.withheld];
    this.#taken = new Set([...this.#shown, ...this.#hidden, ...sight.toolchains].map(entryOfTmp).filter(Boolean));
  }

  /** Whether a path of the host's lies in a folder that the box covers. */
  isHidden(path: string): boolean {
    const nearest = (folders: readonly string[]): number =>
      Math.max(0, ...folders.filter((folder) => isInside(realPathSoFar(folder), path)).map(({ length }) => length));
    return !this.#holderOf(path) && nearest(this.#hidden) > nearest(this.#shown);
  }

  accessTo(path: string): "read" | "write" | undefined {
    return this.#holderOf(path)?.access;
  }

  /** The host's folder that `path` is a second name for. */
  aliasAt(path: string): string | undefined {
    return this.#aliases.get(path);
  }

  /** Whether a path of the host's lies in a folder that has a second name. */
  isAliased(path: string): boolean {
    return [...this.#aliases.values()].some((folder) => isInside(folder, path));
  }

  /** What the box calls a path of the host's. */
  asShown(path: string): string {
    const alias = [...this.#aliases].find(([, folder]) => isInside(folder, path));
    return alias ? join(alias[0], relative(alias[1], path)) : path;
  }

  /** Where the host has what the box calls `path`. Undefined if nothing can be there. */
  onHost(path: string): string | undefined {
    const own = this.#holderOf(path);
    if (own) return this.folder && join(this.folder, own.name, relative(own.path, path));
    if (this.confined && !this.#shown.some((folder) => isInside(folder, path))) return this.#standInFor(path);
    // The folders above the thread's own exist only in the box.
    return [IN_BOX.outputs, ...this.#aliases.keys()].some((below) => isInside(path, below)) ? "/" : path;
  }

  /** The way to what is shown is plain folders, and nothing is beside it. */
  #standInFor(path: string): string | undefined {
    const below = [...this.#shown, IN_BOX.outputs, ...this.#aliases.keys()];
    return below.some((folder) => isInside(path, folder)) ? "/" : undefined;
  }

  #holderOf(path: string): (typeof OWN_FOLDERS)[number] | undefined {
    if (this.#taken.has(entryOfTmp(path)) || (this.#shown.includes(IN_BOX.tmp) && isInside(IN_BOX.tmp, path)))
      return undefined;
    return OWN_FOLDERS.find((own) => isInside(own.path, path));
  }
}
