import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { KILLED } from "../../../box/commands.js";
import { FILTER_OUTPUT_BYTES, type FilterOrder, type FilterResult } from "../../../box/filter.js";
import { abortable } from "../../../util/abort.js";
import { killGroup } from "../../../util/kill-group.js";

function collect(stream: Readable): () => string {
  let text = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    text = (text + chunk).slice(-FILTER_OUTPUT_BYTES);
  });
  return () => text;
}

/** Runs a hook on the machine itself, where no box can be made. It gets no variable but those of `env`. */
export async function filterOnHost(
  { script, input, cwd, signal }: FilterOrder,
  env: Readonly<Record<string, string>>,
): Promise<FilterResult> {
  signal.throwIfAborted();
  // In a group of its own, it can be ended with all that it starts.
  const child = spawn("bash", ["--norc", "-c", script], { cwd, env, detached: true });
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  // A hook need not read its input.
  child.stdin.on("error", () => {}).end(input);
  try {
    await abortable(once(child, "close"), signal);
    return { status: child.exitCode ?? KILLED, stdout: stdout(), stderr: stderr() };
  } catch (error) {
    killGroup(child);
    throw error;
  }
}
