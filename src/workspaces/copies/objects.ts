import { type Dirent, existsSync, linkSync, lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { codeOf } from "../../protocol/errors.js";
import { copyTree } from "../../util/copy-tree.js";
import { entriesIn, inFolder, isOffPath } from "../../util/pinned.js";
import { removeFolder } from "../../util/remove-folder.js";

const FAN_OUT = /^[0-9a-f]{2}$/;
const OBJECT = /^[0-9a-f]{38,64}$/;
const PACK = /^[\w-]+\.(pack|idx|promisor)$/;
const ATTEMPTS = 5;

/**
 * Gives the git folder `to` the objects of `from`, as hard links where it can. Unlike an alternates file, those survive
 * a `git gc` in `from`. Only regular files are taken, since a task may have written `from`.
 */
export async function shareObjects(from: string, to: string): Promise<void> {
  const [source, target] = [join(from, "objects"), join(to, "objects")];
  // A gc writes its pack before it deletes what went into it, so the packs come last, and again if one has gone.
  await shareFanOut(source, target, 1);
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    if (await shareFiles(join(source, "pack"), join(target, "pack"), PACK)) return;
  }
}

/** With `apart` they are copied, so that whoever can write those in `from` has no hold on them. */
export function shareLargeFiles(from: string, to: string, { apart = false } = {}): Promise<void> {
  return shareFanOut(join(from, "lfs/objects"), join(to, "lfs/objects"), 2, apart);
}

async function shareFanOut(from: string, to: string, depth: number, apart = false): Promise<void> {
  for (const { name } of entriesOf(from).filter((entry) => FAN_OUT.test(entry.name))) {
    if (depth > 1) await shareFanOut(join(from, name), join(to, name), depth - 1, apart);
    else await shareFiles(join(from, name), join(to, name), OBJECT, apart);
    // Synchronous links are several times faster than their promises; the pauses keep runs streaming.
    await setImmediate();
  }
}

/** False if a file went away meanwhile. */
async function shareFiles(from: string, to: string, names: RegExp, apart = false): Promise<boolean> {
  const files = entriesOf(from).filter((entry) => entry.isFile() && names.test(entry.name));
  if (files.length === 0) return true;
  mkdirSync(to, { recursive: true });
  const unlinked = apart ? files : linkAll(from, to, files);
  let isWhole = true;
  for (const { name } of unlinked)
    if (!existsSync(`${to}/${name}`) && !(await copyWhole(`${from}/${name}`, `${to}/${name}`))) isWhole = false;
  return isWhole;
}

/** Gives those that could not be linked. */
function linkAll(from: string, to: string, files: readonly Dirent[]): readonly Dirent[] {
  try {
    const unlinked = inFolder(from, (folder) =>
      files.filter(({ name }) => !tryLink(`${folder}/${name}`, `${to}/${name}`)),
    );
    // A file may have been swapped for a link since it was listed, and git would follow that.
    for (const entry of readdirSync(to, { withFileTypes: true })) if (!entry.isFile()) rmSync(`${to}/${entry.name}`);
    return unlinked;
  } catch (error) {
    if (isOffPath(error)) return files;
    throw error;
  }
}

function tryLink(source: string, target: string): boolean {
  try {
    linkSync(source, target);
    return true;
  } catch (error) {
    return codeOf(error) === "EEXIST";
  }
}

/** For another file system. False if the file has gone. */
async function copyWhole(source: string, target: string): Promise<boolean> {
  const draft = `${target}.new`;
  await rm(draft, { force: true });
  await copyTree(source, draft);
  const isCopied = lstatSync(draft, { throwIfNoEntry: false })?.isFile() === true;
  await (isCopied ? rename(draft, target) : removeFolder(draft));
  return isCopied;
}

/** Nothing, for a folder that is missing or is reached through a link. */
function entriesOf(folder: string): Dirent[] {
  try {
    return entriesIn(folder);
  } catch (error) {
    if (isOffPath(error)) return [];
    throw error;
  }
}
