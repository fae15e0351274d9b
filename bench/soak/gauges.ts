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

/** Less its clients' connections, which this program keeps alive. */
function ownSockets({ pid, url }: Rig): number {
  const port = Number(new URL(url).port);
  const rows = readFileSync(`/proc/${pid}/net/tcp`, "utf8")
    .split("\n")
    .map((row) => row.trim().split(/[\s:]+/));
  const [localPort, inode] = [2, 13];
  const ofClients = rows.filter((row) => Number.parseInt(row[localPort] ?? "", 16) === port).map((row) => row[inode]);
  return ofDescriptors(pid, (fd) => {
    const socket = /^socket:\[(\d+)/.exec(readlinkSync(`/proc/${pid}/fd/${fd}`))?.[1];
    return Number(socket !== undefined && !ofClients.includes(socket));
  });
}

export const GAUGES: Record<string, Gauge> = {
  "memory (MB)": { read: (rig) => rig.memory(), growth: 15 },
  descriptors: { read: ({ pid }) => ofDescriptors(pid, () => 1), growth: 25 },
  // At rest, its output, its inner listeners and a spare engine's.
  sockets: { read: ownSockets, growth: 20, whenIdle: 10 },
  engines: { read: (rig) => rig.engines(), growth: 2, whenIdle: 2 },
  "threads' processes": {
    read: ({ pid }) => descendantsOf(pid).filter((each) => isThreadId(ownerOf(each))).length,
    growth: 15,
    whenIdle: 0,
  },
  // Those of the workspace and its git folder are kept for five minutes, for the next run.
  "file watches": { read: fileWatches, growth: 30, whenIdle: 5 },
  // One is begun ahead for the next thread.
  copies: { read: ({ home }) => namesIn(join(home, "copies")).length, growth: 2, whenDeleted: 1 },
  "box folders": { read: ({ home }) => namesIn(join(home, "boxes")).filter(isThreadId).length, whenDeleted: 0 },
};
