import { readdirSync, readFileSync } from "node:fs";

/**
 * Each command gets a limit on file locks of its own. Linux ignores that limit, but every process inherits it and none
 * can raise it, so it marks a command's whole family: through `setsid`, a double fork and an emptied environment.
 */
const MARK = /^Max file locks +\S+ +(\d+)/m;
const LISTENING = "0A";
/** As the names of the kernel's files end. */
const IP_VERSIONS = ["6", ""];

export interface BoxProcess {
  /** As the box counts. */
  pid: number;
  mark: number;
}

/** A file under `/proc` or `/sys`. Empty if its process or group has gone meanwhile. */
export function readKernelFile(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

export function markIn(folder: string): number {
  return Number(MARK.exec(readKernelFile(`${folder}/limits`))?.[1] ?? Number.POSITIVE_INFINITY);
}

/** The kernel writes an address in hexadecimal, in words of four bytes, each backwards. */
function loopbackFor(address: string): string {
  const bytes = Buffer.from(address, "hex").swap32();
  if (bytes.length === 16 && bytes[10] !== 0xff) return "[::1]";
  return bytes.at(-4) === 127 ? bytes.subarray(-4).join(".") : "127.0.0.1";
}

/** Commands are marked from here downwards. It is lower where Longrein itself runs in a box. */
export function highestMark(): number {
  return Math.min(markIn("/proc/self"), 2 ** 31) - 1;
}

/** A namespace's own `/proc`, read from outside. */
export class ProcessTable {
  readonly folder: string;
  readonly #highestMark = highestMark();

  /** `hostPid` is its first process. */
  constructor(hostPid: number) {
    this.folder = `/proc/${hostPid}/root/proc`;
  }

  /** The live processes that commands have started. */
  marked(): BoxProcess[] {
    return this.#pids()
      .map((pid) => ({ pid, mark: markIn(`${this.folder}/${pid}`) }))
      .filter(({ pid, mark }) => mark <= this.#highestMark && this.has(pid));
  }

  has(pid: number): boolean {
    return /^State:\s+[^ZX\s]/m.test(readKernelFile(`${this.folder}/${pid}/status`));
  }

  argumentsOf(pid: number): string[] {
    return readKernelFile(`${this.folder}/${pid}/cmdline`).replace(/\0$/, "").split("\0");
  }

  environmentOf(pid: number): Record<string, string> {
    const entries = readKernelFile(`${this.folder}/${pid}/environ`).split("\0").filter(Boolean);
    return Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s)));
  }

  /** The TCP ports that are listened on, each with the loopback address that reaches it. */
  listeners(): Map<number, string> {
    const rows = IP_VERSIONS.flatMap((version) => this.#tcpTable(version).split("\n"));
    const listening = rows.map((row) => row.trim().split(/\s+/)).filter(([, , , state]) => state === LISTENING);
    return new Map(
      listening.map(([, local = ""]) => {
        const [address = "", port = ""] = local.split(":");
        return [Number.parseInt(port, 16), loopbackFor(address)];
      }),
    );
  }

  /** How many TCP sockets are open. To list even none, the kernel walks the whole machine's table, which takes milliseconds. */
  countSockets(): number {
    return IP_VERSIONS.reduce((sum, version) => sum + (this.#countOf(version) ?? 0), 0);
  }

  /** Undefined on a kernel that keeps no count. */
  #countOf(version: string): number | undefined {
    const [, count] = /^TCP6?: inuse (\d+)/m.exec(readKernelFile(`${this.folder}/1/net/sockstat${version}`)) ?? [];
    return count === undefined ? undefined : Number(count);
  }

  #tcpTable(version: string): string {
    return this.#countOf(version) === 0 ? "" : readKernelFile(`${this.folder}/1/net/tcp${version}`);
  }

  #pids(): number[] {
    try {
      return readdirSync(this.folder).map(Number).filter(Number.isInteger);
    } catch {
      return [];
    }
  }
}
