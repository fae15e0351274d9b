import { type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { devNull } from "node:os";
import { text } from "node:stream/consumers";
import { codeOf, LongreinError } from "../protocol/errors.js";
import { killGroup } from "../util/kill-group.js";
import { hostPath } from "../util/paths.js";

const GIT_TIMEOUT_MS = 15 * 60_000;
const KEPT_STDERR_LENGTH = 4000;

/** The descriptor as which git has `opened`. */
export const OPENED_FD = 3;

export interface GitOptions {
  cwd: string;
  env?: Record<string, string>;
  input?: string;
  signal?: AbortSignal;
  onStderr?: (text: string) => void;
  /** Git is stopped after this much output, and the call returns what came until then. */
  maxOutputBytes?: number;
  /** An exit status that is an answer and no failure, such as 1 for "nothing found". */
  alsoSuccess?: number;
  /** A descriptor to pass on. */
  opened?: number;
  /** A program, with its arguments, that starts git. */
  through?: readonly string[];
}

/** Built from nothing, so that no setting of the user or the machine applies. */
function environment({ env }: Pick<GitOptions, "env">): Record<string, string> {
  return {
    PATH: hostPath(),
    LC_ALL: "C",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_CONFIG_GLOBAL: devNull,
    GIT_ATTR_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
    ...env,
  };
}

export function git(args: readonly string[], options: GitOptions): Promise<string> {
  const { cwd, input, onStderr, opened = "ignore", through = [], maxOutputBytes = Number.POSITIVE_INFINITY } = options;
  return new Promise((resolve, reject) => {
    options.signal?.throwIfAborted();
    // In a group of its own, git can be stopped together with the helpers it starts.
    const [program = "git", ...rest] = [...through, "git", ...args];
    const stdio: StdioOptions = ["pipe", "pipe", "pipe", opened];
    const child = spawn(program, rest, { cwd, env: environment(options), detached: true, stdio });
    const stop = (): void => killGroup(child);

    const output: Buffer[] = [];
    let outputBytes = 0;
    let stderr = "";
    const timer = setTimeout(() => {
      stderr = `it took over ${GIT_TIMEOUT_MS / 60_000} minutes`;
      stop();
    }, GIT_TIMEOUT_MS);
    options.signal?.addEventListener("abort", stop);

    child.stdout?.on("data", (chunk: Buffer) => {
      output.push(chunk);
      outputBytes += chunk.length;
      if (outputBytes > maxOutputBytes) stop();
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-KEPT_STDERR_LENGTH);
      onStderr?.(text);
    });
    // When git exits before it has read everything, its exit status tells why.
    child.stdin?.on("error", () => {}).end(input);
    child.on("error", (cause) => {
      const message = "git could not be started. Install it and put it on PATH.";
      reject(codeOf(cause) === "ENOENT" ? new LongreinError("unavailable", "git_missing", message, { cause }) : cause);
    });
    child.on("close", (status, signal) => {
      clearTimeout(timer);
      options.signal?.removeEventListener("abort", stop);
      if (options.signal?.aborted) reject(options.signal.reason);
      else if (status === 0 || status === options.alsoSuccess || outputBytes > maxOutputBytes)
        resolve(Buffer.concat(output).toString());
      else reject(new LongreinError("internal", "git_failed", `git failed: ${reasonIn(stderr) || (signal ?? status)}`));
    });
  });
}

/** Git's output as bytes, at the reader's pace. Git is stopped when the reader gives up. */
export async function* gitStream(
  args: readonly string[],
  options: Pick<GitOptions, "cwd" | "env">,
): AsyncGenerator<Uint8Array> {
  const child = spawn("git", args, { cwd: options.cwd, env: environment(options), stdio: ["ignore", "pipe", "pipe"] });
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  ended.catch(() => {});
  try {
    yield* child.stdout;
    const [[status], stderr] = await ended;
    if (status !== 0) throw new LongreinError("internal", "git_failed", `git failed: ${reasonIn(stderr) || status}`);
  } finally {
    child.kill("SIGKILL");
  }
}

function reasonIn(stderr: string): string {
  const lines = stderr.split(/[\r\n]+/).filter((line) => !/^(?:Cloning into|$)|\d% \(/.test(line));
  return lines.slice(-5).join(" ");
}

/** The records of output that git wrote under `-z`. */
export function records(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

export function nulTerminated(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}
