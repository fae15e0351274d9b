// What a thread has on disk goes after its rows. A note made first lets the next process finish that after a kill.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { ThreadFolders } from "../box/folders.js";
import { findThread } from "../store/threads.js";
import { isAlive, showAlive } from "../util/file-lock.js";
import { namesIn } from "../util/paths.js";
import type { Context } from "./context.js";
import { removeCopyOf } from "./copies/threads.js";
import { locksIn } from "./dispatch/thread-hold.js";

const remainsSchema = z.object({
  /** Its copy or its own folder. */
  cwd: z.string().nullable(),
  /** The workspaces whose checkpoints have its `labels`. */
  folders: z.array(z.string()),
  labels: z.array(z.string()),
});
type Remains = z.infer<typeof remainsSchema>;

const notesOf = ({ settings }: Context): string => join(settings.checkpointsPath, "deleting");
const lockOf = (threadId: string): string => `deleting-${threadId}`;

async function removeRemains(context: Context, threadId: string, { cwd, folders, labels }: Remains): Promise<void> {
  const report = (error: unknown): void => context.onError(error, {});
  await ThreadFolders.of(context.settings.boxesPath, threadId).remove().catch(report);
  for (const folder of folders) await context.checkpoints.forget(folder, labels).catch(report);
  await removeCopyOf(context, cwd).catch(report);
}

/** Does `deleteRows`, and then removes the remains: both, through a kill too, or neither. */
export async function deleteWithRemains(
  context: Context,
  threadId: string,
  remains: Remains,
  deleteRows: () => Promise<void>,
): Promise<void> {
  const note = join(notesOf(context), threadId);
  const resign = showAlive(locksIn(context.settings.home), lockOf(threadId));
  try {
    mkdirSync(notesOf(context), { recursive: true });
    writeFileSync(note, JSON.stringify(remains));
  } catch {
    // Deleting a thread is how a full disk gets room again.
    rmSync(note, { force: true });
  }
  try {
    await deleteRows();
    await removeRemains(context, threadId, remains);
    rmSync(note, { force: true });
  } finally {
    resign();
  }
}

/** Finishes each deletion whose process was killed. */
export async function finishDeletions(context: Context): Promise<void> {
  for (const threadId of namesIn(notesOf(context))) {
    const note = join(notesOf(context), threadId);
    if (isAlive(locksIn(context.settings.home), lockOf(threadId))) continue;
    const isDeleted = !(await findThread(context.store.db, threadId));
    if (isDeleted && existsSync(note))
      await removeRemains(context, threadId, remainsSchema.parse(JSON.parse(readFileSync(note, "utf8"))));
    rmSync(note, { force: true });
  }
}
