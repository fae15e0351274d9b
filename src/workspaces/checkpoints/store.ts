import { createHash, randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { deflateSync, inflateSync } from "node:zlib";
import { z } from "zod";
import { codeOf, LongreinError } from "../../protocol/errors.js";
import { tryLock } from "../../util/file-lock.js";
import { namesIn } from "../../util/paths.js";
import { type GitOptions, git } from "../git.js";
import { forEachPausing } from "./pausing.js";

/** Objects younger than this may belong to a snapshot that is still being taken. */
const PRUNE_GRACE = "1.hour.ago";
/** A scratch folder is made a moment before it is locked. */
const UNLOCKED_GRACE_MS = 10_000;
const OBJECT_ID = /\b[0-9a-f]{40}\b/g;

const LAYOUT = {
  config: `[core]
repositoryformatversion = 0
bare = true
filemode = true
symlinks = true
quotePath = false
protectNTFS = false
looseCompression = 1
`,
  // This file outranks every .gitattributes, so that bytes go in and come out unchanged.
  "info/attributes": "* -text -eol -ident -filter -working-tree-encoding !diff\n",
  // Last, because it marks the store as complete.
  HEAD: "ref: refs/heads/unused\n",
};

/** What git's trees cannot say. It is kept as the message of a checkpoint's commit. */
const manifestSchema = z.object({
  /** Permissions other than 644 and 755. */
  modes: z.array(z.tuple([z.string(), z.number()])).transform((pairs) => new Map(pairs)),
  /** What existed but was not saved. A folder ends in a slash. */
  leftOut: z.array(z.string()).transform((paths) => new Set(paths)),
});
export type Manifest = z.output<typeof manifestSchema>;

export function wasLeftOut({ leftOut }: Manifest, path: string): boolean {
  return leftOut.has(path) || parentsOf(path).some((parent) => leftOut.has(`${parent}/`));
}

/** `a/b/c` gives `a` and `a/b`. */
export function parentsOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 24);
}

export interface GitObject {
  id: string;
  /** With git's header. */
  bytes: Buffer;
}

export function gitObject(type: "blob" | "commit", content: Buffer): GitObject {
  const bytes = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
  return { id: createHash("sha1").update(bytes).digest("hex"), bytes };
}

/**
 * One workspace's bare repository. Each operation has an index of its own, shared files are replaced by a rename, and
 * its only locks end with their process. So any number of processes can use it, and a killed one blocks nobody.
 */
export class CheckpointStore {
  /** The two that were read last, since a watch compares each checkpoint with the one before. */
  private readonly manifests = new Map<string, Manifest>();

  constructor(readonly folder: string) {}

  get exists(): boolean {
    return existsSync(join(this.folder, "HEAD"));
  }

  async create(): Promise<void> {
    if (this.exists) return;
    for (const name of ["objects", "refs"]) await mkdir(join(this.folder, name), { recursive: true, mode: 0o700 });
    for (const [name, content] of Object.entries(LAYOUT)) await this.write(name, content);
  }

  get repository(): Pick<GitOptions, "cwd" | "env"> {
    return { cwd: this.folder, env: { GIT_DIR: this.folder, GIT_OPTIONAL_LOCKS: "0" } };
  }

  git(args: readonly string[], options: Partial<GitOptions> = {}): Promise<string> {
    const { cwd, env } = this.repository;
    return git(args, { cwd, ...options, env: { ...env, ...options.env } });
  }

  async read(name: string): Promise<Buffer | undefined> {
    try {
      return await readFile(join(this.folder, name));
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw error;
    }
  }

  async write(name: string, content: string | Uint8Array): Promise<void> {
    await mkdir(dirname(join(this.folder, name)), { recursive: true });
    await this.writeTo(join(this.folder, name), content);
  }

