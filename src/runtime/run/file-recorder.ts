import { randomUUID } from "node:crypto";
import { messageOf } from "../../protocol/errors.js";
import { insertStep, stepsOfThread } from "../../store/file-steps.js";
import type { Reach } from "../../store/records.js";
import { fromJson, now } from "../../store/schema.js";
import { identityOf } from "../../workspaces/checkpoints/identity.js";
import { checkpointLabel, UNSAVED } from "../changes/labels.js";
import type { LastKnown, Observer, StepLog } from "../changes/observer.js";
import { editsOfReleasedRun, isReleasedRun } from "../changes/released-runs.js";
import type { Context } from "../context.js";
import type { Journal } from "./journal.js";

const NO_REACH: Reach = { anywhere: false, paths: [] };

/** Records which files a claimed run changes. A failure costs the undo and not the run, so no method rejects. */
export class FileRecorder {
  #attached: Promise<Observer | undefined> | undefined;
  /** From when it is taken over until it is handed back. */
  #observer: Observer | undefined;
  #isAttached = false;
  #isReleased = false;
  /** When the run was claimed. */
  readonly #hadCheckpoint: boolean;

  constructor(
    private readonly context: Context,
    private readonly journal: Journal,
    private readonly folder: string,
  ) {
    this.#hadCheckpoint = journal.run.checkpoint_before !== null;
  }

  /** Before a call that could change `paths`, or any file. The run's first such call waits for a checkpoint. */
  async open(toolId: string, paths: readonly string[] | undefined, isBackgroundRunning: () => boolean): Promise<void> {
    const observer = await this.#attach();
    if (!observer) return;
    observer.isBackgroundRunning = isBackgroundRunning;
    await observer.open(toolId, paths);
  }

  /** Begins that checkpoint ahead of a call that is known to be coming. */
  prepare(): void {
    void this.#attach();
  }

  /** When calls have ended, or been refused after all. */
  async close(toolIds: readonly string[], options?: { leavesProcess: boolean }): Promise<void> {
    if (this.#isAttached) await this.#observer?.close(toolIds, options);
  }

  /** After a pause or a crash, accounts for what changed meanwhile. */
  async resume(): Promise<void> {
    if (this.#hadCheckpoint) await this.#attach();
  }

  /** As the run ends or pauses. */
  async leave({ isOver }: { isOver: boolean }): Promise<void> {
    const { id, thread_id } = this.journal.run;
    await this.resume();
    // A cancel does not wait for a first checkpoint that no call has used.
    if (!this.#isAttached) return this.release();
    const log = this.context.observers.logAfter(thread_id, id, { isLate: isOver });
    const checkpoint = await this.#observer?.detach(checkpointLabel(id, "after"), log);
    this.#observer = undefined;
    if (checkpoint && isOver) this.journal.update({ checkpoint_after: checkpoint });
  }

  /** When the claim is over, however it went. */
  release(): void {
    this.#isReleased = true;
    this.#observer?.dismiss();
  }

  #attach(): Promise<Observer | undefined> {
    this.#attached ??= this.#begin().catch((error: unknown) => void this.#giveUp(error));
    return this.#attached;
  }

  async #begin(): Promise<Observer | undefined> {
    const { context, journal, folder } = this;
    const { run } = journal;
    const earlier = run.checkpoint_before;
    if (earlier === UNSAVED) return undefined;
    if (isReleasedRun(run)) await this.#convert();
    const log: StepLog = {
      runId: run.id,
      isLate: false,
      add: (row) => journal.write((trx) => insertStep(trx, row)),
      setReach: (reach) => journal.update({ reach: JSON.stringify(reach) }),
      giveUp: (error) => this.#giveUp(error),
    };
    if (this.#isReleased) return undefined;
    const observer = context.observers.for(run.thread_id, folder, log);
    this.#observer = observer;
    const label = checkpointLabel(run.id, earlier === null ? "before" : "now");
    const checkpoint = await observer.attach(label, log, earlier === null ? undefined : () => this.#lastKnown(earlier));
    if (checkpoint === undefined || this.#isReleased) return undefined;
    if (earlier === null) journal.update({ checkpoint_before: checkpoint });
    this.#isAttached = true;
    return observer;
  }

  async #lastKnown(checkpoint: string): Promise<LastKnown> {
    const { run } = this.journal;
    await Promise.all([this.journal.flush(), this.context.observers.written]);
    const rows = await stepsOfThread(this.context.store.db, run.thread_id, run.id);
    return {
      checkpoint,
      edits: rows.flatMap(({ step }) => step.edits ?? []),
      reach: run.reach === null ? NO_REACH : fromJson(run.reach),
      at: Date.parse(rows.at(-1)?.ended_at ?? run.created_at),
    };
  }

  /** Gives a run that the first release began a step for what it has done so far. */
  async #convert(): Promise<void> {
    const { context, journal, folder } = this;
    const { id, thread_id, created_at } = journal.run;
    const snapshot = (): Promise<string> => context.checkpoints.snapshot(folder, checkpointLabel(id, "after"));
    const edits = await editsOfReleasedRun(context, folder, journal.run, snapshot);
    context.checkpoints.open(folder).store.pin(thread_id, edits);
    const step = { by: "command" as const, identity: identityOf(folder), edits };
    const row = { id: randomUUID(), thread_id, run_id: id, folder, began_at: created_at, ended_at: now(), step };
    journal.write((trx) => insertStep(trx, row));
    journal.update({ reach: JSON.stringify(NO_REACH) });
  }

  #giveUp(error: unknown): void {
    if (this.#isReleased || this.journal.run.checkpoint_before === UNSAVED) return;
    this.journal.notice(`This run's changes cannot be shown or undone: ${messageOf(error)}`);
    this.journal.update({ checkpoint_before: UNSAVED });
  }
}
