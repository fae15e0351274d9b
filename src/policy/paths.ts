import { lstatSync, readlinkSync } from "node:fs";
import { isInside } from "../util/paths.js";
import type { OwnFolders } from "./types.js";
import { couldMatchName, hasGlob } from "./wildcard.js";

/** Linux gives up after as many. */
const MAX_SYMLINKS = 40;

export function segmentsOf(path: string): string[] {
  return path.split("/").filter(Boolean);
}

/** Whether a path that may hold globs could be `folder` or lie below it. */
export function couldBeInside(glob: string, folder: string): boolean {
  if (!hasGlob(glob)) return isInside(folder, glob);
  const segments = segmentsOf(glob);
  return segmentsOf(folder).every((name, index) => couldName(segments[index], name));
}

/** Whether a path that may hold globs could be `path`, or a folder above it. */
export function couldContain(glob: string, path: string): boolean {
  const names = segmentsOf(path);
  return segmentsOf(glob).every((segment, index) => couldName(segment, names[index]));
}

/** Whether a glob could match `path` itself, where `**` stands for any number of folders. */
export function couldMatchPath(glob: string, path: string): boolean {
  const names = segmentsOf(path);
  // Whether the segments so far can match the first 0, 1, 2… names.
  let matched = [true, ...names.map(() => false)];
  for (const segment of segmentsOf(glob)) {
    const before = matched;
    const first = before.indexOf(true);
    if (first < 0) return false;
    matched = before.map((_, count) =>
      segment === "**" ? count >= first : before[count - 1] === true && couldName(segment, names[count - 1]),
    );
  }
  return matched.at(-1) === true;
}

function couldName(segment: string | undefined, name: string | undefined): boolean {
  return segment !== undefined && name !== undefined && (segment === name || couldMatchName(segment, name));
}

/** Where an absolute path leads, as the kernel would follow it. Unlike `realpath`, its end need not exist yet. */
export function followSymlinks(path: string, own?: Pick<OwnFolders, "onHost" | "aliasAt">): string {
  const pending = segmentsOf(path).reverse();
  const reached: string[] = [];
  let missingAt = Number.POSITIVE_INFINITY;
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === "..") reached.pop();
    if (name === "." || name === "..") continue;
    if (reached.push(name) > missingAt) continue;
    // Links under /dev and /proc lead somewhere else for each process, so ours say nothing about the tool's.
    if (reached[0] === "proc" && reached.length === 3 && name === "root") reached.length = 0;
    if (reached.length === 0 || reached[0] === "proc" || (reached[0] === "dev" && reached[1] !== "shm")) continue;

    const here = `/${reached.join("/")}`;
    const alias = own?.aliasAt?.(here);
    const { exists, target } = alias ? { exists: true, target: alias } : examine(own ? own.onHost(here) : here);
    missingAt = exists ? Number.POSITIVE_INFINITY : reached.length;
    if (target === undefined || ++links > MAX_SYMLINKS) continue;
    reached.length = target.startsWith("/") ? 0 : reached.length - 1;
    pending.push(...segmentsOf(target).reverse());
  }
  return `/${reached.join("/")}`;
}

/** Where this machine has the file that a tool would reach by an absolute path. Undefined if nothing can be there. */
export function hostPathOf(path: string, own: OwnFolders | undefined): string | undefined {
  const target = followSymlinks(path, own);
  return own ? own.onHost(target) : target;
}

function examine(path: string | undefined): { exists: boolean; target?: string } {
  if (path === undefined) return { exists: false };
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats?.isSymbolicLink() ? { exists: true, target: readlinkSync(path) } : { exists: stats !== undefined };
  } catch {
    // What cannot be examined (no permission, not a folder) cannot be opened through a link either.
    return { exists: false };
  }
}
