import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { onTestFinished } from "vitest";
import { createClient } from "../../src/client/index.js";
import type { Script } from "../../src/testing/index.js";
import { cleanEnv, scriptedModel } from "./engine.js";
import { scratchFolder, writeFiles } from "./scratch.js";

/** The built command, as users run it. */
export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export interface ProcessOptions {
  env: Record<string, string>;
  cwd?: string;
}

/** Starts a program that is stopped when the test ends. */
export function startProcess(program: string, args: string[], options: ProcessOptions) {
  const child = spawn(program, args, options);
  const output = { stdout: "", stderr: "" };
  const seenUpTo = { stdout: 0, stderr: 0 };
  const changes = new EventEmitter();
  let ended = false;
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
      changes.emit("change");
    });
  }
  child.stdin.on("error", () => {});
  const done = once(child, "close").then(([code]) => {
    ended = true;
    changes.emit("change");
    return { code, ...output };
  });
  onTestFinished(async () => {
    child.kill("SIGTERM");
    await done;
  });

  /** Waits for output that follows the last match. */
  async function waitFor(pattern: RegExp, stream: keyof typeof output = "stdout") {
    for (;;) {
      const match = pattern.exec(stripVTControlCharacters(output[stream]).slice(seenUpTo[stream]));
      if (match) {
        seenUpTo[stream] += match.index + match[0].length;
        return match;
      }
      if (ended) throw new Error(`It ended without printing ${pattern}:\n${output.stdout}\n${output.stderr}`);
      await once(changes, "change");
    }
  }
  return { child, output, done, waitFor, type: (text: string) => void child.stdin.write(text) };
}

export function startCli(args: string[], options: ProcessOptions) {
  // From vitest.config.ts. The command forks as often as the tests do.
  const { GLIBC_TUNABLES = "" } = process.env;
  return startProcess(process.execPath, [CLI, ...args], { ...options, env: { GLIBC_TUNABLES, ...options.env } });
}

export function runCli(args: string[], { input, ...options }: ProcessOptions & { input?: string }) {
  const { child, done } = startCli(args, options);
  child.stdin.end(input);
  return done;
}

const IN_TERMINAL = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

/** Starts the command in a real pseudo-terminal, whose screen arrives as `stdout`. Needs python3. */
export function startCliInTerminal(python: string, args: string[], { env, cwd }: ProcessOptions) {
  return startProcess(python, ["-c", IN_TERMINAL, process.execPath, CLI, ...args], {
    cwd,
    env: { TERM: "xterm", ...env },
  });
}

/** Starts `longrein serve` on a free port, and waits until it is ready. */
export async function serveCli(options: ProcessOptions, args: string[] = []) {
  const server = startCli(["serve", "--port", "0", ...args], options);
  const [, url = "", encoded] = await server.waitFor(/Web UI +(http:\S+)\/ui\/(?:#token=(\S+))?.*\n/);
  const token = encoded ? decodeURIComponent(encoded) : (options.env.LONGREIN_TOKEN ?? "");
  return { ...server, url, token, client: createClient({ baseUrl: url, token }) };
}

/** A workspace as the current folder, a new home with `config` as its longrein.yaml, and a model that plays `script`. */
export async function cliSetup(script?: Script, { files = {}, config = {} } = {}) {
  const model = await scriptedModel(script);
  const cwd = scratchFolder(files);
  const home = join(scratchFolder(), "home");
  writeFiles(home, { "longrein.yaml": JSON.stringify({ engines: { spare: 0 }, ...config }) });
  const options = { cwd, env: cleanEnv({ ...model.env, LONGREIN_HOME: home }) };
  return { model, cwd, home, options };
}

export function jsonLines(text: string) {
  return text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
}