  /** The file appears whole. It must be on the store's disk. */
  async writeTo(file: string, content: string | Uint8Array): Promise<void> {
    const draft = join(this.scratchRoot(), randomUUID());
    try {
      await writeFile(draft, content);
      await rename(draft, file);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  }

  async withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(join(this.scratchRoot(), "work-"));
    let unlock: (() => void) | undefined;
    try {
      unlock = tryLock(join(folder, "in-use"));
      return await work(folder);
    } finally {
      unlock?.();
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Removes what killed processes were working on. */
  async sweep(): Promise<void> {
    for (const name of namesIn(this.scratchRoot())) {
      const path = join(this.scratchRoot(), name);
      const stats = await stat(path).catch(() => undefined);
      if (!stats || Date.now() - stats.mtimeMs < UNLOCKED_GRACE_MS) continue;
      if (existsSync(join(path, "in-use"))) {
        const unlock = tryLock(join(path, "in-use"));
        if (!unlock) continue;
        unlock();
      }
      await rm(path, { recursive: true, force: true });
    }
  }

  /** Says whether the store has an object, and if so keeps it from being pruned for the time being. */
  freshen(id: string): boolean {
    try {
      utimesSync(this.fileOf(id), new Date(), new Date());
      return true;
    } catch {
      return false;
    }
  }

  /** Starting git for it would take longer than many a command. */
  add({ id, bytes }: GitObject): void {
    const draft = join(this.scratchRoot(), randomUUID());
    try {
      writeFileSync(draft, deflateSync(bytes, { level: 1 }), { mode: 0o444 });
      mkdirSync(dirname(this.fileOf(id)), { recursive: true });
      renameSync(draft, this.fileOf(id));
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }

  /** Moves in the objects that git has written to another folder on the same disk. */
  async takeIn(objects: string): Promise<void> {
    const folders = namesIn(objects).filter((name) => name.length === 2);
    await forEachPausing(folders, (prefix) => {
      const [from, to] = [join(objects, prefix), join(this.folder, "objects", prefix)];
      try {
        renameSync(from, to);
      } catch {
        mkdirSync(to, { recursive: true });
        for (const name of namesIn(from)) renameSync(join(from, name), join(to, name));
      }
    });
  }

  async requireBlobs(ids: readonly string[]): Promise<void> {
    const found = this.exists ? await this.present(ids) : [];
    if (found.length < ids.length) throw missing("A saved file");
  }

  /** On disk, in bytes. */
  async size(): Promise<number> {
    if (namesIn(join(this.folder, "objects")).length === 0) return 0;
    const sizes = (await this.git(["count-objects", "-v"])).matchAll(/^size[\w-]*: (\d+)$/gm);
    return [...sizes].reduce((sum, [, kilobytes]) => sum + Number(kilobytes) * 1024, 0);
  }

  /** The author and date are fixed, so the same files always give the same id. */
  commit(tree: string, { modes, leftOut }: Manifest): string {
    const manifest = { modes: [...modes].sort(([a], [b]) => (a < b ? -1 : 1)), leftOut: [...leftOut].sort() };
    const who = "Longrein <> 0 +0000";
    const text = `tree ${tree}\nauthor ${who}\ncommitter ${who}\n\n${JSON.stringify(manifest)}\n`;
    const object = gitObject("commit", Buffer.from(text));
    if (!this.freshen(object.id)) this.add(object);
    this.remember(object.id, { modes, leftOut });
    return object.id;
  }

  async manifestOf(id: string): Promise<Manifest> {
    const known = this.manifests.get(id);
    if (known) return known;
    if (!/^[0-9a-f]{40}$/.test(id) || !this.exists) throw missing(`Checkpoint ${id}`);
    const commit = await this.commitText(id);
    if (!commit.startsWith("commit ")) throw missing(`Checkpoint ${id}`);
    return this.remember(id, manifestSchema.parse(JSON.parse(commit.slice(commit.indexOf("\n\n")))));
  }

  /** Beginning with its type. It takes git only where the object is not as `commit` left it, as after someone's `git gc`. */
  private async commitText(id: string): Promise<string> {
    try {
      return inflateSync(await readFile(this.fileOf(id))).toString();
    } catch {
      return (await this.git(["cat-file", "--batch"], { input: `${id}\n` })).slice(id.length + 1);
    }
  }

  private remember(id: string, manifest: Manifest): Manifest {
    this.manifests.delete(id);
    this.manifests.set(id, manifest);
    for (const older of [...this.manifests.keys()].slice(0, -2)) this.manifests.delete(older);
    return manifest;
  }

  async keep(label: string, id: string): Promise<void> {
    await this.write(`refs/checkpoints/${nameOf(label)}`, `${id}\n`);
  }

  /** Keeps the bytes of these versions too, until `label` is forgotten. */
  pin(label: string, edits: readonly { before: string | null; after: string | null }[]): void {
    const ids = edits.flatMap(({ before, after }) => `${before} ${after}`.match(OBJECT_ID) ?? []);
    if (ids.length === 0) return;
    mkdirSync(join(this.folder, "pins"), { recursive: true });
    // The line break comes first, so that what a kill has torn spoils no other.
    appendFileSync(join(this.folder, "pins", nameOf(label)), `\n${ids.join("\n")}`);
  }

  async forget(labels: readonly string[]): Promise<void> {
    if (!this.exists) return;
    for (const name of labels.map(nameOf))
      for (const folder of ["refs/checkpoints", "pins"]) await rm(join(this.folder, folder, name), { force: true });
    if (namesIn(join(this.folder, "refs/checkpoints")).length === 0)
      await rm(join(this.folder, "refs/cache"), { recursive: true, force: true, maxRetries: 3 });
    await this.prune();
  }

  /** Frees what nothing keeps. */
  async prune(): Promise<void> {
    await this.sweep();
    const pins = await Promise.all(namesIn(join(this.folder, "pins")).map((name) => this.read(`pins/${name}`)));
    const pinned = await this.present([...new Set(pins.flatMap((file) => file?.toString().match(OBJECT_ID) ?? []))]);
    const input = pinned.map((id) => `100644 blob ${id}\t${id}\n`).join("");
    const kept = input ? [(await this.git(["mktree"], { input })).trim()] : [];
    await this.git(["prune", `--expire=${PRUNE_GRACE}`, ...kept]);
  }

  private async present(ids: readonly string[]): Promise<string[]> {
    if (ids.length === 0) return [];
    const answer = await this.git(["cat-file", "--batch-check"], { input: `${ids.join("\n")}\n` });
    return answer.match(/^\w+(?= blob )/gm) ?? [];
  }

  private fileOf(id: string): string {
    return join(this.folder, "objects", id.slice(0, 2), id.slice(2));
  }

  private scratchRoot(): string {
    const folder = join(this.folder, "scratch");
    mkdirSync(folder, { recursive: true });
    return folder;
  }
}

function missing(what: string): LongreinError {
  const message = `${what} is not here. It was deleted, or made on a machine that does not share LONGREIN_CHECKPOINTS_PATH.`;
  return new LongreinError("not_found", "checkpoint_missing", message);
}

/** Any text can be a label: the digest keeps apart those that look the same once made fit for a ref. */
function nameOf(label: string): string {
  return `${label.replace(/[^\w-]/g, "_").slice(0, 100)}-${digest(label)}`;
}
