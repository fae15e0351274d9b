import { randomUUID } from "node:crypto";
import { lstatSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { copyFile, mkdir, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import { Boundary, readStart, realPathSoFar } from "../../util/paths.js";
import { atEntry, isOffPath, makeFolders } from "../../util/pinned.js";
import { configText, formatSettings, LFS_FILTER, type Setting } from "./config.js";
import type { CopyStore } from "./store.js";

const MAX_REFS_BYTES = 64 * 1024 ** 2;
const COMMIT = /^([0-9a-f]{40}|[0-9a-f]{64})\b/;
const BRANCH = /^ref: (refs\/heads\/(?!.*\.\.)[^\0\n]+)/;

export interface RepositoryContents {
  settings: readonly Setting[];
  packedRefs: string;
  /** The commits at which a shallow clone's history ends. */
  shallow: string;
  exclude: string;
  attributes: string;
  lfs: boolean;
}

/**
 * The `.git` folder that the task's own git uses. The task can have put anything there, so no git is ever run on it
 * outside the box: its few files that matter are read and written by hand, and no link is followed out of it.
 */
export class TaskRepository {
  readonly folder: string;

  constructor(
    checkout: string,
    private readonly store: CopyStore,
  ) {
    this.folder = join(checkout, ".git");
  }

  async create({ settings, packedRefs, shallow, exclude, attributes, lfs }: RepositoryContents): Promise<void> {
    for (const name of ["objects/info", "objects/pack", "refs/heads", "refs/tags", "hooks", "info"])
      await mkdir(join(this.folder, name), { recursive: true });
    const objects = join(this.folder, "objects");
    const files = {
      config: configText([
        ...formatSettings(settings),
        ["core.bare", "false"],
        ...settings,
        ...(lfs ? LFS_FILTER : []),
      ]),
      "objects/info/alternates": `${relative(objects, this.store.objects)}\n`,
      "packed-refs": packedRefs,
      "info/exclude": exclude,
      "info/attributes": attributes,
      ...(shallow && { shallow }),
    };
    for (const [name, text] of Object.entries(files)) await writeFile(join(this.folder, name), text);
  }

  /** Undefined on a branch with no commit, or if the task has spoilt its repository. */
  get head(): string | undefined {
    const ref = this.headRef;
    return ref === undefined ? COMMIT.exec(this.read("HEAD"))?.[1] : this.commitOf(ref);
  }

  /** The branch that the task is on. */
  get headRef(): string | undefined {
    return BRANCH.exec(this.read("HEAD"))?.[1];
  }

  /** The other side of a merge that is not yet committed. */
  get merging(): string | undefined {
    return COMMIT.exec(this.read("MERGE_HEAD"))?.[1];
  }

  get isRebasing(): boolean {
    return ["rebase-merge", "rebase-apply"].some((name) => this.isReal(name) && this.exists(name));
  }

  /** What its branches and its stash point at. */
  get tips(): string[] {
    const loose = this.isReal("refs/heads") && this.exists("refs/heads") ? this.namesUnder("refs/heads") : [];
    const packed = this.read("packed-refs").match(/^\w+(?= refs\/(heads\/|stash$))/gm) ?? [];
    return [...packed, ...[...loose, "refs/stash"].map((ref) => this.read(ref))].flatMap(
      (text) => COMMIT.exec(text)?.[1] ?? [],
    );
  }

  /** Puts HEAD on a branch at `commit`, or with no `branch` on the commit itself. */
  switchTo(branch: string | undefined, commit: string): void {
    if (branch !== undefined) this.write(`refs/heads/${branch}`, `${commit}\n`);
    this.write("HEAD", branch === undefined ? `${commit}\n` : `ref: refs/heads/${branch}\n`);
  }

  renameBranch(from: string, to: string): void {
    const { head } = this;
    if (head === undefined || this.headRef !== `refs/heads/${from}`) return;
    this.switchTo(to, head);
    this.remove(`refs/heads/${from}`);
  }

  /** Moves whichever branch the task is on, and makes its index that of `tree`. The files stay as they are. */
  async moveTo(commit: string, { tree = commit, merging }: { tree?: string; merging?: string } = {}): Promise<void> {
    const index = this.store.scratch();
    await this.store.git(["read-tree", tree], { index });
    await this.takeIndex(index);
    this.write(this.headRef ?? "HEAD", `${commit}\n`);
    for (const name of ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"]) this.remove(name);
    if (merging !== undefined) this.write("MERGE_HEAD", `${merging}\n`);
  }

  setRef(ref: string, commit: string): void {
    this.write(ref, `${commit}\n`);
  }

  async takeIndex(index: string): Promise<void> {
    const draft = this.store.scratch();
    await copyIndex(index, draft);
    this.at("index", (entry) => renameSync(draft, entry));
  }

  private commitOf(ref: string): string | undefined {
    const packed = (): string | undefined =>
      this.read("packed-refs")
        .split("\n")
        .find((line) => line.endsWith(` ${ref}`));
    return COMMIT.exec(this.read(ref) || packed() || "")?.[1];
  }

  private namesUnder(folder: string): string[] {
    return readdirSync(join(this.folder, folder), { withFileTypes: true }).flatMap((entry) =>
      entry.isDirectory() ? this.namesUnder(`${folder}/${entry.name}`) : `${folder}/${entry.name}`,
    );
  }

  private exists(name: string): boolean {
    return lstatSync(join(this.folder, name), { throwIfNoEntry: false })?.isDirectory() === true;
  }

  private isReal(name: string): boolean {
    return realPathSoFar(join(this.folder, name)) === join(this.folder, name);
  }

  /** Empty for whatever is not a regular file in the folder. */
  private read(name: string): string {
    try {
      return this.isReal(name) ? readStart(new Boundary(this.folder).open(name), MAX_REFS_BYTES).toString() : "";
    } catch {
      return "";
    }
  }

  private at(name: string, change: (entry: string) => void): void {
    const path = join(this.folder, name);
    try {
      makeFolders(dirname(path));
      atEntry(path, change);
    } catch (cause) {
      if (!isOffPath(cause)) throw cause;
      const message = `${dirname(path)} has been made a link, so Longrein will not write there. Take the thread's patch instead.`;
      throw new LongreinError("conflict", "copy_damaged", message, { cause });
    }
  }

  private remove(name: string): void {
    this.at(name, (entry) => rmSync(entry, { force: true }));
  }

  private write(name: string, text: string): void {
    this.at(name, (entry) => {
      const draft = `${entry}.${randomUUID()}.lock`;
      writeFileSync(draft, text, { flag: "wx" });
      renameSync(draft, entry);
    });
  }
}

/** Git trusts an entry only if its file is older than the index, so the index keeps its time. */
export async function copyIndex(from: string, to: string): Promise<void> {
  const { mtime } = await stat(from);
  await copyFile(from, to);
  await utimes(to, mtime, mtime);
}
