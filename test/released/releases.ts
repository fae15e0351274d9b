import { execFile, execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const FIXTURES = join(ROOT, "test/fixtures/releases");

export const releases = () => readdirSync(FIXTURES);
export const isAtLeast = (version: string, since: string) => version.localeCompare(since, "en", { numeric: true }) >= 0;

export function pack(folder: string, archive: string) {
  execFileSync("tar", ["-czf", archive, "--owner=0", "--group=0", "--numeric-owner", "--sort=name", "-C", folder, "."]);
}

export function unpack(version: string, name: string, folder: string) {
  execFileSync("tar", ["-xzf", join(FIXTURES, version, `${name}.tar.gz`), "--no-same-owner", "-C", folder]);
}

/** The JSON text of a `Surface`. */
export async function printedSurface(packageFolder: string) {
  const args = [join(ROOT, "test/released/print-surface.mjs"), packageFolder];
  const options = { env: { PATH: process.env.PATH }, maxBuffer: 2 ** 26 };
  return (await promisify(execFile)(process.execPath, args, options)).stdout;
}
