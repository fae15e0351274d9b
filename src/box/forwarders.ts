import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { LongreinError } from "../protocol/errors.js";
import { IN_BOX, PROXY } from "./paths.js";
import type { ProcessTable } from "./processes.js";
import type { Supervisor } from "./supervisor.js";

/**
 * About 20 seconds of ever rarer looks. Each takes the kernel a millisecond or two, so many boxes that start at once must
 * not crowd out what they wait for; and they are counted, not timed, so that a stall of this process fails none.
 */
const LISTEN_LOOKS = 280;
const DIAL_MS = 10_000;
/** Below it, listening takes a privilege that the box lacks. */
const LOWEST_PORT = 1024;
/** socat would otherwise hang up half a second after one side has finished sending. */
const SOCAT = ["-b", "65536", "-t", "600"];

/** Carries connections between the box's loopback and Longrein, through sockets in folders that the box is shown. */
export class Forwarders {
  /** What each of Longrein's own ports leads to. */
  readonly #ownPorts = new Map<number, string>();
  #dials = 0;
  #opened: Promise<void> | undefined;
  #isOpen = false;

  /** The host's `loopbackPorts` are reached through the proxy. */
  constructor(
    private readonly supervisor: Supervisor,
    private readonly table: ProcessTable,
    private readonly controlFolder: string,
    { proxySocket, loopbackPorts }: { proxySocket: string; loopbackPorts: readonly number[] },
  ) {
    for (const port of loopbackPorts.filter((each) => each >= LOWEST_PORT))
      this.#ownPorts.set(port, `PROXY:${PROXY.host}:127.0.0.1:${port},proxyport=${PROXY.port},nodelay`);
    this.#ownPorts.set(PROXY.port, `UNIX-CONNECT:${proxySocket}`);
  }

  /** Resolves when Longrein's ports answer in the box. It costs nothing unless one is known to have closed. */
  open(): Promise<void> {
    this.#opened ??= this.#open().catch((error: unknown) => {
      this.#opened = undefined;
      throw error;
    });
    return this.#opened;
  }

  /** For after they have been killed. */
  closed(): void {
    this.#opened = undefined;
    this.#isOpen = false;
  }

  /** What commands listen on, in order. */
  ports(): number[] {
    // Most of the time the forwarders are alone in the box, and a count shows that they all still listen.
    if (this.#isOpen && this.table.countSockets() === this.#ownPorts.size && this.table.marked().length === 0)
      return [];
    const listening = this.table.listeners();
    if (this.#isOpen && this.#missingFrom(listening).length > 0) this.closed();
    return [...listening.keys()].filter((port) => !this.#ownPorts.has(port)).sort((a, b) => a - b);
  }

  async dial(port: number): Promise<Duplex> {
    const address = this.#ownPorts.has(port) ? undefined : this.table.listeners().get(port);
    const refusal = new LongreinError("unavailable", "port_closed", `Nothing answers on port ${port} of this thread.`);
    if (!address) throw refusal;
    const name = `dial-${this.#dials++}`;
    const server = createServer({ allowHalfOpen: true });
    try {
      await once(server.listen(join(this.controlFolder, name)), "listening");
      const target = `${address.startsWith("[") ? "TCP6" : "TCP4"}:${address}:${port},nodelay`;
      // In this order, a port that refuses shows as a connection that closes at once.
      this.supervisor.join(...SOCAT, `UNIX-CONNECT:${IN_BOX.control}/${name}`, target);
      const [socket] = await once(server, "connection", { signal: AbortSignal.timeout(DIAL_MS) }).catch(() => {
        throw refusal;
      });
      return socket;
    } finally {
      server.close();
    }
  }

  #missingFrom(listening: ReadonlyMap<number, string>): [port: number, target: string][] {
    return [...this.#ownPorts].filter(([port]) => !listening.has(port));
  }

  async #open(): Promise<void> {
    const started = new Set<number>();
    for (let looks = 0; looks < LISTEN_LOOKS; await sleep(2 + looks++ / 2)) {
      const missing = this.#missingFrom(this.table.listeners());
      this.#isOpen = missing.length === 0;
      if (this.#isOpen) return;
      for (const [port, target] of missing.filter(([each]) => !started.has(each))) {
        started.add(port);
        this.supervisor.join(
          ...SOCAT,
          `TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=1024,nodelay`,
          target,
        );
      }
    }
    throw new Error("socat did not start in it.");
  }
}
