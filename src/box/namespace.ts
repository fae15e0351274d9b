import { type ChildProcess, type ChildProcessWithoutNullStreams, type StdioOptions, spawn } from "node:child_process";
import { closeSync, fstatSync, lstatSync, openSync, readFileSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join, relative } from "node:path";
import { z } from "zod";
import { codeOf } from "../protocol/errors.js";
import { killGroup } from "../util/kill-group.js";
import { pin } from "../util/pinned.js";
import type { Layer, Layout } from "./layout.js";
import { entryOfTmp, IN_BOX } from "./paths.js";

const FD = { options: 3, info: 4, filter: 5 };
const infoSchema = z.object({ "child-pid": z.number() });

export interface NamespaceOptions {
  bwrap: string;
  layout: Layout;
  /** A folder of its own, in which the program cannot write. */
  folder: string;
  /** More options of bubblewrap's. */
  flags: readonly string[];
  command: readonly string[];
  env: Readonly<Record<string, string | undefined>>;
  syscallFilter?: Buffer;
}

function optionsFor(path: string, layer: Layer): string[] {
  if (layer.kind === "show") return [layer.writable ? "--bind" : "--ro-bind", layer.from, path];
  if (layer.kind === "link") return ["--symlink", layer.target, path];
  if (layer.kind === "mask") return ["--ro-bind", "/dev/null", path];
  return path === "/" ? [] : ["--tmpfs", path];
}

/** The file at `path`, provided that no link leads there. */
function inodeAt(path: string): bigint | undefined {
  try {
    const { fd, close } = pin(path);
    const stats = fstatSync(fd, { bigint: true });
    close();
    return stats.isSymbolicLink() ? undefined : stats.ino;
  } catch (error) {
    if (codeOf(error) === "ELOOP") return undefined;
    throw error;
  }
}

function hasPipes(child: ChildProcess): child is ChildProcessWithoutNullStreams {
  return Boolean(child.stdin && child.stdout && child.stderr);
}

/** One program under bubblewrap, with its own files and processes and no privilege. All of it ends with Longrein. */
export class Namespace {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves when every process in it has been told to end. */
  readonly ended: Promise<void>;
  readonly #infoFile: string;
  #hasStarted = false;
  /** The mounts whose source a command could swap for a link while bubblewrap starts, with what each should be. */
  readonly #swappable: [path: string, inode: bigint | undefined][];

  constructor({ bwrap, layout, folder, flags, command, env, syscallFilter }: NamespaceOptions) {
    const { layers } = layout;
    clearMountPoints(layers);
    this.#swappable = layers
      .filter(([path, layer]) => layer.kind === "show" && layer.from === path && layout.isInWritableMount(path))
      .map(([path]) => [path, inodeAt(path)]);
    const mounts = layers.map(([path, layer]) => optionsFor(path, layer));
    const options = [
      ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
      ...["--die-with-parent", "--new-session", "--info-fd", String(FD.info)],
      ...(syscallFilter ? ["--seccomp", String(FD.filter)] : []),
      ...mounts.slice(0, 1).flat(),
      ...["--dev", "/dev", "--proc", "/proc"],
      ...mounts.slice(1).flat(),
      // Otherwise a write into a hidden folder would succeed, and be lost.
      ...layers.flatMap(([path, { kind }]) => (kind === "empty" ? ["--remount-ro", path] : [])),
      ...flags,
    ];
    // Not a pipe: with Longrein gone, bubblewrap would die of writing to it, and its child would wait for ever.
    this.#infoFile = join(folder, "sandbox.json");
    const info = openSync(this.#infoFile, "w");
    // Detached, it does not get the terminal's Ctrl-C. Options go by pipe, since the box can read the command line.
    const stdio: StdioOptions = ["pipe", "pipe", "pipe", "pipe", info, syscallFilter ? "pipe" : "ignore"];
    let child: ChildProcess;
    try {
      child = spawn(bwrap, ["--args", String(FD.options), ...command], { cwd: "/", env, stdio, detached: true });
    } finally {
      closeSync(info);
    }
    this.ended = new Promise((resolve) => child.once("exit", () => resolve()).once("error", () => resolve()));
    if (!hasPipes(child)) throw new Error("Longrein has too many files open. Raise its limit with `ulimit -n`.");
    this.child = child;
    // Until the program runs, bubblewrap's child is in its group and does not end with it.
    child.once("exit", () => this.#hasStarted || killGroup(child));
    this.#pipe(FD.options)?.end(options.map((option) => `${option}\0`).join(""));
    if (syscallFilter) this.#pipe(FD.filter)?.end(syscallFilter);
  }

  /** For when its program is running. Gives the host's id for its first process, and rejects if a mount is wrong. */
  async verify(): Promise<number> {
    this.#hasStarted = true;
    const pid = infoSchema.parse(JSON.parse(readFileSync(this.#infoFile, "utf8")))["child-pid"];
    for (const [path, inode] of this.#swappable) {
      if (lstatSync(`/proc/${pid}/root${path}`, { bigint: true }).ino === inode) continue;
      this.child.kill("SIGKILL");
      throw new Error(`${path} was replaced while the sandbox was starting.`);
    }
    return pid;
  }

  #pipe(fd: number): Socket | undefined {
    const pipe = this.child.stdio.at(fd);
    // A failure here is explained by the exit that follows it.
    return pipe instanceof Socket ? pipe.on("error", () => {}) : undefined;
  }
}

/** A command may have left a link in the thread's `/tmp` where a folder of the host's is now to be shown. */
function clearMountPoints(layers: Layout["layers"]): void {
  const [, tmp] = layers.find(([path]) => path === IN_BOX.tmp) ?? [];
  if (tmp?.kind !== "show" || tmp.from === IN_BOX.tmp) return;
  for (const [path] of layers.filter(([each]) => entryOfTmp(each) === each)) {
    const point = join(tmp.from, relative(IN_BOX.tmp, path));
    if (lstatSync(point, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(point);
  }
}
