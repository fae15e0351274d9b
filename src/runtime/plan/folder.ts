import { LongreinError } from "../../protocol/errors.js";
import { isFolder, realPathIfExists, resolveWorkspace } from "../../util/paths.js";
import { type Copy, copyMissing } from "../../workspaces/copies/copy.js";
import { copyAt } from "../copies/host.js";
import { hasOwnFolder, ownFolderOf, type PlacedThread } from "../own-folders.js";
import type { Settings } from "../settings/types.js";
import { rootOf, tenantAt } from "../tenants/root.js";

/** Where a thread's files are: the workspace, its copy of that, or its own folder. Runs, checkpoints, diffs, the policy and the box all ask this. */
export function folderOf(thread: PlacedThread): string {
  return thread.cwd ?? thread.workspace;
}

/** The same, before anything is done there: the folder may have gone, or been swapped for a link, since the thread began. */
export function checkedFolderOf(settings: Settings, thread: PlacedThread): string {
  const { home, copiesPath, tenantsPath } = settings;
  if (hasOwnFolder(thread)) return ownFolderOf(settings, thread).pathOf("workspace");
  return thread.cwd
    ? copyOf(settings, thread).cwd
    : resolveWorkspace(rootOf(settings, tenantAt(settings, thread.workspace)), thread.workspace, [
        home,
        copiesPath,
        tenantsPath,
      ]);
}

/** Before a copy reads or writes its workspace again. */
export function requireWorkspaceInPlace(settings: Settings, { state: { workspace } }: Copy): void {
  if (checkedFolderOf(settings, { workspace }) === workspace) return;
  const message = `${workspace} now leads to another folder. Put it back, or take the thread's patch.`;
  throw new LongreinError("invalid", "workspace_missing", message);
}

export function copyOf(settings: Settings, thread: PlacedThread): Copy {
  if (hasOwnFolder(thread)) throw noBranchWithoutWorkspace("conflict");
  const { cwd } = thread;
  if (!cwd) {
    const message =
      'This thread works in the workspace itself. Start one with isolation: "branch", or fork this one so.';
    throw new LongreinError("conflict", "no_branch", message);
  }
  const copy = copyAt(settings, cwd);
  if (copy?.exists && realPathIfExists(cwd) === cwd && isFolder(cwd)) return copy;
  throw copyMissing(cwd);
}

export function noBranchWithoutWorkspace(kind: "invalid" | "conflict"): LongreinError {
  const message = "A thread with no workspace has no branch. Start one with a workingDirectory to get that.";
  return new LongreinError(kind, "no_branch", message);
}
