import { basename, join } from "node:path";
import ignore, { type Ignore } from "ignore";
import type { FoundFiles } from "../protocol/workspaces.js";
import { type Boundary, readStart } from "../util/paths.js";
import { readFolder } from "../util/pinned.js";
import { decodeText } from "../util/text.js";

const MAX_FOUND = 50;
const MAX_SEARCHED_ENTRIES = 50_000;
const MAX_IGNORE_BYTES = 64 * 1024;
const NEVER_SEARCHED = new Set([".git", "node_modules"]);
/** The rank of a path that only has the letters in order. Such are given only when there is no better. */
const LOOSE = 4;

interface Folder {
  /** Relative to the workspace, and ending in `/` unless it is the top. */
  path: string;
  /** The .gitignore files above it, each with its folder's path. */
  rules: readonly [string, Ignore][];
}

/** Lower is better: the name's start, the path's, any part of the name, any part of the path, and its letters in order. */
function rankOf(path: string, wanted: string): number {
  const name = basename(path);
  const tests = [name.startsWith(wanted), path.startsWith(wanted), name.includes(wanted), path.includes(wanted)];
  if (tests.includes(true)) return tests.indexOf(true);
  let at = 0;
  for (const letter of wanted) {
    at = path.indexOf(letter, at) + 1;
    if (at === 0) return -1;
  }
  return LOOSE;
}

function rulesIn(workspace: Boundary, folder: string): [string, Ignore][] {
  try {
    return [[folder, ignore().add(decodeText(readStart(workspace.open(`${folder}.gitignore`), MAX_IGNORE_BYTES)))]];
  } catch {
    return [];
  }
}

/** The files and folders that a person may mean by `text`, the best first. Links are not followed, nor what git ignores. */
export async function findFiles(workspace: Boundary, text: string): Promise<FoundFiles> {
  const wanted = text.normalize().toLowerCase().replace(/^\.\//, "");
  const folders: Folder[] = [{ path: "", rules: [] }];
  const found: { path: string; rank: number }[] = [];
  let searched = 0;
  // The shallowest first, since those are kept where ranks are equal or the limit is reached.
  for (const folder of folders) {
    if (searched >= MAX_SEARCHED_ENTRIES) break;
    const real = workspace.locate(folder.path);
    const entries = real ? await readFolder(real).catch(() => []) : [];
    const hasRules = entries.some(({ name }) => name === ".gitignore");
    const rules = hasRules ? [...folder.rules, ...rulesIn(workspace, folder.path)] : folder.rules;
    for (const entry of entries.slice(0, MAX_SEARCHED_ENTRIES - searched)) {
      searched++;
      const path = folder.path + entry.name + (entry.isDirectory() ? "/" : "");
      if (NEVER_SEARCHED.has(entry.name) || !ignore.isPathValid(entry.name)) continue;
      if (!workspace.holds(join(workspace.folder, path))) continue;
      if (rules.some(([base, rule]) => rule.ignores(path.slice(base.length)))) continue;
      if (entry.isDirectory()) folders.push({ path, rules });
      const name = path.normalize().toLowerCase();
      const rank = entry.isDirectory() && name === wanted ? -1 : rankOf(name, wanted);
      if (rank >= 0) found.push({ path, rank });
    }
  }
  const close = found.filter(({ rank }) => rank < LOOSE);
  const items = (close.length > 0 ? close : found).sort((a, b) => a.rank - b.rank).slice(0, MAX_FOUND);
  return { paths: items.map(({ path }) => path), truncated: searched >= MAX_SEARCHED_ENTRIES };
}
