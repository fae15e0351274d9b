import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Boxes } from "../../box/boxes.js";
import { removeAbandonedScratch } from "../../box/scratch-root.js";
import { Switchboard } from "../../box/switchboard.js";
import type { EngineContext } from "../../engine/engine.js";
import type { Failure } from "../../engine/failures.js";
import { EnginePool } from "../../engine/pool.js";
import { Relay } from "../../engine/relay.js";
import { codeOf, LongreinError, messageOf } from "../../protocol/errors.js";
import { CliNotFoundError } from "../../sdk/index.js";
import { leavePlace } from "../../store/places.js";
import type { StoredRequest } from "../../store/records.js";
import { findRun, isParked, type RunRow, unfinishedRuns } from "../../store/runs.js";
import { STORAGE_FAILED, STORAGE_UNREACHABLE } from "../../store/store.js";
import { findThread, setupOfThread, type ThreadRow } from "../../store/threads.js";
import { isInside } from "../../util/paths.js";
import { type Context, SERVER_PREFIX } from "../context.js";
import { nextCopyAfter } from "../copies/threads.js";
import { hasOwnFolder } from "../own-folders.js";
import { planRun } from "../plan/plan.js";
import { boxHostOf } from "../plan/sight.js";
import type { Plan, PlannedThread } from "../plan/types.js";
import type { Shutdown } from "../run/attempt.js";
import { endRun, executeRun } from "../run/execute.js";
import { claimJob } from "../run/job.js";
import { RUN_TAKEN_OVER } from "../run/journal.js";
import { Admission } from "../tenants/admission.js";
import { rootOf } from "../tenants/root.js";
import { ImageRoom } from "./image-room.js";
import { tidyBoxes } from "./tidy-boxes.js";

const RETRY_MS = 1000;
/** A program sends its first prompt as soon as it has the thread. A person takes longer. */
const FIRST_PROMPT_MS = 50;

function failureCodeOf(error: unknown): string {
  if (error instanceof CliNotFoundError) return "engine_unavailable";
  return error instanceof LongreinError ? error.code : "internal_error";
}

export interface WorkerOptions {
  /** A short-lived process keeps no spare, and leaves tenants' runs to a server. */
  longLived: boolean;
}

/** Runs threads on this process's engines. */
export class Worker {
  readonly pool: EnginePool;
  readonly boxes: Boxes;
  readonly #stopTidying: () => Promise<void>;
  readonly #stopping = new AbortController();
  readonly #imageRoom: ImageRoom;
  readonly #admission: Admission | undefined;
  readonly #keepsSpares: boolean;
  /** New threads that have had no prompt yet. */
  readonly #expected = new Set<string>();
  #shutdown: Shutdown | undefined;

