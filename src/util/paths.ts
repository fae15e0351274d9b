import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  statSync,
} from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { LongreinError } from "../protocol/errors.js";

/** True for `folder` itself and all below it. Both paths must be absolute and normalised. */
export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

export function realPathIfExists(path: string): string | undefined {
  try {
    // Asking first is several times quicker than the error for a path that is missing.
    return existsSync(path) ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Resolves the links in as much of `path` as exists. */
export function realPathSoFar(path: string): string {
  const absolute = resolve(path);
  const parent = dirname(absolute);
  return (
    realPathIfExists(absolute) ?? (parent === absolute ? absolute : join(realPathSoFar(parent), basename(absolute)))
  );
}

/** Linux's own limit. A longer path names nothing, and is not worth resolving. */
const MAX_PATH_LENGTH = 4096;

/** A folder that paths may not leave, less the hidden folders in it. */
export class Boundary {
  readonly folder: string;
  /** A hidden folder that holds the whole boundary, as the home holds the demo's workspace, hides nothing. */
  readonly hidden: readonly string[];

  constructor(folder: string, hidden: readonly string[] = []) {
    this.folder = realPathSoFar(folder);
    this.hidden = hidden.map(realPathSoFar).filter((path) => path !== this.folder && isInside(this.folder, path));
  }

  holds(realPath: string): boolean {
    return isInside(this.folder, realPath) && !this.hidden.some((folder) => isInside(folder, realPath));
  }

  /** Where `path` really leads, whether or not it exists; undefined when that is out of bounds. */
  locate(path: string): string | undefined {
    if (path.length > MAX_PATH_LENGTH || path.includes("\0")) return undefined;
    const real = realPathSoFar(resolve(this.folder, path));
    return this.holds(real) ? real : undefined;
  }

  /** Like `locate`, but throws. */
  require(path: string): string {
    const real = this.locate(path);
    if (real === undefined) throw outside(path);
    return real;
  }

  /** Opens a regular file for reading. The caller closes the descriptor. */
  open(path: string): { fd: number; size: number } {
    const { fd, size } = openRegularFile(this.require(path));
    // An agent can swap a folder for a link between the check and the open, so ask the kernel what was opened.
    const opened = realPathIfExists(`/proc/self/fd/${fd}`);
    if (opened === undefined || this.holds(opened)) return { fd, size };
    closeSync(fd);
    throw outside(path);
  }
}

function outside(path: string): LongreinError {
  return new LongreinError("invalid", "path_outside_workspace", `${path} leads outside the workspace.`);
}

export function openRegularFile(realPath: string): { fd: number; size: number } {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const fd = openSync(realPath, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  const stats = fstatSync(fd);
  if (stats.isFile()) return { fd, size: stats.size };
  closeSync(fd);
  throw new LongreinError("invalid", "not_a_file", `${basename(realPath)} is not a regular file.`);
}

/** Reads at most `maxBytes` from the start of an open file, and closes it. */
export function readStart({ fd, size }: { fd: number; size: number }, maxBytes: number): Buffer {
  try {
    const buffer = Buffer.allocUnsafe(Math.min(size, maxBytes));
    return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, 0));
  } finally {
    closeSync(fd);
  }
}

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** None if it cannot be read. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The real path of `dir`, which is absolute or relative to `root`, and must be a folder under it and not hidden. */
export function resolveWorkspace(root: string, dir: string, hidden: readonly string[] = []): string {
  const boundary = new Boundary(root, hidden);
  const folder = boundary.locate(dir);
  if (folder === undefined) {
    const message = `${dir} is outside the folders that may be used. Choose one under ${boundary.folder}, or change WORKSPACES_ROOT.`;
    throw new LongreinError("invalid", "workspace_outside_root", message);
  }
  if (!isFolder(folder)) {
    throw new LongreinError("invalid", "workspace_missing", `There is no folder at ${folder}. Create it first.`);
  }
  return folder;
}

/**
 * A PATH without the folders where an agent could plant a program, for programs that run outside the sandbox. `npm` and
 * `npx` put a project's own `node_modules/.bin` first, and a Python environment does likewise.
 */
export function pathOutside(workspace: string, path = ""): string {
  const isSafe = (folder: string): boolean => isAbsolute(folder) && !isInside(workspace, realPathSoFar(folder));
  return path.split(delimiter).filter(isSafe).join(delimiter);
}

/** The PATH for Longrein's own helper programs, which serve every workspace: without the folders that `npm` adds. */
export function hostPath(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.filter((folder) => isAbsolute(folder) && !folder.includes("node_modules")).join(delimiter);
}

function canRun(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Each program of that name on `hostPath()`, in its order. */
export function hostPrograms(name: string): string[] {
  const paths = hostPath()
    .split(delimiter)
    .map((folder) => join(folder, name));
  return paths.filter((path) => existsSync(path) && canRun(path));
}
