import { closeSync, lstatSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../protocol/errors.js";
import { type Boundary, readStart, realPathIfExists } from "../../util/paths.js";
import { atEntry } from "../../util/pinned.js";
import { OPENED_FD } from "../git.js";
import { forEachPausing } from "./pausing.js";
import { BLOCK_BYTES, type Room } from "./room.js";
import { type CheckpointStore, gitObject } from "./store.js";
import { fileMode, LINK_MODE, NOT_SAVED, type Version } from "./versions.js";

/** Git reads a larger file, since it would hold this process up for longer than git takes to start. */
const MAX_BYTES_IN_PROCESS = 256 * 1024;

export interface Reading {
  version: Version;
  /** From just before it was read. Undefined where there is nothing. */
  stats: Stats | undefined;
}

/** What is at `path`, without following a link at its end. */
export function look(root: string, path: string): Stats | undefined {
  try {
    return lstatSync(`${root}/${path}`, { throwIfNoEntry: false });
  } catch (error) {
    if (["ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** The same, but there is nothing behind a link on the way either. */
export function lookInside(root: string, path: string): Stats | undefined {
  const stats = look(root, path);
  const parent = dirname(join(root, path));
  return stats && realPathIfExists(parent) === parent ? stats : undefined;
}

/** It changes when the file is written, replaced or given other permissions. */
export function stampOf(stats: Stats | undefined): string {
  if (!stats || stats.isDirectory()) return stats ? "folder" : "absent";
  return [stats.ino, stats.size, stats.mtimeMs, stats.mode].join();
}

/** Reads single files of a folder as versions, with no look at the rest. */
export class Files {
  /** With no `room`, their bytes are not saved. */
  constructor(
    private readonly store: CheckpointStore,
    private readonly folder: Boundary,
    private readonly room?: Room,
  ) {}

  async readAll(paths: Iterable<string>): Promise<Map<string, Reading>> {
    const readings = new Map<string, Reading>();
    await forEachPausing(paths, async (path) => void readings.set(path, await this.read(path)));
    return readings;
  }

  /** A folder is no file. What is over `maxBytes`, unreadable or no plain file is `NOT_SAVED`. */
  async read(path: string, maxBytes = Number.POSITIVE_INFINITY): Promise<Reading> {
    const stats = lookInside(this.folder.folder, path);
    if (!stats || stats.isDirectory()) return { version: null, stats };
    if (stats.size > maxBytes || !(stats.isFile() || stats.isSymbolicLink())) return { version: NOT_SAVED, stats };
    const id = await (stats.size > MAX_BYTES_IN_PROCESS ? this.#readLarge(path, stats) : this.#readSmall(path, stats));
    if (id !== undefined) return { version: `${stats.isFile() ? fileMode(stats.mode) : LINK_MODE} ${id}`, stats };
    return look(this.folder.folder, path) ? { version: NOT_SAVED, stats } : { version: null, stats: undefined };
  }

  async #readSmall(path: string, stats: Stats): Promise<string | undefined> {
    const bytes = ifReadable(() =>
      stats.isFile()
        ? readStart(this.folder.open(path), stats.size)
        : atEntry(this.#at(path), (link) => readlinkSync(link, "buffer")),
    );
    if (!bytes) return undefined;
    const object = gitObject("blob", bytes);
    if (this.room && !this.store.freshen(object.id))
      await this.room.use(this.store, object.bytes.length + BLOCK_BYTES, async () => this.store.add(object));
    return object.id;
  }

  async #readLarge(path: string, { size }: Stats): Promise<string | undefined> {
    const { store, room } = this;
    const hash = async (...flags: string[]): Promise<string | undefined> => {
      const opened = ifReadable(() => this.folder.open(path).fd);
      if (opened === undefined) return undefined;
      const args = ["hash-object", "--no-filters", ...flags, `/dev/fd/${OPENED_FD}`];
      return (await store.git(args, { opened }).finally(() => closeSync(opened))).trim();
    };
    try {
      const id = await hash();
      return id === undefined || !room || store.freshen(id) ? id : await room.use(store, size, () => hash("-w"));
    } catch (error) {
      // Git gives up on a file that changes under it.
      if (codeOf(error) === "git_failed") return undefined;
      throw error;
    }
  }

  #at(path: string): string {
    return join(this.folder.folder, path);
  }
}

function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
