import { accessSync, constants, type Stats } from "node:fs";
import { mkdir, readFile, stat, utimes, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import type { Boundary } from "../../util/paths.js";
import { confinedGit } from "../confined-git.js";
import { nulTerminated, records } from "../git.js";
import { isMountPoint } from "../sandbox-litter.js";
import { type LastSnapshot, SnapshotCache } from "./cache.js";
import { look } from "./files.js";
import { forEachPausing } from "./pausing.js";
import { BLOCK_BYTES, type Room, type RoomLimits } from "./room.js";
import type { CheckpointStore } from "./store.js";

export interface CheckpointLimits extends RoomLimits {
  /** A larger file is left out, like an ignored one. */
  maxFileBytes: number;
  maxFiles: number;
  /** How much new content one snapshot may take in. */
  maxNewBytes: number;
}

export const CHECKPOINT_LIMITS: CheckpointLimits = {
  maxFileBytes: 50 * 1024 ** 2,
  maxFiles: 250_000,
  maxNewBytes: 4 * 1024 ** 3,
  maxMb: Number.POSITIVE_INFINITY,
  reserveMb: undefined,
};
const MAX_NESTED_REPOSITORY_DEPTH = 32;

const RECENT_MS = 1100;
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const NO_OBJECT = "0".repeat(40);

interface Scan {
  /** How many files the index has. */
  tracked: number;
  /** Files in the index that are not as it remembers them, and whether each is gone. */
  touched: Map<string, { gone: boolean }>;
  untracked: string[];
  ignored: string[];
}

/** One attempt to save a workspace. */
export class Snapshot {
  private readonly startedAt = Date.now();
  private readonly index: string;
  /** New objects wait here, so that an attempt that fails leaves none behind. */
  private readonly objects: string;
  private readonly excluded: string[];
  private hasEditedIndex = false;

  constructor(
    private readonly store: CheckpointStore,
    private readonly workspace: Boundary,
    private readonly limits: CheckpointLimits,
    private readonly room: Room,
    scratch: string,
  ) {
    this.objects = join(scratch, "objects");
    this.index = join(scratch, "index");
    this.excluded = workspace.hidden.map((folder) => relative(workspace.folder, folder));
  }

  async take(label: string | undefined, { useCache }: { useCache: boolean }): Promise<string> {
    const cache = new SnapshotCache(this.store, this.excluded);
    const last = useCache ? await cache.load() : undefined;
    if (last) {
      await writeFile(this.index, last.index);
      await utimes(this.index, last.indexTime, last.indexTime);
    }

    await mkdir(join(this.objects, "info"), { recursive: true });
    await writeFile(join(this.objects, "info/alternates"), `${relative(this.objects, this.store.folder)}/objects\n`);

    const scan = await this.scanThroughRepositories(last);
    const { modes, recent, leftOut } = await this.updateIndex(scan, last);
    const tree = await this.writeTree(last);
    await this.store.takeIn(this.objects);
    const id = this.store.commit(tree, { modes, leftOut });
    if (label !== undefined) await this.store.keep(label, id);

    const [index, { mtime }] = await Promise.all([readFile(this.index), stat(this.index)]);
    await cache.save({ id, tree, index, indexTime: mtime, modes, recent });
    return id;
  }

  private async writeTree(last: LastSnapshot | undefined): Promise<string> {
    if (last?.tree && !this.hasEditedIndex && this.store.freshen(last.tree)) return last.tree;
    return (await this.store.git(["write-tree"], { env: this.env })).trim();
  }

  /** Git stops at a nested repository unless the index has a file in it, so each gets a made-up one for a moment. */
  private async scanThroughRepositories(last: LastSnapshot | undefined): Promise<Scan> {
    for (let depth = 0; depth <= MAX_NESTED_REPOSITORY_DEPTH; depth++) {
      const scan = await this.scan();
      const unentered = scan.untracked.filter((path) => path.endsWith("/") && this.look(path)?.isDirectory());
      await forEachPausing(scan.touched.keys(), (path) => {
        if (!this.look(path)?.isDirectory()) return;
        // A file that became a folder may be a repository too. The made-up file takes its place in the index.
        unentered.push(`${path}/`);
        last?.modes.delete(path);
        last?.recent.delete(path);
      });
      if (unentered.length === 0) return scan;
      await this.setEntries(unentered.map((folder) => `100644 ${EMPTY_BLOB}\t${folder}.longrein-placeholder`));
    }
    throw tooLarge(`repositories nested more than ${MAX_NESTED_REPOSITORY_DEPTH} deep`);
  }

  private async scan(): Promise<Scan> {
    const paths = ["--", ".", ...this.excluded.map((folder) => `:(exclude,literal)${folder}`)];
    const [status, stale] = await Promise.all([
      this.git(["status", "--porcelain", "-z", "-uall", "--ignored=matching", "--no-renames", ...paths]),
      // Unlike status, this also names a file whose permissions alone have changed.
      this.git(["diff-files", "--name-status", "-z", ...paths]),
    ]);
    const scan: Scan = { tracked: 0, touched: new Map(), untracked: [], ignored: [] };
    for (const record of records(status)) {
      if (record.startsWith("??")) scan.untracked.push(record.slice(3));
      else if (record.startsWith("!!")) scan.ignored.push(record.slice(3));
      else scan.tracked++;
    }
    for (const [, letter, path = ""] of stale.matchAll(/(\w)\0([^\0]+)\0/g)) {
      scan.touched.set(path, { gone: letter === "D" });
    }
    return scan;
  }

  private async updateIndex(
    { tracked, touched, untracked, ignored }: Scan,
    last: LastSnapshot | undefined,
  ): Promise<Pick<LastSnapshot, "modes" | "recent"> & { leftOut: Set<string> }> {
    const modes = last?.modes ?? new Map<string, number>();
    const recent = new Map<string, number>();
    const leftOut = new Set(ignored);

    await forEachPausing(last?.recent ?? [], ([path, changedAt]) => {
      if (touched.has(path)) return;
      if (this.look(path)?.ctimeMs !== changedAt) touched.set(path, { gone: false });
      else if (this.isRecent(changedAt)) recent.set(path, changedAt);
    });
    for (const path of touched.keys()) modes.delete(path);

    const candidates = [...touched].flatMap(([path, { gone }]) => (gone ? [] : [path])).concat(untracked);
    if (tracked - touched.size + candidates.length > this.limits.maxFiles) {
      throw tooLarge(`more than ${this.limits.maxFiles} files`);
    }

    const toSave: string[] = [];
    let newBytes = 0;
    await forEachPausing(candidates, (path) => {
      const stats = this.look(path);
      if (!stats || !this.canSave(path, stats)) return void leftOut.add(path);
      toSave.push(path);
      newBytes += stats.size;
      const mode = stats.mode & 0o777;
      if (stats.isFile() && mode !== 0o644 && mode !== 0o755) modes.set(path, mode);
      if (this.isRecent(stats.ctimeMs)) recent.set(path, stats.ctimeMs);
    });
    if (newBytes > this.limits.maxNewBytes) throw tooLarge(`more than ${this.limits.maxNewBytes} bytes of new files`);

    // Dropping an entry first makes git read the file again, whatever its times say.
    await this.setEntries([...touched.keys()].map((path) => `0 ${NO_OBJECT}\t${path}`));
    if (toSave.length > 0) {
      this.hasEditedIndex = true;
      await this.room.use(this.store, newBytes + toSave.length * BLOCK_BYTES, () =>
        this.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], nulTerminated(toSave)),
      );
    }
    return { modes, recent, leftOut };
  }

  private isRecent(changedAt: number): boolean {
    return changedAt > this.startedAt - RECENT_MS;
  }

  private canSave(path: string, stats: Stats): boolean {
    if (stats.isSymbolicLink()) return true;
    if (!stats.isFile() || stats.size > this.limits.maxFileBytes || isMountPoint(path, stats)) return false;
    try {
      accessSync(join(this.workspace.folder, path), constants.R_OK);
      return true;
    } catch {
      return false;
    }
  }

  private look(path: string): Stats | undefined {
    return look(this.workspace.folder, path);
  }

  private async setEntries(entries: string[]): Promise<void> {
    if (entries.length === 0) return;
    this.hasEditedIndex = true;
    const env = { ...this.env, GIT_WORK_TREE: this.store.folder };
    await this.store.git(["update-index", "-z", "--index-info"], { env, input: nulTerminated(entries) });
  }

  private git(args: string[], input?: string): Promise<string> {
    return confinedGit({ workTree: this.workspace, store: this.store.folder }, args, { input, env: this.env });
  }

  private get env(): Record<string, string> {
    return { ...this.store.repository.env, GIT_INDEX_FILE: this.index, GIT_OBJECT_DIRECTORY: this.objects };
  }
}

function tooLarge(what: string): LongreinError {
  const message = `No checkpoint was taken: the workspace has ${what}. Name what need not be saved in a .gitignore.`;
  return new LongreinError("too_large", "checkpoint_too_large", message);
}
