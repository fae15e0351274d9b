import { execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { codeOf, LongreinError } from "../protocol/errors.js";
import type { SessionStoreEntry } from "../sdk/index.js";
import { SHIELDED_PATHS } from "../workspaces/sandbox-litter.js";

/** The engine's name for the folder of its transcripts, which would otherwise depend on the workspace's path. */
export const PROJECT_NAME = "thread";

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
  const setting = (name: string, fallback: string): string => {
    try {
      return JSON.stringify(
        execFileSync("git", ["config", "--global", name], { encoding: "utf8", stdio: "pipe" }).trim(),
      );
    } catch {
      return fallback;
    }
  };
  gitIdentity ??= `[user]\nname = ${setting("user.name", "Longrein")}\nemail = ${setting("user.email", "longrein@localhost")}\n`;
  return gitIdentity;
}

/** All that one engine may keep on disk. */
export class Scratch {
  readonly folder = mkdtempSync(join(scratchRoot(), `${process.pid}-`));
  /** The engine's own settings and transcripts, which commands cannot write. */
  readonly config = join(this.folder, "config");
  /** What commands may write: their home, and the temporary folder. */
  readonly writable = join(this.folder, "w");
  readonly home = join(this.writable, "home");
  readonly project = join(this.config, "projects", PROJECT_NAME);

  constructor(sandboxed: boolean) {
    write(join(this.home, ".gitconfig"), gitConfig());
    // Inside the sandbox these are device files, which would clutter `git status` and break `git add -A`.
    if (sandboxed) write(join(this.home, ".config/git/ignore"), SHIELDED_PATHS.map((path) => `/${path}\n`).join(""));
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
