import type { FileChange } from "../../protocol/changes.js";
import { shorten } from "../../util/text.js";
import { type GitOptions, git } from "../git.js";

const MAX_PATCH_LENGTH = 200_000;
const MAX_DIFF_LENGTH = 5_000_000;
const MAX_PATCH_BYTES_READ = 64 * 1024 ** 2;

export const DIFF_TREE = ["--literal-pathspecs", "diff-tree", "-r", "--no-ext-diff", "--no-textconv"];
const OVER_THE_LIMIT = "[… patch left out: the whole diff is over the size limit. Ask for this file alone …]\n";
const NO_LINES = { additions: 0, deletions: 0, binary: false };

/** Two trees or commits of one repository, whose settings must be Longrein's own. */
export interface TreePair {
  repository: Pick<GitOptions, "cwd" | "env">;
  from: string;
  to: string;
}

export interface CompareOptions {
  path?: string;
  patches?: boolean;
  renames?: boolean;
  context?: number;
}

export interface Difference {
  path: string;
  oldPath?: string;
  /** Git's: A, D, M, R, or T for a change of type. */
  letter: string;
  before: { mode: string; id: string };
  after: { mode: string; id: string };
}

function diffTree({ repository, from, to }: TreePair, flags: string[], paths: string[] = []): Promise<string> {
  return git([...DIFF_TREE, ...flags, from, to, "--", ...paths], repository);
}

/** In git's order. */
export async function differences(trees: TreePair, flags: string[] = [], paths?: string[]): Promise<Difference[]> {
  const fields = (await diffTree(trees, ["--raw", "-z", ...flags], paths)).split("\0");
  const found: Difference[] = [];
  for (let next = 0; next < fields.length - 1; ) {
    const [oldMode = "", mode = "", oldId = "", id = "", [letter = ""] = ""] = (fields[next++] ?? "")
      .slice(1)
      .split(" ");
    const oldPath = letter === "R" ? fields[next++] : undefined;
    const path = fields[next++] ?? "";
    found.push({ path, oldPath, letter, before: { mode: oldMode, id: oldId }, after: { mode, id } });
  }
  return found;
}

/** What differs between the trees, by path. */
export async function compareTrees(trees: TreePair, options: CompareOptions = {}): Promise<FileChange[]> {
  const { path: only, patches = true, renames = false, context = 3 } = options;
  // No tree has such a path, and git would take it for a fault.
  if (only !== undefined && /^\/|(^|\/)\.\.(\/|$)|\0/.test(only)) return [];
  const flags = [renames ? "--find-renames" : "--no-renames"];
  const mayHaveMoved = only !== undefined && renames;
  const wanted = mayHaveMoved ? (await differences(trees, flags)).find(({ path }) => path === only) : undefined;
  if (mayHaveMoved && !wanted) return [];
  const paths = [only ?? [], wanted?.oldPath ?? []].flat();
  const [found, counts, sections] = await Promise.all([
    differences(trees, flags, paths),
    lineCounts(trees, flags, paths),
    patches ? patchSections(trees, [...flags, `--unified=${context}`], paths) : undefined,
  ]);

  const maxLength = only === undefined ? MAX_PATCH_LENGTH : MAX_DIFF_LENGTH;
  let [room, end] = [MAX_DIFF_LENGTH, 0];
  const nextPatch = (letter: string): string => {
    const start = end;
    // Git shows a change of type as a deletion and an addition.
    end += letter === "T" ? 2 : 1;
    if (!sections) return "";
    if (room <= 0 || end > sections.length) return OVER_THE_LIMIT;
    const patch = shorten(sections.slice(start, end).join(""), maxLength);
    room -= patch.length;
    return patch;
  };
  return found
    .map(
      ({ path, oldPath, letter, before, after }): FileChange => ({
        path,
        status: letter === "A" ? "added" : letter === "D" ? "deleted" : "modified",
        ...(oldPath !== undefined && { oldPath }),
        ...(counts.get(path) ?? NO_LINES),
        patch: nextPatch(letter),
        revision: `${before.id.slice(0, 12)}${after.id.slice(0, 12)}${after.mode}`,
      }),
    )
    .filter(({ path }) => only === undefined || path === only)
    .sort(byPath);
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

async function lineCounts(trees: TreePair, flags: string[], paths: string[]): Promise<Map<string, typeof NO_LINES>> {
  const output = await diffTree(trees, ["--numstat", "-z", ...flags], paths);
  // A rename has an empty path, and then its old and new ones.
  const rows = output.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?([^\0]+)\0/g);
  return new Map(
    Array.from(rows, ([, added, deleted, path = ""]) => [
      path,
      { additions: Number(added) || 0, deletions: Number(deleted) || 0, binary: added === "-" },
    ]),
  );
}

async function patchSections({ repository, from, to }: TreePair, flags: string[], paths: string[]): Promise<string[]> {
  const args = [...DIFF_TREE, "--patch", ...flags, from, to, "--", ...paths];
  const whole = await git(args, { ...repository, maxOutputBytes: MAX_PATCH_BYTES_READ });
  const sections = whole.split(/(?<=\n)(?=diff --git )/);
  return Buffer.byteLength(whole) > MAX_PATCH_BYTES_READ ? sections.slice(0, -1) : sections;
}
