// Git opens a work tree's files by their paths, and would follow a link that a running command swaps in on the way.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { LongreinError, messageOf } from "../protocol/errors.js";
import { type Boundary, hostPrograms, isInside, realPathIfExists } from "../util/paths.js";
import { type Pinned, pinFolder } from "../util/pinned.js";
import { type GitOptions, git, OPENED_FD } from "./git.js";

const SYSTEM = ["/usr", "/bin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/etc/ld.so.cache"];

/** All that git may see besides the system's programs. */
export interface GitReach {
  workTree: Pick<Boundary, "folder" | "hidden">;
  /** The real path of Longrein's own repository. */
  store: string;
}

/** Git and git-lfs, with their libraries, wherever they were installed. */
function programs(): string[] {
  return ["git", "git-lfs"].flatMap((name) => {
    const [found] = hostPrograms(name);
    const real = found && realPathIfExists(found);
    if (!found || !real) return [];
    const libraries = name === "git" ? ["lib", "libexec"].map((part) => join(dirname(dirname(real)), part)) : [];
    return [found, real, ...libraries].filter((path) => !SYSTEM.some((folder) => isInside(folder, path)));
  });
}

function bubblewrap({ workTree, store }: GitReach): string[] {
  return [
    ...["bwrap", "--die-with-parent", "--unshare-pid", "--dev", "/dev", "--proc", "/proc", "--dir", "/tmp"],
    ...[...SYSTEM, ...programs()].flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--bind-fd", String(OPENED_FD), workTree.folder, "--chdir", workTree.folder],
    ...workTree.hidden.filter(existsSync).flatMap((folder) => ["--tmpfs", folder]),
    ...["--bind", store, store],
  ];
}

function pinned({ workTree }: GitReach): Pinned {
  try {
    return pinFolder(workTree.folder);
  } catch (cause) {
    throw new LongreinError("internal", "git_failed", `git failed: ${messageOf(cause)}`, { cause });
  }
}

async function gitWithin(reach: GitReach, args: readonly string[], options: Omit<GitOptions, "cwd">): Promise<string> {
  const { fd, close } = pinned(reach);
  return git(args, { ...options, cwd: "/", through: bubblewrap(reach), opened: fd }).finally(close);
}

/** It depends on nothing that a command could spoil. */
const TRIAL: GitReach = { workTree: { folder: "/usr", hidden: [] }, store: "/usr" };
let canConfine: Promise<boolean> | undefined;

/** Runs git in a work tree, with nothing else of the machine in sight. Where bubblewrap does not work, it sees all. */
export async function confinedGit(
  reach: GitReach,
  args: readonly string[],
  options: Omit<GitOptions, "cwd">,
): Promise<string> {
  canConfine ??= gitWithin(TRIAL, ["--version"], {}).then(Boolean, () => false);
  const inWorkTree = { ...options, env: { ...options.env, GIT_WORK_TREE: reach.workTree.folder } };
  if (await canConfine) return gitWithin(reach, args, inWorkTree);
  return git(args, { ...inWorkTree, cwd: reach.workTree.folder });
}
