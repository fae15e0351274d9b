// What could leak, read from outside the server.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../src/util/paths.js";
import { descendantsOf, ownerOf } from "../chaos/processes.js";
import type { Rig } from "../rig.js";

export interface Gauge {
  read(rig: Rig): number;
  /** How far the last quarter's median may lie above the second's. The first quarter is warm-up. */
  growth?: number;
  /** The most that it may read once all threads have been idle for a while, or once all are deleted. */
  whenIdle?: number;
  whenDeleted?: number;
}

const isThreadId = (name = ""): boolean => /^[0-9a-f-]{36}$/.test(name);

function ofDescriptors(pid: number, count: (descriptor: string) => number): number {
  const counts = readdirSync(`/proc/${pid}/fd`).map((descriptor) => {
    try {
      return count(descriptor);
    } catch {
      // It has just been closed.
      return 0;
    }
  });
  return counts.reduce((sum, each) => sum + each, 0);
}

function fileWatches({ pid }: Rig): number {
  return ofDescriptors(pid, (fd) => readFileSync(`/proc/${pid}/fdinfo/${fd}`, "utf8").split("inotify wd").length - 1);
}

function sockets({ pid }: Rig): number {
  return ofDescriptors(pid, (fd) => Number(readlinkSync(`/proc/${pid}/fd/${fd}`).startsWith("socket:")));
}

export const GAUGES: Record<string, Gauge> = {
  "memory (MB)": { read: (rig) => rig.memory(), growth: 15 },
  descriptors: { read: ({ pid }) => ofDescriptors(pid, () => 1), growth: 25 },
  // The server's own, a spare engine's and this program's.
  sockets: { read: sockets, growth: 20, whenIdle: 15 },
  engines: { read: (rig) => rig.engines(), growth: 2, whenIdle: 2 },
  "threads' processes": {
    read: ({ pid }) => descendantsOf(pid).filter((each) => isThreadId(ownerOf(each))).length,
    growth: 15,
    whenIdle: 0,
  },
  // Those of the last four folders are kept for their next run.
  "file watches": { read: fileWatches, growth: 30, whenIdle: 4 },
  // One is begun ahead for the next thread.
  copies: { read: ({ home }) => namesIn(join(home, "copies")).length, growth: 2, whenDeleted: 1 },
  "box folders": { read: ({ home }) => namesIn(join(home, "boxes")).filter(isThreadId).length, whenDeleted: 0 },
};
