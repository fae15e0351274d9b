import { ThreadFolders } from "../box/folders.js";
import { Semaphore } from "../util/semaphore.js";
import { removeEngineFolder, removeMountPoints } from "../workspaces/sandbox-litter.js";
import { Engine, type EngineContext, type SavedSession } from "./engine.js";
import type { HostedTool } from "./hosted-tools.js";
import type { EngineSpec } from "./options.js";

/** Starting an engine takes a core for a moment, so a spare waits for runs to end, but not for ever. */
const SPARE_DELAY_MS = { quiet: 25, longest: 3000 };

const RESERVATION_MS = 600_000;

export interface PoolLimits {
  spare: number;
  max: number;
  idleSeconds: number;
}

export interface EngineOrder {
  spec: EngineSpec;
  tools: readonly HostedTool[];
}

function keyOf(spec: EngineSpec): string {
  return JSON.stringify(spec);
}

/** A thread's engine goes on when a topic changes, since the model is told of that in a message. */
function keyBesidesTopics(spec: EngineSpec): string {
  return keyOf({ ...spec, systemPrompt: { ...spec.systemPrompt, topics: {} } });
}

/** Keeps engines warm within a cap: one for each recent thread, and spares for the most recently used set-ups. */
export class EnginePool {
  /** A run holds one for as long as it has an engine. The queue is first come, first served. */
  readonly slots: Semaphore;
  readonly #busy = new Set<Engine>();
  /** The longest idle first. */
  readonly #idle = new Map<Engine, NodeJS.Timeout>();
  readonly #spares = new Set<Engine>();
  /** The spares that were started for one particular run. */
  readonly #reserved = new Map<Engine, NodeJS.Timeout>();
  /** Every engine whose process may still exist. */
  readonly #all = new Set<Engine>();
  /** Workspaces where an engine was killed, and that have not been tidied since. */
  readonly #littered = new Set<string>();
  /** The set-ups that deserve a spare, the most recent first. */
  #wanted: EngineOrder[] = [];
  #spareTimer: NodeJS.Timeout | undefined;
  #spareDueAt: number | undefined;
  #closed = false;

  constructor(
    private readonly limits: PoolLimits,
    private readonly context: EngineContext,
    private readonly onError: (error: unknown) => void,
  ) {
    this.slots = new Semaphore(limits.max);
  }

