import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { availableParallelism, devNull } from "node:os";
import { join } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import { confinedGit, type GitReach } from "../confined-git.js";
import { type GitOptions, git, records } from "../git.js";
import { configText, formatSettings, LFS_FILTER, type Setting } from "./config.js";
import { shareObjects } from "./objects.js";

/** Only for Longrein's own calls, so that a push from the store can still reach an LFS server. */
const OFFLINE = ["-c", `lfs.url=file://${devNull}`, "-c", "lfs.skipDownloadErrors=true"];
const STORE_SETTINGS: readonly Setting[] = [
  ["core.bare", "true"],
  ["core.hooksPath", devNull],
  ["core.quotePath", "false"],
  ["core.safecrlf", "false"],
  ["gc.auto", "0"],
  // One core is left for the run that is beginning meanwhile.
  ["checkout.workers", String(Math.max(1, Math.min(availableParallelism() - 1, 8)))],
  // A file that one side adds to a folder that the other renamed stays where it was put.
  ["merge.directoryRenames", "false"],
];

export interface TreeEntry {
  mode: string;
  id: string;
  path: string;
}

export interface TreeChange extends TreeEntry {
  /** `000000` on either side means that the file is missing there. */
  oldMode: string;
  oldId: string;
}

export const MODE = { missing: "000000", tree: "040000", link: "120000", submodule: "160000" } as const;

export interface StoreCall extends Partial<Pick<GitOptions, "input" | "env" | "alsoSuccess">> {
  /** The folder that git takes for its work tree. No command may be at work there. */
  files?: string;
  /** Instead of `files`, one where commands may be. */
  workTree?: GitReach["workTree"];
  index?: string;
}

/**
 * Longrein's own bare repository for one copy. The task can read it and never write it, so it is the only one whose
 * settings git ever sees outside the box. The task's own repository borrows its objects.
 */
export class CopyStore {
  constructor(readonly folder: string) {}

  get objects(): string {
    return join(this.folder, "objects");
  }

  async create(settings: readonly Setting[], { lfs }: { lfs: boolean }): Promise<void> {
    for (const name of ["objects/pack", "refs", "info"]) await mkdir(join(this.folder, name), { recursive: true });
    const own = settings.filter(([key]) => /^(user|core|extensions)\./.test(key));
    const all = [...formatSettings(own), ...own, ...STORE_SETTINGS, ...(lfs ? LFS_FILTER : [])];
    await writeFile(join(this.folder, "config"), configText(all));
    await writeFile(join(this.folder, "HEAD"), "ref: refs/heads/unused\n");
  }

  git(args: readonly string[], { files, workTree, index, ...call }: StoreCall = {}): Promise<string> {
    const env = {
      GIT_DIR: this.folder,
      GIT_LITERAL_PATHSPECS: "1",
      GIT_ALLOW_PROTOCOL: "none",
      ...(files !== undefined && { GIT_WORK_TREE: files }),
      ...(index !== undefined && { GIT_INDEX_FILE: index }),
      ...call.env,
    };
    return workTree
      ? confinedGit({ workTree, store: this.folder }, [...OFFLINE, ...args], { ...call, env })
      : git([...OFFLINE, ...args], { ...call, cwd: files ?? this.folder, env });
  }

  /** For a command that answers with one id. */
  async id(args: readonly string[], call?: StoreCall): Promise<string> {
    return (await this.git(args, call)).trim();
  }

  /** A new path in a folder that is emptied whenever the copy's lock is taken or given up. */
  scratch(): string {
    return join(this.folder, "scratch", randomUUID());
  }

  async clearScratch(): Promise<void> {
    await rm(join(this.folder, "scratch"), { recursive: true, force: true, maxRetries: 3 });
    await mkdir(join(this.folder, "scratch"));
  }

  async has(commit: string): Promise<boolean> {
    return (await this.git(["cat-file", "--batch-check"], { input: `${commit}\n` })).includes(" commit ");
  }

  treeOf(commit: string): Promise<string> {
    return this.id(["rev-parse", `${commit}^{tree}`]);
  }

