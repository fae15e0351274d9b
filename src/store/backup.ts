import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { chmod, copyFile, mkdir, mkdtemp, readdir, readlink, rename, rm, symlink } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { backup } from "@photostructure/sqlite";
import { codeOf, LongreinError } from "../protocol/errors.js";
import { realPathSoFar } from "../util/paths.js";
import { DATABASE_FILE, openReadOnly } from "./sqlite/index.js";

/** In one step, since a backup that is made in several starts again after every write. */
const ALL_PAGES = 2 ** 31 - 1;
export const VAULT_KEY_FILE = "vault.key";
/** What in a home is the database itself, or means something only to a running process, or would unlock the vault. */
const NOT_COPIED = /^(longrein\.db.*|reserve.*|processes|server\..*|vault\.key.*)$/;

/** A file that a running server has just removed is no loss. */
function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}

async function copyFolder(from: string, to: string, skipped: RegExp): Promise<void> {
  const entries = (await readdir(from, { withFileTypes: true }).catch(unlessGone)) ?? [];
  // Git's objects go last, so that every reference that is copied has what it points to.
  entries.sort((a, b) => Number(a.name === "objects") - Number(b.name === "objects"));
  await mkdir(to, { recursive: true, mode: 0o700 });
  for (const entry of entries.filter(({ name }) => !skipped.test(name))) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isDirectory()) await copyFolder(source, target, /^(index|packed-refs|gc|config)\.lock$/);
    else if (entry.isSymbolicLink()) await symlink(await readlink(source), target);
    else if (entry.isFile()) await copyFile(source, target).catch(unlessGone);
  }
}

function checkDestination(home: string, folder: string): void {
  const refuse = (problem: string): never => {
    throw new LongreinError("invalid", "backup_refused", `${folder} ${problem}. Name a new folder outside the home.`);
  };
  if (`${folder}${sep}`.startsWith(`${realpathSync(home)}${sep}`)) refuse("is in the home");
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0))
    refuse("already exists, and was left untouched");
}

/** Makes `destination` a home as `home` is now, while it is in use. The folder appears only once it is whole. */
export async function backUpHome(home: string, destination: string): Promise<void> {
  const source = openReadOnly(home);
  let partial: string | undefined;
  try {
    const folder = realPathSoFar(destination);
    checkDestination(home, folder);
    await mkdir(dirname(folder), { recursive: true });
    partial = await mkdtemp(`${folder}.partial-`);
    // The database comes first, so that the checkpoints it names are among the files.
    await backup(source, join(partial, DATABASE_FILE), { rate: ALL_PAGES });
    await chmod(join(partial, DATABASE_FILE), 0o600);
    await copyFolder(home, partial, NOT_COPIED);
    await rename(partial, folder);
  } finally {
    source.close();
    if (partial) await rm(partial, { recursive: true, force: true });
  }
}
