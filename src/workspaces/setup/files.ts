import { lstatSync, readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { codeOf, messageOf } from "../../protocol/errors.js";
import type { SetupItem } from "../../protocol/setup.js";
import { DocumentFault } from "../../util/front-matter.js";
import { Boundary, isFolder, isInside, namesIn, readStart, realPathSoFar } from "../../util/paths.js";
import { isSecretFile } from "../../util/secret-files.js";
import { decodeText } from "../../util/text.js";

export const MAX_SETUP_FILE_BYTES = 200_000;
/** Of one `rules`, `commands` or `agents` folder, with those below it. */
export const MAX_SETUP_ENTRIES = 1000;

export interface SetupOptions {
  /** Nothing above it is read. By default the workspace itself. */
  root?: string;
  /** Folders never to read from, such as Longrein's home. */
  hidden?: readonly string[];
  /** What messages call the folder. */
  called?: "workspace" | "plugin";
}

/** Also for a link that leads nowhere. */
export function isThere(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** The folders from `top` down to `folder`, which is inside it. */
export function foldersDown(top: string, folder: string): string[] {
  return folder === top ? [top] : [...foldersDown(top, dirname(folder)), folder];
}

function faultOf(error: unknown): string {
  if (error instanceof RangeError && error.message.includes("call stack")) return "It nests too deeply to be read.";
  return codeOf(error) === "ENOENT" ? "It is a link that leads nowhere." : messageOf(error);
}

function repositoryAround(folder: string): string | undefined {
  if (isThere(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryAround(dirname(folder));
}

/** Reads a workspace's set-up within its bounds, and notes what became of each file. */
export class SetupFiles {
  readonly workspace: string;
  readonly root: string;
  /** The workspace, after the folders above it in its repository. */
  readonly levels: readonly string[];
  readonly items: SetupItem[] = [];
  readonly #hidden: readonly string[];
  readonly #called: string;

  constructor(workspace: string, { root = workspace, hidden = [], called = "workspace" }: SetupOptions = {}) {
    this.workspace = realPathSoFar(workspace);
    this.#hidden = hidden;
    this.#called = called;
    this.root = realPathSoFar(root);
    const levels = foldersDown(repositoryAround(this.workspace) ?? this.workspace, this.workspace);
    this.levels = levels.filter((level) => level === this.workspace || isInside(this.root, level));
  }

  nameOf(path: string): string {
    return relative(this.workspace, path) || ".";
  }

  /** An agent can write in its workspace, so no link or import there may lead out of it, even to the folders above. */
  boundaryOf(path: string): Boundary {
    return new Boundary(isInside(this.workspace, path) ? this.workspace : (this.levels[0] ?? ""), this.#hidden);
  }

  /** The file's first `maxBytes`. Throws if it may not be read, or is not text. */
  start(path: string, maxBytes: number): { text: string; real: string; size: number } {
    const boundary = this.boundaryOf(path);
    const real = boundary.locate(path);
    if (real === undefined) throw new DocumentFault(1, `It leads outside the ${this.#called}.`);
    // The policy asks before a secret goes to the model, and a link or `@.env` must not get round that.
    if (isSecretFile(real)) throw new DocumentFault(1, "It is a secret file, or leads to one.");
    const file = boundary.open(real);
    const text = decodeText(readStart(file, maxBytes)).replace(/\r\n?/g, "\n");
    if (text.includes("\0")) throw new DocumentFault(1, "The file is not text. Save it as UTF-8.");
    return { text, real, size: file.size };
  }

  text(path: string): string {
    const { text, size } = this.start(path, MAX_SETUP_FILE_BYTES);
    if (size > MAX_SETUP_FILE_BYTES) throw new DocumentFault(1, `The file is over ${MAX_SETUP_FILE_BYTES} bytes.`);
    return text;
  }

  note(kind: SetupItem["kind"], path: string, status: SetupItem["status"], detail: string, line?: number): void {
    this.items.push({ kind, file: this.nameOf(path), line, status, detail });
  }

  /** A file that cannot be used is noted, and keeps no other from loading. */
  attempt<T>(kind: SetupItem["kind"], path: string, load: () => T): T | undefined {
    try {
      return load();
    } catch (error) {
      this.note(kind, path, "skipped", faultOf(error), error instanceof DocumentFault ? error.line : 1);
      return undefined;
    }
  }

  /** Those of the folder's files that have this name, in any letter case. */
  named(folder: string, name: string): string[] {
    return namesIn(folder).flatMap((each) => (each.toLowerCase() === name ? join(folder, each) : []));
  }

  /** The file itself, or those of the folder. */
  markdownAt(kind: SetupItem["kind"], path: string): string[] {
    return isFolder(path) ? this.markdownIn(kind, path) : [path].filter((file) => /\.md$/i.test(file));
  }

  /** The Markdown files at any depth, in the order of their names. */
  markdownIn(kind: SetupItem["kind"], folder: string): string[] {
    const found: string[] = [];
    const visited = new Set<string>();
    let room = MAX_SETUP_ENTRIES;
    const visit = (path: string): void => {
      const real = this.boundaryOf(path).locate(path);
      if (real === undefined) throw new DocumentFault(1, `It leads outside the ${this.#called}.`);
      if (visited.has(real)) return;
      visited.add(real);
      for (const name of readdirSync(real).sort()) {
        if (room-- <= 0) return;
        const entry = join(path, name);
        if (isFolder(entry)) this.attempt(kind, entry, () => visit(entry));
        else if (/\.md$/i.test(name)) found.push(entry);
      }
    };
    if (isFolder(folder)) this.attempt(kind, folder, () => visit(folder));
    if (room < 0) this.note(kind, folder, "skipped", `Only its first ${MAX_SETUP_ENTRIES} entries are looked at.`);
    return found;
  }
}
