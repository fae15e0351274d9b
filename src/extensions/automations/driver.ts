import { sql } from "kysely";
import { codeOf } from "../../protocol/errors.js";
import type { Core } from "../../runtime/core.js";
import { STORAGE_UNREACHABLE } from "../../store/store.js";
import { Routine } from "../../util/routine.js";
import { fireSchedules } from "./clock.js";
import { deleteOldFirings, IS_UNFINISHED, today, WORK_IS_OVER } from "./firings.js";
import { giveTurns } from "./queue.js";
import { declareFileAutomations, findAutomation, isKnown, withAutomation } from "./records.js";
import { Hold, HoldLost } from "./steps/hold.js";
import { RETRY_SECONDS, takeStep } from "./steps/take.js";
import { type AutomationRow, type FiringRow, tables } from "./tables.js";

const TICK_MS = 500;
const BEAT_MS = 2000;
/** A holder that shows no life for this long has died. */
const SILENCE_MS = 10_000;
const MAX_STEPS_AT_ONCE = 16;
const TIDY_MS = 3_600_000;
/** Well over the age at which a delivery is stale, since a firing's row is what keeps it from happening again. */
const KEPT_MS = 30 * 86_400_000;

type Seen = Pick<FiringRow, "id" | "automation_id" | "phase" | "holder" | "beat" | "attempts">;
type Unfinished = Seen & Pick<AutomationRow, "paused" | "planned_at" | "updated_at"> & { is_ripe: number };

function patienceWith({ holder, attempts }: Seen): number {
  if (holder !== null) return SILENCE_MS;
  return attempts === 0 ? 0 : (RETRY_SECONDS[Math.min(attempts, RETRY_SECONDS.length) - 1] ?? 0) * 1000;
}

/** Fires automations and sees their firings through. Every server has one, and they share the work by the database. */
export class Driver {
  readonly #routine: Routine;
  readonly #tidying: Routine;
  readonly #unsubscribe: () => void;
  readonly #working = new Map<string, Promise<void>>();
  /** Since when each has been as it is, by this process's own steady clock: no other clock has a say in a wait. */
  #unchanged = new Map<string, { beat: number; since: number }>();
  /** How each queue stood when it was last looked at. */
  #queues = new Map<string, string>();
  #prepared: Promise<void> | undefined;

  constructor(
    private readonly core: Core,
    private readonly onError: (error: unknown) => void,
  ) {
    const cutoff = (): string => new Date(Date.now() - KEPT_MS).toISOString();
    this.#routine = new Routine(() => this.#tick(), this.#report, TICK_MS);
    this.#tidying = new Routine(() => deleteOldFirings(core.store.db, cutoff()), this.#report, TIDY_MS);
    this.#unsubscribe = core.store.signals.subscribe(
      (signal) => signal.kind === "run" && signal.status === "completed" && this.#unchanged.size > 0 && this.wake(),
    );
    this.wake();
    this.#tidying.trigger();
  }

  /** Resolves once the file's automations can be found. */
  prepared(): Promise<void> {
    this.#prepared ??= this.#prepare().catch((error: unknown) => {
      this.#prepared = undefined;
      throw error;
    });
    return this.#prepared;
  }

  wake(): void {
    this.#routine.trigger();
  }

  async stop(): Promise<void> {
    this.#unsubscribe();
    await Promise.all([this.#routine.stop(), this.#tidying.stop()]);
    await Promise.all(this.#working.values());
  }

  readonly #report = (error: unknown): void => {
    if (!(error instanceof HoldLost) && codeOf(error) !== STORAGE_UNREACHABLE) this.onError(error);
  };

  async #prepare(): Promise<void> {
    const { db, dialect } = this.core.store;
    await declareFileAutomations(this.core, "server");
    // A SQLite home has one server, so the last one's holds need not wait to lapse.
    if (dialect === "sqlite")
      await tables(db).updateTable("firings").set({ holder: null }).where(IS_UNFINISHED).execute();
  }

  async #tick(): Promise<void> {
    const { core } = this;
    await this.prepared();
    if (core.draining) return;
    await fireSchedules(core);
    let firings = await this.#unfinished();
    if (await this.#giveTurns(firings)) firings = await this.#unfinished();

    const at = performance.now();
    const before = this.#unchanged;
    this.#unchanged = new Map();
    for (const { is_ripe, ...firing } of firings) {
      const { id, beat } = firing;
      const last = before.get(id);
      const since = last?.beat === beat ? last.since : at;
      this.#unchanged.set(id, { beat, since });
      const isFree = !this.#working.has(id) && this.#working.size < MAX_STEPS_AT_ONCE;
      if (is_ripe && isFree && at - since >= patienceWith(firing)) this.#begin(firing);
    }
  }

  /** Only where something has changed, since it takes a lock and a firing may wait for days. True if it looked anywhere. */
  async #giveTurns(firings: readonly Unfinished[]): Promise<boolean> {
    const queues = new Map<string, string>();
    for (const { automation_id: id, phase, paused, planned_at, updated_at } of firings)
      if (phase === "pending") queues.set(id, `${today()} ${paused} ${planned_at} ${updated_at}`);
    for (const { automation_id: id, id: firingId, phase } of firings)
      if (queues.has(id)) queues.set(id, `${queues.get(id)} ${firingId} ${phase}`);
    const changed = [...queues].filter(([id, queue]) => this.#queues.get(id) !== queue);
    for (const [id] of changed) await withAutomation(this.core, id, giveTurns);
    this.#queues = queues;
    return changed.length > 0;
  }

  #unfinished(): Promise<Unfinished[]> {
    const isRipe = sql<number>`case when phase = 'pending' then 0 when phase != 'running' or ${WORK_IS_OVER} then 1 else 0 end`;
    return tables(this.core.store.db)
      .selectFrom("firings")
      .innerJoin("automations", "automations.id", "firings.automation_id")
      .select(["firings.id", "automation_id", "phase", "holder", "beat", "attempts", isRipe.as("is_ripe")])
      .select(["paused", "planned_at", "updated_at"])
      .where(IS_UNFINISHED)
      .where(isKnown(this.core.settings))
      .orderBy("firings.created_at")
      .execute();
  }

  #begin(seen: Seen): void {
    const done = this.#work(seen)
      .catch((error: unknown) => void this.#report(error))
      .then((hasMoved) => {
        this.#working.delete(seen.id);
        if (hasMoved) this.wake();
      });
    this.#working.set(seen.id, done);
  }

  async #work(seen: Seen): Promise<boolean> {
    const { core } = this;
    const automation = await findAutomation(core, seen.automation_id);
    const hold = automation && (await Hold.take(core.store.db, seen));
    if (!automation || !hold) return false;
    const heart = new Routine(() => hold.save(), this.#report, BEAT_MS);
    return takeStep({ core, automation, hold, onError: this.onError }).finally(() => heart.stop());
  }
}
