import type { Dirent } from "node:fs";
import { basename, join } from "node:path";
import ignore, { type Ignore } from "ignore";
import type { FoundFiles } from "../protocol/workspaces.js";
import { MAX_MATCH_MS, withinTime } from "../util/deadline.js";
import { type Boundary, readStart } from "../util/paths.js";
import { readFolder } from "../util/pinned.js";
import { decodeText } from "../util/text.js";

const MAX_FOUND = 50;
const MAX_SEARCHED_ENTRIES = 50_000;
const MAX_IGNORE_BYTES = 64 * 1024;
/** A far longer line makes no regular expression. */
const MAX_PATTERN_LENGTH = 1024;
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
    const lines = decodeText(readStart(workspace.open(`${folder}.gitignore`), MAX_IGNORE_BYTES)).split(/\r?\n/);
    return [[folder, ignore().add(lines.filter(({ length }) => length <= MAX_PATTERN_LENGTH))]];
  } catch {
    return [];
  }
}

function pathOf(folder: string, entry: Dirent): string {
  return folder + entry.name + (entry.isDirectory() ? "/" : "");
}

/** Undefined if the patterns take too long to match. */
function notIgnored({ path: folder, rules }: Folder, entries: readonly Dirent[]): Dirent[] | undefined {
  const isWanted = (entry: Dirent): boolean =>
    !NEVER_SEARCHED.has(entry.name) &&
    ignore.isPathValid(entry.name) &&
    !rules.some(([base, rule]) => rule.ignores(pathOf(folder, entry).slice(base.length)));
  return withinTime(
    MAX_MATCH_MS,
    () => entries.filter(isWanted),
    () => undefined,
  );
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
    const kept = notIgnored({ path: folder.path, rules }, entries.slice(0, MAX_SEARCHED_ENTRIES - searched));
    searched = kept ? searched + entries.length : MAX_SEARCHED_ENTRIES;
    for (const entry of kept ?? []) {
      const path = pathOf(folder.path, entry);
      if (!workspace.holds(join(workspace.folder, path))) continue;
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
