import { lstatSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { couldMatchName, hasGlob } from "./wildcard.js";

/** Linux gives up after as many. */
const MAX_SYMLINKS = 40;

export function segmentsOf(path: string): string[] {
  return path.split("/").filter(Boolean);
}

export function isInside(path: string, folder: string): boolean {
  return path === folder || folder === "/" || path.startsWith(`${folder}/`);
}

/** Like `isInside`, for a path that may hold globs. */
export function couldBeInside(glob: string, folder: string): boolean {
  if (!hasGlob(glob)) return isInside(glob, folder);
  const segments = segmentsOf(glob);
  return segmentsOf(folder).every((name, index) => couldName(segments[index], name));
}

/** Whether a path that may hold globs could be `path`, or a folder above it. */
export function couldContain(glob: string, path: string): boolean {
  const names = segmentsOf(path);
  return segmentsOf(glob).every((segment, index) => couldName(segment, names[index]));
}

function couldName(segment: string | undefined, name: string | undefined): boolean {
  return segment !== undefined && name !== undefined && (segment === name || couldMatchName(segment, name));
}

/** Where an absolute path leads, as the kernel would follow it. Unlike `realpath`, its end need not exist yet. */
export function followSymlinks(path: string): string {
  const pending = segmentsOf(path).reverse();
  let current = "/";
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    const next = name === ".." ? dirname(current) : join(current, name);
    // Links under /dev and /proc lead somewhere else for each process, so ours say nothing about the tool's.
    const target = links < MAX_SYMLINKS && !/^\/(dev|proc)\//.test(next) ? linkTarget(next) : undefined;
    if (target === undefined) {
      current = /^\/proc\/[^/]+\/root$/.test(next) ? "/" : next;
      continue;
    }
    links++;
    if (target.startsWith("/")) current = "/";
    pending.push(...segmentsOf(target).reverse());
  }
  return current;
}

function linkTarget(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    // What cannot be examined (no permission, not a folder) cannot be opened through a link either.
    return undefined;
  }
}