  /** `author` is git's variables for one. */
  commit(tree: string, parents: readonly string[], message: string, author?: StoreCall["env"]): Promise<string> {
    const call = { input: `${message}\n`, env: author };
    return this.id(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], call);
  }

  /** The latest commit that `commit` shares with any of `others`. */
  async mergeBase(commit: string, others: readonly string[]): Promise<string | undefined> {
    if (others.includes(commit)) return commit;
    return (await this.id(["merge-base", commit, ...others], { alsoSuccess: 1 })) || undefined;
  }

  async list(tree: string, options: readonly string[] = [], paths: readonly string[] = []): Promise<TreeEntry[]> {
    const output = await this.git(["ls-tree", "-z", ...options, tree, "--", ...paths]);
    return records(output).map((record) => {
      const [, mode = "", id = "", path = ""] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(record) ?? [];
      return { mode, id, path };
    });
  }

  async entryAt(tree: string, path: string): Promise<TreeEntry | undefined> {
    return path === "" ? { mode: MODE.tree, id: tree, path } : (await this.list(tree, [], [path]))[0];
  }

  async changes(from: string, to: string): Promise<TreeChange[]> {
    if (from === to) return [];
    const output = await this.git(["diff-tree", "-r", "-z", "--no-renames", from, to]);
    return Array.from(
      output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g),
      ([, oldMode = "", mode = "", oldId = "", id = "", path = ""]) => ({ oldMode, mode, oldId, id, path }),
    );
  }

  emptyTree(): Promise<string> {
    return this.id(["mktree"]);
  }

  /** `tree` with `entry` at `path`, or with nothing there. */
  async graft(tree: string | undefined, path: string, entry: Omit<TreeEntry, "path"> | undefined): Promise<string> {
    if (path === "") return entry?.id ?? this.emptyTree();
    const [name = "", ...deeper] = path.split("/");
    const entries = tree === undefined ? [] : await this.list(tree);
    const old = entries.find((each) => each.path === name && each.mode === MODE.tree);
    const child =
      deeper.length > 0 ? { mode: MODE.tree, id: await this.graft(old?.id, deeper.join("/"), entry) } : entry;
    const kept = child && child.id !== (await this.emptyTree()) ? [{ ...child, path: name }] : [];
    const lines = [...entries.filter((each) => each.path !== name), ...kept].map((each) => {
      const type = each.mode === MODE.tree ? "tree" : each.mode === MODE.submodule ? "commit" : "blob";
      return `${each.mode} ${type} ${each.id}\t${each.path}\0`;
    });
    return this.id(["mktree", "-z"], { input: lines.join("") });
  }

  /** `tree` with these files put in. One whose mode is `missing` is taken out. */
  async withEntries(tree: string, entries: readonly TreeEntry[]): Promise<string> {
    if (entries.length === 0) return tree;
    const index = this.scratch();
    await this.git(["read-tree", tree], { index });
    await this.setEntries(index, entries);
    return this.id(["write-tree"], { index });
  }

  async setEntries(index: string, entries: readonly TreeEntry[]): Promise<void> {
    const input = entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`).join("");
    if (input) await this.git(["update-index", "-z", "--index-info"], { index, input, files: this.folder });
  }

  /** A three-way merge of trees. A file in `conflicts` has markers in the result, with `ours` and `theirs` as labels. */
  async merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    if (ours === base || ours === theirs) return { tree: theirs, conflicts: [] };
    if (theirs === base) return { tree: ours, conflicts: [] };
    const root = await this.commit(base, [], "base");
    for (const [name, tree] of Object.entries({ ours, theirs }))
      await writeFile(join(this.folder, "refs", name), `${await this.commit(tree, [root], name)}\n`);
    const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", "ours", "theirs"];
    const [tree = "", ...conflicts] = records(await this.git(args, { alsoSuccess: 1 }).catch(explainOldGit));
    // Where a file meets a folder, git names the place that it moved the file to.
    return { tree, conflicts: [...new Set(conflicts.map((path) => path.replace(/~(ours|theirs)$/, "")))] };
  }

  /** Takes in the history of `commit` from a git folder that the task can write. Every object is checked on the way. */
  async takeIn(commit: string, from: string, known: string): Promise<void> {
    if (await this.has(commit)) return;
    const quarantine = this.scratch();
    await mkdir(join(quarantine, "objects"), { recursive: true });
    await shareObjects(from, quarantine);
    const name = await this.id(["pack-objects", "--revs", "--quiet", join(quarantine, "pack")], {
      input: `${commit}\n^${known}\n`,
      env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: alternate(quarantine) },
    });
    await rm(join(quarantine, `pack-${name}.idx`));
    await this.git(["index-pack", "--strict", join(quarantine, `pack-${name}.pack`)]);
    // The index comes last, since it is what makes git see the pack.
    for (const file of [`pack-${name}.pack`, `pack-${name}.idx`])
      await rename(join(quarantine, file), join(this.folder, "objects/pack", file));
  }
}

/** Quoted, since a colon would otherwise part it in two. */
export function alternate(gitFolder: string): string {
  return JSON.stringify(join(gitFolder, "objects"));
}

async function explainOldGit(cause: unknown): Promise<never> {
  const version = (await git(["--version"], { cwd: "/" })).trim();
  const [, major, minor] = /(\d+)\.(\d+)/.exec(version) ?? [];
  if (Number(major) > 2 || Number(minor) >= 38) throw cause;
  const message = `Merging needs git 2.38 or later, and this machine has ${version}. Upgrade git, or take the patch.`;
  throw new LongreinError("unavailable", "git_too_old", message, { cause });
}
