import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import { realPathSoFar } from "../util/paths.js";
import { removeFolder } from "../util/remove-folder.js";
import type { Layer } from "./layout.js";
import { IN_BOX, OWN_FOLDERS } from "./paths.js";
import { isAlive } from "./scratch-root.js";

const stateSchema = z.object({
  /** The position of the last run that had these folders. */
  position: z.number().default(0),
  /** The set-up command that has succeeded. */
  setup: z.string().optional(),
  /** The keys of the preparations that have succeeded. */
  prepared: z.array(z.string()).default([]),
  /** The latest box, and the command lines of what was last seen running in it. */
  boxId: z.string().optional(),
  running: z.array(z.string()).default([]),
  /** What the model has yet to be told. */
  news: z.array(z.string()).default([]),
});
export type FolderState = z.infer<typeof stateSchema>;

const sparePrefix = (): string => `spare-${hostname()}-`;

/** What a thread keeps on disk besides its workspace. It lasts until the thread is deleted. */
export class ThreadFolders {
  private constructor(
    public path: string,
    /** They belong to a spare engine, and to no thread yet. */
    public isSpare: boolean,
  ) {}

  /** Makes nothing. */
  static of(boxesPath: string, threadId: string): ThreadFolders {
    return new ThreadFolders(join(realPathSoFar(boxesPath), threadId), false);
  }

  static spare(boxesPath: string): ThreadFolders {
    return new ThreadFolders(mkdtempSync(join(boxesPath, `${sparePrefix()}${process.pid}-`)), true);
  }

  static async removeAbandonedSpares(boxesPath: string): Promise<void> {
    const prefix = sparePrefix();
    for (const name of await readdir(boxesPath)) {
      const pid = name.startsWith(prefix) ? /^(\d+)-\w+$/.exec(name.slice(prefix.length))?.[1] : undefined;
      if (pid && !isAlive(Number(pid))) await new ThreadFolders(join(boxesPath, name), true).remove();
    }
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  /** Makes what is missing, and says where each part shows. Commands cannot rename any of these. */
  prepare(homeFiles: Readonly<Record<string, string>>): Map<string, Layer> {
    // Only a new home is sure to hold no link.
    const isNew = mkdirSync(join(this.path, "home"), { recursive: true, mode: 0o700 }) !== undefined;
    for (const [name, text] of isNew ? Object.entries(homeFiles) : []) {
      mkdirSync(dirname(join(this.path, "home", name)), { recursive: true });
      writeFileSync(join(this.path, "home", name), text);
    }
    for (const { name } of OWN_FOLDERS) {
      mkdirSync(join(this.path, name), { recursive: true });
      // A command may have locked it.
      chmodSync(join(this.path, name), 0o700);
    }
    return new Map(
      OWN_FOLDERS.map(({ name, path }) => [
        path,
        { kind: "show", from: join(this.path, name), writable: path !== IN_BOX.outputs },
      ]),
    );
  }

  /** Gives a spare's folders to a thread that has none. Its mounts follow them. */
  giveTo(threadId: string): void {
    const path = join(dirname(this.path), threadId);
    renameSync(this.path, path);
    this.path = path;
    this.isSpare = false;
  }

  /** From the disk each time, since another worker may have had the thread meanwhile. */
  get state(): FolderState {
    try {
      return stateSchema.parse(JSON.parse(readFileSync(join(this.path, "state.json"), "utf8")));
    } catch {
      return stateSchema.parse({});
    }
  }

  /** On a full disk the change is dropped: a command must still be able to run and make room. */
  update(change: (state: FolderState) => Partial<FolderState>): void {
    const { state } = this;
    const [before, after] = [state, { ...state, ...change(state) }].map((each) => JSON.stringify(each));
    if (after === undefined || after === before) return;
    const file = join(this.path, "state.json");
    try {
      writeFileSync(`${file}.new`, after);
      renameSync(`${file}.new`, file);
    } catch {}
  }

  remove(): Promise<void> {
    return removeFolder(this.path);
  }
}