  private constructor(
    private readonly context: Context,
    private readonly relay: Relay,
    private readonly boxing: EngineContext["boxes"],
    options: WorkerOptions,
  ) {
    const { engines, env, model, sandbox } = context.settings;
    const report = (error: unknown): void => context.onError(error, {});
    const limits = { ...engines, spare: options.longLived ? engines.spare : 0 };
    this.#keepsSpares = limits.spare > 0;
    const { maxRetries, patienceSeconds, timeoutSeconds } = model;
    const path = env.PATH ?? process.env.PATH ?? "";
    const defaults = { env, path, maxRetries, patienceSeconds, timeoutSeconds, prices: context.settings.prices };
    this.pool = new EnginePool(limits, { relay, defaults, boxes: boxing }, report);
    this.boxes = new Boxes(boxing?.host, sandbox.idleSeconds, report);
    this.#stopTidying = tidyBoxes(context, this.boxes, this.pool);
    this.#imageRoom = new ImageRoom(context.store.db, this.#stopping.signal);
    this.#admission = options.longLived ? new Admission(context) : undefined;
    // Every thread that waits for an engine listens to it.
    setMaxListeners(0, this.#stopping.signal);
  }

  static async start(context: Context, options: WorkerOptions): Promise<Worker> {
    const { model, env } = context.settings;
    const relay = await Relay.start(model, env);
    removeAbandonedScratch().catch((error: unknown) => context.onError(error, {}));
    const programs = context.sandbox.boxPrograms;
    const boxing = programs && { host: boxHostOf(context.settings, programs), switchboard: await Switchboard.start() };
    const worker = new Worker(context, relay, boxing, options);
    await context.dispatcher.start((threadId, mayTake) => worker.#work(threadId, mayTake));
    return worker;
  }

  /** Has an engine ready for a new thread with these settings. It is only a head start, so a fault is left to the run. */
  async warmUp(thread: PlannedThread, request: Omit<StoredRequest, "prompt">, when: "soon" | "now"): Promise<void> {
    const plan = await planRun(this.context, thread, request).catch(() => undefined);
    if (!plan || this.#shutdown) return;
    if (when === "now") this.pool.reserve(plan);
    else this.pool.wantSpare(plan);
  }

  /** Warms up for a new thread, unless its first run comes at once: planning for both would only hold that up. */
  expect(thread: ThreadRow): void {
    if (!this.#keepsSpares) return;
    this.#expected.add(thread.id);
    const warmUp = (): unknown =>
      this.#expected.delete(thread.id) && !this.#shutdown && this.warmUp(thread, {}, "soon");
    setTimeout(warmUp, FIRST_PROMPT_MS).unref();
  }

  /** For the first quarter of `drainSeconds` runs go on; then only the tools that are running may finish. */
  async close(drainSeconds: number): Promise<void> {
    this.#shutdown = drainSeconds > 0 ? "draining" : "now";
    this.#stopping.abort();
    const after = (seconds: number, stage: Shutdown): NodeJS.Timeout =>
      setTimeout(() => {
        this.#shutdown = stage;
      }, seconds * 1000);
    const timers = drainSeconds > 0 ? [after(drainSeconds / 4, "holding"), after(drainSeconds, "now")] : [];
    await this.#admission?.stop();
    await this.context.dispatcher.close();
    for (const timer of timers) clearTimeout(timer);
    await this.#stopTidying();
    await this.pool.close();
    await this.boxes.close();
    this.boxing?.switchboard.close();
    this.relay.close();
  }

  async #warmUpNextCopy(thread: ThreadRow): Promise<void> {
    if (!this.#keepsSpares) return;
    const next = await nextCopyAfter(this.context, thread).catch(() => undefined);
    if (next) await this.warmUp(next, {}, "soon");
  }

  async #work(threadId: string, mayTake: (run: RunRow) => boolean): Promise<void> {
    const { signal } = this.#stopping;
    this.#expected.delete(threadId);
    /** A run that met a fault of ours, and is failed with it as soon as that can be written. */
    let doomed: { runId: string; failure: Failure } | undefined;
    while (!signal.aborted) {
      let run: RunRow | undefined;
      try {
        [run] = await unfinishedRuns(this.context.store.db, threadId);
        if (!run || isParked(run) || !mayTake(run) || !(await this.#serves(run))) return;
        await this.#advance(run, doomed?.runId === run.id ? doomed.failure : undefined);
      } catch (error) {
        if (signal.aborted || codeOf(error) === RUN_TAKEN_OVER) return;
        this.context.onError(error, { runId: run?.id });
        const code = failureCodeOf(error);
        if (run && doomed?.runId !== run.id && !(await this.#outlasts(run, code))) {
          doomed = { runId: run.id, failure: { code, message: messageOf(error) } };
        }
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      }
    }
  }

  /** One that waits for a person needs nothing written until they answer, so a full disk must not cost them the run. */
  async #outlasts(run: RunRow, code: string): Promise<boolean> {
    if (code !== STORAGE_FAILED) return code === STORAGE_UNREACHABLE;
    const stored = await findRun(this.context.store.db, run.id).catch(() => run);
    return stored?.status === "waiting";
  }

  /** Another process's run may be in a folder, or of an agent, that only a process with its settings can serve. */
  async #serves(run: RunRow): Promise<boolean> {
    const { processId, store, settings } = this.context;
    if (run.owner === processId || run.cancel_requested) return true;
    const thread = await findThread(store.db, run.thread_id);
    // No other process will come for an earlier server's run, so it fails rather than wait for ever for its agent.
    const isHeir = [processId, run.owner ?? processId].every((id) => id.startsWith(SERVER_PREFIX));
    return (
      thread !== undefined &&
      (hasOwnFolder(thread) || isInside(rootOf(settings, thread.tenant), thread.workspace)) &&
      (isHeir || settings.agents.has(thread.agent) || setupOfThread(thread).agent !== undefined)
    );
  }

  async #advance(run: RunRow, failure: Failure | undefined): Promise<void> {
    const work = async (): Promise<void> => {
      const claimed = await claimJob(this.context, run);
      if (!claimed) return;
      const { job, request } = claimed;
      try {
        if (failure) return await endRun(job, { kind: "failed", ...failure });
        // The next step of a flow works in the same copy.
        if (job.thread.branch && run.position === 1 && run.next_seq === 0 && !request.needs)
          void this.#warmUpNextCopy(job.thread);
        const plan = (): Promise<Plan> => planRun(this.context, job.thread, request, run);
        await executeRun(job, { plan, pool: this.pool, boxes: this.boxes, shutdown: () => this.#shutdown });
      } finally {
        job.files.release();
      }
      if (!job.thread.tenant) return;
      await leavePlace(this.context.store.db, run.id);
      this.#admission?.look();
    };
    // Ending a run takes no engine.
    if (failure || run.cancel_requested) return work();
    await this.#imageRoom.hold(run.id, () => this.pool.slots.hold(work, this.#stopping.signal));
  }
}
