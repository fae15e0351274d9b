import { existsSync } from "node:fs";
import { homedir } from "node:os";
import picomatch from "picomatch";
import type { NamedPath } from "../findings.js";
import { type Match, strongest } from "./match.js";

/** The glob library takes quadratic time over unclosed brackets. */
const MAX_GLOB_LENGTH = 1024;

type PathTest = (path: NamedPath) => Match;

/** The globs of a list, or of text with one to a line. */
export function globsIn(given: string | readonly string[]): string[] {
  const lines = [given].flat().flatMap((text) => text.split("\n").flatMap((line) => line.trim() || []));
  return lines.length > 1 ? lines.filter((line) => !line.startsWith("#")) : lines;
}

/** As in .gitignore, the last glob that matches decides, and `!` takes paths out: of everything, if it comes first. */
export function pathTest(globs: readonly string[]): PathTest {
  const tests = globs.map((glob) => {
    if (glob.length > MAX_GLOB_LENGTH) throw new Error(`a path is over ${MAX_GLOB_LENGTH} characters.`);
    const excepts = /^!(?!\()/.test(glob);
    return { excepts, test: globTest(excepts ? glob.slice(1) : glob) };
  });
  const start: Match = tests[0]?.excepts ? "exact" : "none";
  return (path) =>
    tests.reduce<Match>((match, { excepts, test }) => {
      const found = test(path);
      if (!excepts) return strongest([match, found]);
      // A path that is only perhaps taken out stays in, but can no longer be loosened.
      return found === "none" ? match : found === "exact" || match === "none" ? "none" : "similar";
    }, start);
}

function globTest(written: string): PathTest {
  const glob = written.replace(/^~(?=\/|$)/, () => `/${homedir()}`).replace(/(?<=.)\/$/, "");
  if (glob.startsWith("//")) return onMachine(glob.slice(1));
  if (glob.startsWith("/")) {
    // To .gitignore it begins at the workspace, and to a shell at the machine's root. Where it may be either, it is both.
    const [fromRoot, fromWorkspace] = [onMachine(glob), inWorkspace(glob.slice(1) || "**")];
    const mayBeAbsolute = existsSync(`/${glob.split("/")[1]}`);
    return (path) => {
      const relative = path.name.startsWith("/") ? "none" : fromWorkspace(path);
      return strongest([fromRoot(path), mayBeAbsolute && relative === "exact" ? "similar" : relative]);
    };
  }
  const test = inWorkspace(glob === "." ? "**" : glob.includes("/") ? glob.replace(/^\.\//, "") : `**/${glob}`);
  if (!glob.startsWith("**/")) return test;
  const covers = coverOf(glob);
  return (path) => strongest([test(path), covers(path.absolute) ? "similar" : "none"]);
}

function inWorkspace(glob: string): PathTest {
  const covers = coverOf(glob);
  return ({ name, asWritten }) => (covers(name) ? "exact" : covers(asWritten) ? "similar" : "none");
}

function onMachine(glob: string): PathTest {
  const covers = coverOf(glob);
  return ({ absolute, asWritten }) => (covers(absolute) ? "exact" : covers(asWritten) ? "similar" : "none");
}

/** A folder covers what is in it. Brackets may be a group, or part of a name such as `app/(shop)`. */
function coverOf(glob: string): (path: string) => boolean {
  const readings = new Set([glob, glob.replace(/(?<!\\)[()]/g, "\\$&")]);
  const isMatch = picomatch(
    [...readings].flatMap((each) => [each, `${each}/**`]),
    { dot: true, posix: true, nonegate: true },
  );
  return (path) => isMatch(path);
}
