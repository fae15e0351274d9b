import { join } from "node:path";
import { foldersOutside, moveThreads } from "../../store/threads.js";
import { realPathSoFar } from "../../util/paths.js";
import type { Context } from "../context.js";
import { ownFolderAt } from "../own-folders.js";
import { copyAt } from "./host.js";

const FROM_COPY = /\/copies\/([0-9a-f]{10}\/files\/.+)$/s;
const FROM_OWN_FOLDER = /\/folders\/([0-9a-f-]{36}\/workspace)$/;

/** Leads threads to their copies and own folders in a home that has been moved, or restored from a backup at another path. */
export async function followMovedCopies({ settings, store }: Context): Promise<void> {
  // Several machines must all have the copies at one path.
  if (settings.databaseUrl) return;
  const here = realPathSoFar(settings.copiesPath);
  const ownHere = realPathSoFar(settings.ownFoldersPath);
  for (const cwd of await foldersOutside(store.db, [here, ownHere])) {
    const own = FROM_OWN_FOLDER.exec(cwd)?.[1];
    if (own && ownFolderAt(settings, join(ownHere, own))?.exists) await moveThreads(store.db, cwd, join(ownHere, own));
    const rest = FROM_COPY.exec(cwd)?.[1];
    if (rest && copyAt(settings, join(here, rest))?.exists) await moveThreads(store.db, cwd, join(here, rest));
  }
}
