import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));

export const SERVE = ["serve", "--port", "0"];

export interface Launched {
  child: ChildProcess;
  /** Resolves when it has said that it is ready, with its address if it is a server. */
  ready: Promise<string>;
}

/** Starts the built command. Its stderr goes to `onLogLine`, or else to ours. */
export function launch(
  args: readonly string[],
  options: { cwd: string; env: NodeJS.ProcessEnv; onLogLine?: (line: string) => void },
): Launched {
  const { cwd, env, onLogLine = console.error } = options;
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  createInterface(child.stderr).on("line", onLogLine);
  const ready = new Promise<string>((resolve, reject) => {
    createInterface(child.stdout).once("line", (line) => resolve(/http:\S+/.exec(line)?.[0] ?? ""));
    child.once("close", () => reject(new Error(`longrein ${args[0]} did not start.`)));
  });
  return { child, ready };
}
