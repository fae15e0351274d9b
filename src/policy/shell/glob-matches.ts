import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { segmentsOf } from "../paths.js";
import { couldMatchName, hasGlob } from "../wildcard.js";

/** Folder entries that are looked through for one glob. */
const MAX_GLOB_ENTRIES = 5000;

/** Names that a program would take for an option, or that `xargs` would split into a path of their own. */
export const MISREAD_NAME = /^-|\s[.\\"']*$/;

/**
 * The symlinks that an absolute glob could lead through, and the names in its way that could be misread.
 * Undefined if there are too many entries to tell.
 */
export function surprisesIn(glob: string, mayList: (folder: string) => boolean): string[] | undefined {
  const surprises: string[] = [];
  let budget = MAX_GLOB_ENTRIES;

  const visit = (folder: string, [segment, ...rest]: string[]): void => {
    if (segment === undefined || budget < 0) return;
    if (!hasGlob(segment)) {
      visit(join(folder, segment), rest);
      if (rest.length === 0) surprises.push(join(folder, segment));
      return;
    }
    if (segment === "**") visit(folder, rest);
    const entries = mayList(folder) ? entriesOf(folder) : [];
    budget -= entries.length;
    for (const entry of entries) {
      if (segment !== "**" && !couldMatchName(segment, entry.name)) continue;
      const path = join(folder, entry.name);
      if (entry.isDirectory()) visit(path, segment === "**" ? [segment, ...rest] : rest);
      if (MISREAD_NAME.test(entry.name)) surprises.push(path);
      if (entry.isSymbolicLink() && (segment !== "**" || rest.length === 0)) surprises.push(join(path, ...rest));
    }
  };
  visit("/", segmentsOf(glob));
  return budget < 0 ? undefined : surprises;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // A folder that cannot be listed gives the glob no matches.
    return [];
  }
}
