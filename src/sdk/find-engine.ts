import { accessSync, constants, statSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { isRecord } from "../protocol/errors.js";
import { CliNotFoundError } from "./errors.js";
import type { Environment } from "./transport.js";

const SDK_PACKAGE = "@anthropic-ai/claude-agent-sdk";
// On Windows only the native program will do: npm's claude.cmd needs a shell, which would reinterpret the arguments.
const PROGRAM = process.platform === "win32" ? "claude.exe" : "claude";

let bundled: string[] | undefined;

export function isScript(path: string): boolean {
  return /\.[cm]?[jt]sx?$/i.test(path);
}

function isRunnable(path: string): boolean {
  try {
    accessSync(path, isScript(path) ? constants.R_OK : constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function usesMusl(): boolean {
  const report: unknown = process.report.getReport();
  return isRecord(report) && isRecord(report.header) && report.header.glibcVersionRuntime === undefined;
}

function bundledEngines(): string[] {
  const paths = ["", "-musl"].flatMap((libc) => {
    try {
      // From the SDK's own folder, since some package managers keep its dependencies out of our sight.
      const fromSdk = createRequire(createRequire(import.meta.url).resolve(SDK_PACKAGE));
      return [fromSdk.resolve(`${SDK_PACKAGE}-${process.platform}-${process.arch}${libc}/${PROGRAM}`)];
    } catch {
      return [];
    }
  });
  return paths.length > 1 && usesMusl() ? paths.reverse() : paths;
}

/** Relative entries are left out: they would let the current folder supply the engine. */
function foldersOnPath(env: Environment): string[] {
  return (env.PATH ?? env.Path ?? "").split(delimiter).filter(isAbsolute);
}

/** Where an installed engine may be, best first. */
export function installedEngines(env: Environment): string[] {
  const home = env.HOME ?? env.USERPROFILE ?? homedir();
  const inHome = [".local/bin", ".claude/local", ".npm-global/bin", ".yarn/bin", ".bun/bin"];
  const system = process.platform === "win32" ? [] : ["/usr/local/bin", "/opt/homebrew/bin"];
  const folders = [...foldersOnPath(env), ...inHome.map((folder) => join(home, folder)), ...system];
  return folders.map((folder) => join(folder, PROGRAM));
}

function givenEngine(cliPath: string, env: Environment): string {
  const onPath = basename(cliPath) === cliPath ? foldersOnPath(env).map((folder) => join(folder, cliPath)) : [];
  const found = [...onPath, resolve(cliPath)].find(isRunnable);
  if (found) return found;
  throw new CliNotFoundError(
    `There is no program to run at cliPath "${cliPath}". Correct it, or leave it out to use the bundled engine.`,
    cliPath,
  );
}

/** The engine to run: `cliPath` and nothing else if it is given; otherwise the bundled one, or an installed one. */
export function findEngine(cliPath: string | undefined, env: Environment): string {
  if (cliPath !== undefined) return givenEngine(cliPath, env);
  bundled ??= bundledEngines();
  const found = [...bundled, ...installedEngines(env)].find(isRunnable);
  if (found) return found;
  throw new CliNotFoundError(
    `No engine was found for ${process.platform}-${process.arch}. Reinstall with optional dependencies, or set cliPath.`,
  );
}
