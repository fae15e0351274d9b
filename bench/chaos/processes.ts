import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { IN_BOX } from "../../src/box/paths.js";

const HOME_MOUNT = new RegExp(`/([^/ ]+)/home ${IN_BOX.home} `);

export interface Process {
  pid: number;
  parent: number;
  name: string;
  /** With the id it tells a process from a later one that has the same id. */
  startedAt: string;
  cwd: string;
}

function cwdOf(pid: string): string {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return "";
  }
}

function read({ pid }: Process, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

export function commandOf(process: Process): string {
  return read(process, "cmdline").replaceAll("\0", " ").trim();
}

/** Whose home an engine or a process in a box sees: a thread's id, or a name that begins with `spare-`. */
export function ownerOf(process: Process): string | undefined {
  return HOME_MOUNT.exec(read(process, "mountinfo"))?.[1];
}

function describe(pid: string): Process[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const nameEnd = stat.lastIndexOf(")");
    const fields = stat.slice(nameEnd + 2).split(" ");
    if (fields[0] === "Z" || fields[0] === "X") return [];
    const name = stat.slice(stat.indexOf("(") + 1, nameEnd);
    return [{ pid: Number(pid), parent: Number(fields[1]), name, startedAt: fields[19] ?? "", cwd: cwdOf(pid) }];
  } catch {
    // It has just ended.
    return [];
  }
}

export function liveProcesses(): Process[] {
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? describe(name) : []));
}

export function descendantsOf(pid: number, all: readonly Process[] = liveProcesses()): Process[] {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);
}

export function isAmong(family: readonly Process[], { pid, startedAt }: Process): boolean {
  return family.some((member) => member.pid === pid && member.startedAt === startedAt);
}

export function isAlive(process: Process): boolean {
  return isAmong(describe(String(process.pid)), process);
}

export function kill({ pid }: Process): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended by itself.
  }
}

/** The engines under a process. Each is in a view, two processes down, and starts copies of itself to search files. */
export function enginesOf(pid: number, all: readonly Process[] = liveProcesses()): Process[] {
  const named = descendantsOf(pid, all).filter(({ name }) => name === "claude");
  return named.filter(({ parent }) => !named.some((other) => other.pid === parent));
}
