import { spawn } from "node:child_process";
import { mkdtemp, readFile, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import { killGroup } from "../../util/kill-group.js";

const MAX_STDERR_LENGTH = 500;

/** A program that the operator named in an environment variable. */
export interface Command {
  variable: string;
  words: string[];
}

export interface CommandRun {
  signal: AbortSignal;
  timeoutSeconds: number;
  maxBytes: number;
  /** The name that `{file}` gets in a scratch folder. With no `{file}` in the command, the result is its output. */
  fileName: string;
  /** What `{seconds}` stands for. */
  seconds?: number;
  input?: string;
}

/** Splits a command line into words. Quotes group words; nothing else is special, because no shell runs it. */
export function parseCommand(variable: string, line: string): Command {
  const word = /(?:[^\s"']|"[^"]*"|'[^']*')+/g;
  if (line.replace(word, "").trim() !== "") {
    throw new LongreinError("invalid", "invalid_command", `${variable} has a quote that is not closed.`);
  }
  return { variable, words: (line.match(word) ?? []).map((text) => text.replace(/"([^"]*)"|'([^']*)'/g, "$1$2")) };
}

export async function runCommand(command: Command, run: CommandRun): Promise<Buffer> {
  const folder = await mkdtemp(join(tmpdir(), "longrein-reachy-"));
  const file = join(folder, run.fileName);
  const words = command.words.map((word) => word.replaceAll("{file}", file).replaceAll("{seconds}", `${run.seconds}`));
  try {
    const output = await capture(words, run);
    if (!command.words.some((word) => word.includes("{file}"))) return output;
    const written = await stat(file).catch(() => undefined);
    if (!written) throw new Error("it wrote nothing to {file}");
    if (written.size > run.maxBytes) throw new Error(`it wrote more than ${run.maxBytes} bytes`);
    return await readFile(file);
  } catch (error) {
    run.signal.throwIfAborted();
    const reason = codeOf(error) === "ENOENT" ? "it is not installed, or not on the PATH" : messageOf(error);
    throw new LongreinError("unavailable", "command_failed", `${words[0]} (${command.variable}) failed: ${reason}.`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function capture([program = "", ...args]: string[], run: CommandRun): Promise<Buffer> {
  run.signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    // In a group of its own, so that a script's recorder does not keep the microphone after the script is ended.
    const child = spawn(program, args, { detached: process.platform !== "win32" });
    const chunks: Buffer[] = [];
    let size = 0;
    let errors = "";

    const end = (reason: string): void => {
      killGroup(child);
      reject(new Error(reason));
    };
    const cancel = (): void => end("it was cancelled");
    const timer = setTimeout(() => end(`it took more than ${run.timeoutSeconds} s`), run.timeoutSeconds * 1000);
    run.signal.addEventListener("abort", cancel);

    child.stdout.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > run.maxBytes) end(`it wrote more than ${run.maxBytes} bytes`);
      else chunks.push(chunk);
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(-MAX_STDERR_LENGTH);
    });
    // A program may exit without reading its input; its exit status tells the rest.
    child.stdin.on("error", () => undefined).end(run.input);
    child.on("error", reject);
    child.on("close", (status, signal) => {
      clearTimeout(timer);
      run.signal.removeEventListener("abort", cancel);
      if (status === 0) resolve(Buffer.concat(chunks));
      else reject(new Error(`it ended with ${signal ?? `status ${status}`}${errors ? `: ${errors.trim()}` : ""}`));
    });
  });
}
