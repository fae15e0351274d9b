import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { removeFolder } from "../util/remove-folder.js";

const STALE_AFTER_MS = 24 * 60 * 60_000;

/** Removes the unfinished work that a killed process left in `folder`, under names that begin with `prefix`. */
export async function removeStale(folder: string, prefix: string): Promise<void> {
  for (const name of await readdir(folder)) {
    if (!name.startsWith(prefix)) continue;
    const path = join(folder, name);
    const stats = await lstat(path).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > STALE_AFTER_MS) await removeFolder(path);
  }
}
