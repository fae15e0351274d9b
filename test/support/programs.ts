import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The folder of public test data. Suites that need it are skipped when it is not set. */
export const testData = process.env.LONGREIN_TEST_DATA;

export function locateProgram(name: string, extraFolders: string[] = []) {
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...extraFolders];
  return folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
}

/** The path of a system program. When it is missing, CI fails; elsewhere the caller skips, and this says so. */
export function findProgram(name: string, extraFolders: string[] = []) {
  const path = locateProgram(name, extraFolders);
  if (path) return path;
  if (process.env.CI) throw new Error(`${name} is not installed, and CI skips nothing.`);
  console.warn(`\n*** SKIPPING the tests that need ${name}: it is not installed. ***\n`);
  return undefined;
}
