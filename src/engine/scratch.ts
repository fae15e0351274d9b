import { execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { codeOf, LongreinError } from "../protocol/errors.js";
import { shellWord } from "../protocol/text.js";
import type { SessionStoreEntry } from "../sdk/index.js";
import { hostPath } from "../workspaces/paths.js";
import { SHIELDED_PATHS } from "../workspaces/sandbox-litter.js";

/** The engine's name for the folder of its transcripts, which would otherwise depend on the workspace's path. */
export const PROJECT_NAME = "thread";
const CONFIG_FOLDER = "config";

/** Holds every engine's scratch folder. Paths stay short, because the sandbox makes Unix sockets in them. */
export function scratchRoot(): string {
  const root = join(realpathSync(tmpdir()), `longrein-${process.getuid?.() ?? "user"}`);
  mkdirSync(root, { recursive: true, mode: 0o700 });
  const stats = lstatSync(root);
  if (stats.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid)) return root;
  throw new LongreinError("internal", "scratch_unsafe", `${root} belongs to someone else. Remove it, or set TMPDIR.`);
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

export async function removeAbandonedScratch(): Promise<void> {
  const root = scratchRoot();
  for (const name of readdirSync(root)) {
    const pid = Number.parseInt(name, 10);
    if (pid > 0 && !isAlive(pid)) await rm(join(root, name), { recursive: true, force: true, maxRetries: 3 });
  }
}

let gitIdentity: string | undefined;

/** Commits need an author, and the engine's home is empty. Nothing else of the operator's git settings carries over. */
function gitConfig(): string {
  const env = { ...process.env, PATH: hostPath() };
  const setting = (name: string, fallback: string): string => {
    try {
      return JSON.stringify(
        execFileSync("git", ["config", "--global", name], { encoding: "utf8", stdio: "pipe", env }).trim(),
      );
    } catch {
      return fallback;
    }
  };
  gitIdentity ??= `[user]\nname = ${setting("user.name", "Longrein")}\nemail = ${setting("user.email", "longrein@localhost")}\n`;
  return gitIdentity;
}

/** The parts of a scratch folder that a run's tools may reach: the first to write in, the second to read. */
export function reachableIn(folder: string): { writable: string; project: string } {
  return { writable: join(folder, "w"), project: join(folder, CONFIG_FOLDER, "projects", PROJECT_NAME) };
}

/** All that one engine may keep on disk. */
export class Scratch {
  readonly folder = mkdtempSync(join(scratchRoot(), `${process.pid}-`));
  // The engine, its hooks and its MCP servers run outside the sandbox and load code from their home and temporary
  // folder, so commands must be able to write neither. They get a pair of their own.
  readonly config = join(this.folder, CONFIG_FOLDER);
  readonly home = join(this.folder, "home");
  readonly temporary = join(this.folder, "t");
  readonly writable = reachableIn(this.folder).writable;
  readonly project = reachableIn(this.folder).project;
  /** A script that the shell runs before each command. */
  readonly commandSetUp = join(this.config, "command-env.sh");

  constructor(sandboxed: boolean, commandPath: string) {
    const commandHome = join(this.writable, "home");
    for (const folder of [this.home, this.temporary]) mkdirSync(folder);
    write(this.commandSetUp, `export HOME=${shellWord(commandHome)} PATH=${shellWord(commandPath)}\n`);
    write(join(commandHome, ".gitconfig"), gitConfig());
    // Inside the sandbox these are device files, which would clutter `git status` and break `git add -A`.
    if (sandboxed) write(join(commandHome, ".config/git/ignore"), SHIELDED_PATHS.map((path) => `/${path}\n`).join(""));
  }

  /** Lays a stored transcript where the engine looks for it. */
  writeTranscript(sessionId: string, entries: readonly SessionStoreEntry[]): void {
    write(
      join(this.project, `${sessionId}.jsonl`),
      entries.map((entry) => `${JSON.stringify({ ...entry, sessionId })}\n`).join(""),
    );
  }

  remove(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

function write(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}
