import { lstatSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import type { Settings } from "../../runtime/settings/index.js";
import { findServer } from "../../server/discovery.js";
import { type DemoPlaces, demoPointer, readDemoPlaces } from "./places.js";

const FOLDER_PREFIX = "longrein-demo-";

export interface DemoFolders extends DemoPlaces {
  /** LONGREIN_HOME names the home, so its threads stay, and so must the folder that they work in. */
  isNamedHome: boolean;
  /** They are an earlier demo's. */
  wasKept: boolean;
  remove(): void;
}

/** The folders of an earlier demo that was kept or killed, or else new ones. */
export async function choosePlaces(real: Settings): Promise<DemoFolders> {
  const isNamedHome = Boolean(real.env.LONGREIN_HOME?.trim());
  const temporary = realpathSync(tmpdir());
  const parent = real.env.WORKSPACES_ROOT?.trim() ? real.workspacesRoot : temporary;

  async function isFree({ folder, home }: DemoPlaces): Promise<boolean> {
    if (!isDemoFolder(folder, parent) || !isOwnFolder(join(folder, "shop"))) return false;
    if (isNamedHome) return home === real.home;
    return isDemoFolder(home, temporary) && !(await findServer({ home, token: real.token }));
  }

  const earlier = readDemoPlaces(real.home);
  const kept = earlier && (await isFree(earlier)) ? earlier : undefined;
  const { folder, home } = kept ?? {
    folder: mkdtempSync(join(parent, FOLDER_PREFIX)),
    home: isNamedHome ? real.home : mkdtempSync(join(temporary, `${FOLDER_PREFIX}home-`)),
  };
  function remove(): void {
    if (readDemoPlaces(real.home)?.home === home) rmSync(demoPointer(real.home), { force: true });
    for (const path of [folder, home]) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  }
  return { folder, home, isNamedHome, wasKept: kept !== undefined, remove };
}

function isDemoFolder(path: string, parent: string): boolean {
  return dirname(path) === parent && basename(path).startsWith(FOLDER_PREFIX) && isOwnFolder(path);
}

/** Once the system has cleared its temporary files, anyone may make a folder or a link of the same name. */
function isOwnFolder(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isDirectory() === true && stats.uid === (process.getuid?.() ?? stats.uid);
}
