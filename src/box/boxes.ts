import { mkdirSync } from "node:fs";
import type { Box } from "./box.js";
import { ThreadFolders } from "./folders.js";
import type { BoxHost } from "./host.js";
import { type Attendant, type BoxChange, GONE, lossOf, ThreadBox } from "./thread-box.js";

/** An idle box takes about 10 MB and whatever runs in it. Past this many, the longest idle goes early. */
const MAX_IDLE_BOXES = 128;
const SWEEP_MS = 250;

type Listener = (threadId: string, change: BoxChange) => void;

/** The boxes of one worker. */
export class Boxes {
  readonly #threads = new Map<string, ThreadBox>();
  readonly #listeners = new Set<Listener>();
  readonly #releasing = new Set<Promise<void>>();
  #timer: NodeJS.Timeout | undefined;

  /** There is no `host` where boxes cannot be made, and then there is never one. */
  constructor(
    private readonly host: BoxHost | undefined,
    private readonly idleSeconds: number,
    private readonly onError: (error: unknown) => void,
  ) {
    if (!host) return;
    for (const folder of [host.boxesPath, host.recordsFolder]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    ThreadFolders.removeAbandonedSpares(host.boxesPath).catch(onError);
  }

  live(threadId: string): Box | undefined {
    return this.#threads.get(threadId)?.live;
  }

  /** What commands have left running in the thread's box. Undefined if it has none. */
  async runningIn(threadId: string): Promise<string[] | undefined> {
    const thread = this.#threads.get(threadId);
    if (!thread?.live) return undefined;
    await thread.look().catch(this.onError);
    return thread.folders.state.running;
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Gives a run its thread's box, which is not idle until the run lets go of it with `leave`. */
  attend(threadId: string, attendant: Attendant): ThreadBox {
    const { host, onError } = this;
    if (!host) throw new Error("This process has no boxes.");
    const onChange = (change: BoxChange): void => {
      for (const listener of this.#listeners) listener(threadId, change);
    };
    const thread =
      this.#threads.get(threadId) ??
      new ThreadBox(ThreadFolders.of(host.boxesPath, threadId), host, { onChange, onError });
    this.#threads.set(threadId, thread);
    this.#timer ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
    thread.attendant = attendant;
    if (!thread.live)
      thread.folders.update(({ running, news }) => ({ running: [], news: [...news, ...lossOf(running, GONE)] }));
    return thread;
  }

  async leave(thread: ThreadBox): Promise<void> {
    thread.attendant = undefined;
    thread.leftAt = Date.now();
    await thread.look().catch(this.onError);
  }

  /** Ends the thread's processes and keeps its folders. `cause` completes "Processes were lost because". */
  release(threadId: string, cause = GONE): Promise<void> {
    const thread = this.#threads.get(threadId);
    if (!thread) return Promise.resolve();
    const released: Promise<void> = thread
      .release(cause)
      .catch(this.onError)
      .finally(() => {
        this.#releasing.delete(released);
        if (!thread.attendant && !thread.live && this.#threads.get(threadId) === thread) this.#threads.delete(threadId);
      });
    this.#releasing.add(released);
    return released;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    for (const threadId of this.#threads.keys()) void this.release(threadId, "Longrein was stopped");
    await Promise.all(this.#releasing);
  }

  #sweep(): void {
    const idle = [...this.#threads].filter(([, { attendant }]) => !attendant);
    // Those with the least to lose come first.
    idle.sort(([, a], [, b]) => Number(a.hasProcesses) - Number(b.hasProcesses) || a.usedAt - b.usedAt);
    for (const [index, [threadId, { usedAt, live }]] of idle.entries()) {
      if (!live || Date.now() - usedAt >= this.idleSeconds * 1000)
        void this.release(threadId, `the thread was idle for ${this.idleSeconds} seconds (sandbox.idleSeconds)`);
      else if (index < idle.length - MAX_IDLE_BOXES) void this.release(threadId, "other threads needed the room");
    }
    if (this.#threads.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
