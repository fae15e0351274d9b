import { randomUUID } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { LongreinError } from "../protocol/errors.js";
import { NO_WORKSPACE } from "../protocol/own-folder.js";
import type { ThreadRow } from "../store/threads.js";
import { realPathSoFar } from "../util/paths.js";
import { OwnFolder } from "../workspaces/own-folder.js";
import type { Settings } from "./settings/types.js";

export type PlacedThread = Pick<ThreadRow, "workspace"> & Partial<Pick<ThreadRow, "cwd">>;

export function hasOwnFolder(thread: PlacedThread): boolean {
  return thread.workspace === NO_WORKSPACE;
}

/** The own folder whose working part `folder` is. Undefined for a workspace or a copy. */
export function ownFolderAt({ ownFoldersPath }: Settings, folder: string): OwnFolder | undefined {
  const top = dirname(folder);
  const isOwn = basename(folder) === "workspace" && dirname(top) === realPathSoFar(ownFoldersPath);
  return isOwn ? new OwnFolder(top) : undefined;
}

export function ownFolderOf(settings: Settings, thread: PlacedThread): OwnFolder {
  if (!hasOwnFolder(thread)) {
    const message =
      "This thread works in a workspace, whose files are under /workspaces. To send files in, start a thread with no workingDirectory.";
    throw new LongreinError("conflict", "no_own_folder", message);
  }
  const own = ownFolderAt(settings, thread.cwd ?? "");
  if (own?.exists) return own;
  const message =
    "This thread's folder is missing. Put it back from a backup; several machines must share LONGREIN_CHECKPOINTS_PATH.";
  throw new LongreinError("invalid", "workspace_missing", message);
}

/** Makes the folder of a new thread, with a fork's parent's files, and has `insert` store the thread. A failure leaves nothing. */
export async function inOwnFolder(
  settings: Settings,
  parent: ThreadRow | undefined,
  insert: (cwd: string) => Promise<ThreadRow>,
): Promise<ThreadRow> {
  const own = new OwnFolder(join(realPathSoFar(settings.ownFoldersPath), randomUUID()));
  try {
    await own.make(parent && ownFolderOf(settings, parent));
    return await insert(own.pathOf("workspace"));
  } catch (error) {
    await own.remove();
    throw error;
  }
}
