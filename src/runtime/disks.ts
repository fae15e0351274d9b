import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Store } from "../store/store.js";
import { holdBack, isDiskFull, MIN_FREE_MB } from "../util/disk-room.js";
import type { Settings } from "./settings/types.js";

const START_RESERVE_BYTES = 512 * 1024;

/**
 * Starting takes a little room, for SQLite's index of its log and a trial of the sandbox. On a full disk this frees
 * some. It returns the function that takes back what there is, before another program can: call that once started,
 * and again once the database is closed.
 */
export async function makeRoomToStart(home: string): Promise<() => void> {
  const reserve = join(home, "reserve-to-start");
  if (await isDiskFull(home)) rmSync(reserve, { force: true });
  return () => holdBack(reserve, START_RESERVE_BYTES);
}

/** Says which disk is full and what to do, if one is. Anyone may read it, so it names a setting and no path. */
export async function describeFullDisk(
  settings: Settings,
  store: Store,
  hasWorker: boolean,
): Promise<string | undefined> {
  const folders = {
    "the home (LONGREIN_HOME)": settings.home,
    "checkpoints (LONGREIN_CHECKPOINTS_PATH)": settings.checkpointsPath,
    ...(hasWorker && { "temporary files (TMPDIR)": tmpdir() }),
  };
  const fix = "What was stored is safe, and no restart is needed.";
  for (const [name, folder] of Object.entries(folders)) {
    // A folder that is missing is made, or reported, by whatever next uses it.
    if (await isDiskFull(folder).catch(() => false))
      return `The disk that holds ${name} is full: under ${MIN_FREE_MB} MB is free, or it has no inodes left. Free some space there. ${fix}`;
  }
  return (await store.isServerFull?.())
    ? `The database server's disk is full. Free some space there. ${fix}`
    : undefined;
}