  get counts(): { busy: number; idle: number; spare: number } {
    return { busy: this.#busy.size, idle: this.#idle.size, spare: this.#spares.size };
  }

  /** The thread's live engine, if it is the one that wrote the transcript last and its set-up still holds. */
  takeLive(threadId: string, engineId: string | null, spec: EngineSpec, prefixKey: string): Engine | undefined {
    const engine = this.#idleEngineOf(threadId);
    if (!engine) return undefined;
    const fits = engine.binding?.prefixKey === prefixKey && keyBesidesTopics(engine.spec) === keyBesidesTopics(spec);
    if (engine.isUsable && engine.id === engineId && fits) return this.#markBusy(engine);
    void this.discard(engine);
    return undefined;
  }

  /** A spare if there is one for a new conversation; otherwise a new engine. */
  takeNew(order: EngineOrder, threadId: string, session: SavedSession | undefined): Engine {
    // A spare comes with folders of its own, which only a thread that has none can take.
    const boxesPath = order.spec.box && this.context.boxes?.host.boxesPath;
    const isNew = !session && !(boxesPath && ThreadFolders.of(boxesPath, threadId).exists);
    const spare = isNew ? this.#spareFor(order.spec) : undefined;
    if (spare) return this.#markBusy(spare);
    this.#makeRoom([...this.#spares]);
    return this.#markBusy(this.#start(order, { threadId, session }));
  }

  /** Keeps the engine for its thread's next run. */
  release(engine: Engine): void {
    if (!engine.alive || this.#closed) return void this.discard(engine);
    engine.detach();
    this.#forget(engine);
    const timer = setTimeout(
      () => {
        if (engine.backgroundTasks > 0) timer.refresh();
        else void this.discard(engine);
      },
      Math.max(this.limits.idleSeconds * 1000, engine.backgroundTasks > 0 ? 1000 : 0),
    );
    this.#idle.set(engine, timer);
    this.tidy(engine.spec, { afterKill: false });
    this.#scheduleSpares();
  }

  async discard(engine: Engine): Promise<void> {
    const mayHaveCommands = !this.#spares.has(engine) && (!this.#idle.has(engine) || engine.backgroundTasks > 0);
    this.#forget(engine);
    await engine.close();
    this.tidy(engine.spec, { afterKill: mayHaveCommands });
    this.#scheduleSpares();
  }

  hasBackgroundTasks(threadId: string): boolean {
    return (this.#idleEngineOf(threadId)?.backgroundTasks ?? 0) > 0;
  }

  async dropThread(threadId: string): Promise<void> {
    const engine = this.#idleEngineOf(threadId);
    if (engine) await this.discard(engine);
  }

  /** Asks for a spare with this set-up, to be started when runs allow. */
  wantSpare(order: EngineOrder): void {
    const others = this.#wanted.filter(({ spec }) => keyOf(spec) !== keyOf(order.spec));
    this.#wanted = [order, ...others].slice(0, this.limits.spare);
    this.#scheduleSpares();
  }

  /** Starts an engine at once for one run that is known to be coming. It does not count against `spare`. */
  reserve(order: EngineOrder): void {
    if (this.#closed || this.#spareFor(order.spec) || !this.#makeRoom()) return;
    const engine = this.#start(order);
    this.#spares.add(engine);
    this.#reserved.set(engine, setTimeout(() => void this.discard(engine), RESERVATION_MS).unref());
  }

  /** Removes what the sandbox left in the workspace, unless a command may still be using it. */
  tidy({ workspace, sandbox }: EngineSpec, { afterKill }: { afterKill: boolean }): void {
    if (!sandbox) return;
    if (afterKill) this.#littered.add(workspace);
    const working = [...this.#busy, ...[...this.#idle.keys()].filter((engine) => engine.backgroundTasks > 0)];
    if (working.some(({ spec }) => spec.workspace === workspace)) return;
    if (this.#littered.delete(workspace)) removeMountPoints(workspace);
    removeEngineFolder(workspace);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#spareTimer);
    await Promise.all([...this.#all].map((engine) => this.discard(engine)));
  }

  #idleEngineOf(threadId: string): Engine | undefined {
    return [...this.#idle.keys()].find((engine) => engine.binding?.threadId === threadId);
  }

  #spareFor(spec: EngineSpec): Engine | undefined {
    const key = keyOf(spec);
    const spare = [...this.#spares].find((engine) => engine.alive && keyOf(engine.spec) === key);
    if (!spare || spare.isUsable) return spare;
    void this.discard(spare);
    return undefined;
  }

  #start({ spec, tools }: EngineOrder, thread?: { threadId: string; session?: SavedSession }): Engine {
    const engine = new Engine(spec, tools, this.context, thread);
    this.#all.add(engine);
    void engine.ended.then(() => {
      // A spare that dies by itself would only die again; the next run will say why.
      if (this.#spares.has(engine)) this.#wanted = this.#wanted.filter((order) => keyOf(order.spec) !== keyOf(spec));
      this.#forget(engine);
      this.#all.delete(engine);
    });
    return engine;
  }

  #markBusy(engine: Engine): Engine {
    this.#forget(engine);
    this.#busy.add(engine);
    this.#scheduleSpares();
    return engine;
  }

  #forget(engine: Engine): void {
    clearTimeout(this.#idle.get(engine) ?? this.#reserved.get(engine));
    for (const group of [this.#busy, this.#idle, this.#spares, this.#reserved]) group.delete(engine);
  }

  /** Frees a place by ending the longest idle engine, or else one of `others`; a background command goes last. */
  #makeRoom(others?: Engine[]): boolean {
    if (this.#busy.size + this.#idle.size + this.#spares.size < this.limits.max) return true;
    const idle = [...this.#idle.keys()];
    const resting = idle.filter((engine) => engine.backgroundTasks === 0);
    // A spare never displaces the engine of the latest thread, whose follow-up is as likely as a new thread.
    const [victim] = others ? [...resting, ...others, ...idle] : resting.slice(0, -1);
    if (victim) void this.discard(victim);
    return victim !== undefined;
  }

  #scheduleSpares(): void {
    clearTimeout(this.#spareTimer);
    if (this.#closed || this.#wanted.length === 0) return;
    this.#spareDueAt ??= Date.now() + SPARE_DELAY_MS.longest;
    const untilDue = Math.max(0, this.#spareDueAt - Date.now());
    const delay = this.#busy.size > 0 ? untilDue : Math.min(untilDue, SPARE_DELAY_MS.quiet);
    this.#spareTimer = setTimeout(() => this.#startSpares(), delay).unref();
  }

  #startSpares(): void {
    this.#spareDueAt = undefined;
    if (this.#closed) return;
    const wanted = new Set(this.#wanted.map(({ spec }) => keyOf(spec)));
    for (const spare of this.#spares)
      if (!this.#reserved.has(spare) && !wanted.has(keyOf(spare.spec))) void this.discard(spare);
    try {
      for (const order of this.#wanted) {
        if (this.#spareFor(order.spec) || !this.#makeRoom()) continue;
        const spare = this.#start(order);
        this.#spares.add(spare);
        spare.prime();
      }
    } catch (error) {
      this.#wanted = [];
      this.onError(error);
    }
  }
}
