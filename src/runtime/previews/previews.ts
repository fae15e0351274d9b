import type { Duplex } from "node:stream";
import type { Boxes } from "../../box/boxes.js";
import { LongreinError } from "../../protocol/errors.js";
import { findLiveBox } from "../../store/boxes.js";
import { Routine } from "../../util/routine.js";
import type { Context } from "../context.js";
import type { PreviewSite, PreviewTarget } from "./address.js";
import { type EndProcesses, HeldBoxes, notListening } from "./held-boxes.js";

const HOLDER_CHECK_MS = 2000;
const NO_SERVER =
  "No server in this process opens previews. Start one with createServer({ runtime }), or set previewUrl to that of one that shares this database.";

/** The ports of every thread's box, whichever process holds it. It checks nobody's rights. */
export class Previews {
  /** Set by a server of this process while it listens, for the callers that do not come through it. */
  served: PreviewSite | undefined;
  readonly #held: HeldBoxes | undefined;

  constructor(
    private readonly context: Pick<Context, "processId" | "settings" | "store" | "onError">,
    boxes: Boxes | undefined,
    end: EndProcesses,
  ) {
    this.#held = boxes && new HeldBoxes(context, boxes, end);
  }

  get site(): PreviewSite {
    const url = this.context.settings.previewUrl;
    return url === undefined ? (this.served ?? { unavailable: NO_SERVER }) : { url };
  }

  async ports(threadId: string): Promise<readonly number[]> {
    const record = await findLiveBox(this.context.store.db, threadId);
    if (record && record.holder !== this.context.processId) return record.ports;
    // The box itself is never behind, and one that ends while it is asked has no ports.
    return (await this.#held?.ports(threadId).catch(() => undefined)) ?? [];
  }

  async dial(target: PreviewTarget): Promise<Duplex> {
    const record = await findLiveBox(this.context.store.db, target.threadId);
    if (!record || record.holder === this.context.processId) {
      if (this.#held) return this.#held.dial(target);
      throw notListening(target.port);
    }
    if (!record.tunnel) {
      if (!record.ports.includes(target.port)) throw notListening(target.port);
      const message =
        "The worker that holds this thread's box could not open a port for previews. Its log has the cause. Check LONGREIN_WORKER_ADDRESS there.";
      throw new LongreinError("unavailable", "worker_unreachable", message);
    }
    const connection = await (await import("./tunnel.js")).dialThroughTunnel(record.tunnel, target);
    this.#cutWhenHolderIsGone(connection, target.threadId, record.holder);
    return connection;
  }

  async close(): Promise<void> {
    await this.#held?.close();
  }

  /** A machine that is paused or cut off closes nothing, so its connections would wait for ever. */
  #cutWhenHolderIsGone(connection: Duplex, threadId: string, holder: string): void {
    const check = async (): Promise<void> => {
      if ((await findLiveBox(this.context.store.db, threadId))?.holder !== holder) connection.destroy();
    };
    // While the database is away, nothing is known of the holder.
    const watch = new Routine(check, () => {}, HOLDER_CHECK_MS);
    connection.once("close", () => void watch.stop());
  }
}
