import type { Duplex } from "node:stream";
import type { Boxes } from "../../box/boxes.js";
import { codeOf, LongreinError } from "../../protocol/errors.js";
import { type Claim, deleteBox, lastClaims, renewBoxes, saveBox } from "../../store/boxes.js";
import { unfinishedRuns } from "../../store/runs.js";
import { STORAGE_UNREACHABLE } from "../../store/store.js";
import { Routine } from "../../util/routine.js";
import type { Context } from "../context.js";
import type { PreviewTarget } from "./address.js";
import type { Tunnel } from "./tunnel.js";

const RENEW_MS = 2000;
const MAX_CONNECTIONS_PER_BOX = 1024;

interface Held {
  /** The thread's latest claim when the box was first recorded. A later one by another process makes the box stale. */
  since?: Claim;
  /** The ports in its record, joined. Undefined while it has no record. */
  recorded?: string;
  /** As last read, so that a page's hundreds of requests do not each ask the box. */
  ports: readonly number[];
  connections: number;
}

/** Ends all that a thread has running in this process. */
export type EndProcesses = (threadId: string, cause: string) => Promise<void>;

export function notListening(port: number): LongreinError {
  const message = `Nothing listens on port ${port} in this thread's box. It may have stopped, or the box was released while idle. Ask the agent to start it again.`;
  return new LongreinError("not_found", "port_not_listening", message);
}

function isLater(claim: Claim, than: Claim): boolean {
  return (claim.position - than.position || claim.epoch - than.epoch) > 0;
}

/** Tells the other processes of this worker's boxes, lets them in, and ends a box that they ask it to or whose thread has moved or gone. */
export class HeldBoxes {
  readonly #held = new Map<string, Held>();
  readonly #upkeep: Routine;
  readonly #unsubscribe: () => void;
  #tunnel: Promise<Tunnel | undefined> | undefined;

  constructor(
    private readonly context: Pick<Context, "processId" | "settings" | "store" | "onError">,
    private readonly boxes: Boxes,
    private readonly end: EndProcesses,
  ) {
    this.#upkeep = new Routine(() => this.#bringUpToDate(), this.#report, RENEW_MS);
    const stopBoxes = boxes.subscribe((threadId, change) => {
      const held: Held = this.#held.get(threadId) ?? { connections: 0, ports: [] };
      held.ports = [];
      if (change === "started") held.since = undefined;
      this.#held.set(threadId, held);
      this.#upkeep.trigger();
    });
    const stopSignals = context.store.signals.subscribe((signal, fromElsewhere) => {
      const isOfThread = signal.kind === "run" || signal.kind === "thread";
      if (fromElsewhere && isOfThread && this.#held.has(signal.threadId)) this.#upkeep.trigger();
    });
    this.#unsubscribe = (): void => {
      stopBoxes();
      stopSignals();
    };
  }

  /** Undefined if this process has no box of the thread's. */
  async ports(threadId: string): Promise<readonly number[] | undefined> {
    const ports = await this.boxes.live(threadId)?.ports();
    const held = this.#held.get(threadId);
    if (held) held.ports = ports ?? [];
    return ports;
  }

  /** Only a port that a command listens on: the box's other ports lead to the proxy, and so to its credentials. */
  async dial({ threadId, port }: PreviewTarget): Promise<Duplex> {
    const box = this.boxes.live(threadId);
    const held = this.#held.get(threadId);
    const fail = (): never => {
      throw notListening(port);
    };
    if (!box || !held) return fail();
    if (!held.ports.includes(port) && !(await this.ports(threadId).catch(fail))?.includes(port)) return fail();
    if (held.connections >= MAX_CONNECTIONS_PER_BOX) {
      const message = `This thread's previews have ${MAX_CONNECTIONS_PER_BOX} connections open. Close some of them first.`;
      throw new LongreinError("rate_limited", "too_many_connections", message);
    }
    held.connections++;
    const connection = await box.dial(port).catch(() => {
      held.connections--;
      return fail();
    });
    return connection.on("error", () => connection.destroy()).once("close", () => held.connections--);
  }

  /** Call it once the boxes have ended. */
  async close(): Promise<void> {
    this.#unsubscribe();
    await this.#upkeep.stop();
    (await this.#tunnel)?.close();
    // What cannot be deleted now lapses by itself.
    await Promise.all([...this.#held.keys()].map((threadId) => this.#forget(threadId))).catch(this.#report);
  }

  readonly #report = (error: unknown): void => {
    if (codeOf(error) !== STORAGE_UNREACHABLE) this.context.onError(error, {});
  };

  async #bringUpToDate(): Promise<void> {
    const { store, processId } = this.context;
    const all = [...this.#held];
    if (all.length === 0) return;
    const renewed = await renewBoxes(store.db, processId);
    const claims = await lastClaims(
      store.db,
      all.map(([threadId]) => threadId),
    );
    for (const [threadId, held] of all) {
      const claim = claims.get(threadId);
      held.since ??= claim;
      const isOwner = claim?.owner === processId;
      const isStale = !claim || (!isOwner && isLater(claim, held.since ?? claim));
      const cause = renewed.get(threadId);
      // Whoever asked holds runs off the thread. If it has one, the asker has died.
      if (cause && (await unfinishedRuns(store.db, threadId)).length === 0)
        await this.end(threadId, cause).catch(this.#report);
      if (isStale) await this.boxes.release(threadId).catch(this.#report);
      if (!renewed.has(threadId)) held.recorded = undefined;
      // The record goes with the request in it, which is the answer.
      if (this.boxes.live(threadId) && !cause) await this.#record(threadId, held, isOwner);
      else await this.#forget(threadId);
    }
  }

  async #record(threadId: string, held: Held, isOwner: boolean): Promise<void> {
    const { store, processId } = this.context;
    // A box that cannot answer is ending. If it is not, the next turn asks again.
    const ports = await this.ports(threadId).catch(() => undefined);
    if (!ports || ports.join() === held.recorded) return;
    if (ports.length > 0) this.#tunnel ??= this.#openTunnel();
    const record = { holder: processId, ports, tunnel: (await this.#tunnel)?.address };
    if (!(await saveBox(store.db, threadId, record, isOwner))) return;
    if (ports.length > 0 || held.recorded) store.signals.publish({ kind: "thread", threadId });
    held.recorded = ports.join();
  }

  async #forget(threadId: string): Promise<void> {
    const { store, processId } = this.context;
    const held = this.#held.get(threadId);
    await deleteBox(store.db, threadId, processId);
    // A new box may have started meanwhile.
    if (!this.boxes.live(threadId)) this.#held.delete(threadId);
    if (held?.recorded) store.signals.publish({ kind: "thread", threadId });
  }

  /** Without one, previews still open through this process. */
  async #openTunnel(): Promise<Tunnel | undefined> {
    const { settings, store } = this.context;
    const { openTunnel } = await import("./tunnel.js");
    const address = settings.workerAddress ?? { host: store.localAddress?.() ?? "127.0.0.1", port: 0 };
    return openTunnel(address, (target) => this.dial(target)).catch((error: unknown) => void this.#report(error));
  }
}
