import { setImmediate as nextTurn } from "node:timers/promises";
import type { AuditEntry } from "../../protocol/audit.js";
import { LongreinError } from "../../protocol/errors.js";
import type { EventDraft } from "../../protocol/events.js";
import type { RunStatus } from "../../protocol/runs.js";
import type { LoggedEvent } from "../../store/events.js";
import type { RunRow } from "../../store/runs.js";
import { type Db, now } from "../../store/schema.js";
import type { Signal } from "../../store/signals.js";
import { addSpending, spentByRuns } from "../../store/spending.js";
import type { ThreadRow } from "../../store/threads.js";
import { saveUnredacted } from "../../store/unredacted-calls.js";
import { whenReachable } from "../../store/when-reachable.js";
import { addSpent, NOTHING_SPENT, type Spent, spentSince } from "../../util/spent.js";
import type { Context } from "../context.js";
import { withoutSecrets } from "../redact.js";
import type { Recap } from "./recap.js";
import { StreamRedactor } from "./stream-redactor.js";

export const RUN_TAKEN_OVER = "run_taken_over";

/** Well under the time that another worker waits before it takes a run over. */
const RECENT_MS = 5000;

export function takenOver(): LongreinError {
  return new LongreinError("conflict", RUN_TAKEN_OVER, "Another process has taken the run over.");
}

export type CallAudit = Omit<
  AuditEntry,
  "at" | "runId" | "threadId" | "agent" | "workingDirectory" | "tenant" | "startedBy"
>;

interface Batch {
  events: LoggedEvent[];
  audit: string[];
  changes: Partial<RunRow>;
  writes: ((trx: Db) => Promise<unknown>)[];
  signals: Signal[];
  durable: boolean;
}

type JournalContext = Pick<Context, "store" | "commits" | "hub" | "hooks" | "closed" | "secrets" | "redact">;

/**
 * The only writer of a claimed run. What is recorded in one turn of the event loop is committed as one transaction,
 * and reaches watchers only afterwards. Once a commit fails, nothing more is written.
 */
export class Journal {
  readonly #failure = new AbortController();
  readonly #streams: StreamRedactor;
  #committedSeq: number;
  /** When a commit last found the run to be this process's. By the wall clock, which counts a suspended machine's time. */
  #heldAt = 0;
  #batch: Batch | undefined;
  #written: Promise<void> = Promise.resolve();

  /** `run` and `spent` are kept up to date with what is recorded here. */
  constructor(
    private readonly context: JournalContext,
    readonly run: RunRow,
    private readonly thread: ThreadRow,
    readonly recap: Recap,
    public spent: Spent,
    /** Those of the thread's vaults and stored environment. */
    readonly secrets: readonly string[] = [],
  ) {
    this.#committedSeq = run.next_seq;
    this.#streams = new StreamRedactor(() => [...context.secrets(), ...secrets]);
  }

  /** Aborts, with the cause, when a commit fails or the run has been taken over. */
  get failed(): AbortSignal {
    return this.#failure.signal;
  }

  emit(draft: EventDraft): void {
    for (const safe of this.#streams.filter(draft)) this.#record(safe);
  }

  notice(message: string): void {
    this.emit({ type: "run.notice", payload: { message } });
  }

  audit(entry: CallAudit): void {
    const { run, thread } = this;
    const about = { runId: run.id, threadId: thread.id, agent: thread.agent, workingDirectory: thread.workspace };
    this.#open().audit.push(
      this.context.redact(
        JSON.stringify({
          at: now(),
          ...about,
          tenant: thread.tenant ?? undefined,
          startedBy: run.started_by,
          ...withoutSecrets(this.secrets, entry),
        }),
      ),
    );
  }

  update(changes: Partial<RunRow>): void {
    Object.assign(this.run, changes);
    Object.assign(this.#open().changes, changes);
  }

  setStatus(status: RunStatus): void {
    if (status === this.run.status) return;
    this.update({ status });
    this.announce({ kind: "run", runId: this.run.id, threadId: this.thread.id, status });
  }

  spend(amount: Spent): void {
    if (amount.costUsd === 0 && Object.values(amount.usage).every((tokens) => tokens === 0)) return;
    this.spent = addSpent(this.spent, amount);
    this.bill();
  }

  /** Brings the usage figures up to date. They count the run from the first time, whether or not it has spent anything. */
  bill(): void {
    const total = this.spent;
    const { id, agent, workspace, user_id, tenant } = this.thread;
    const spender = { run_id: this.run.id, thread_id: id, agent, workspace, user_id, tenant };
    // By difference, since a commit whose answer was lost is made again.
    this.write(async (trx) => {
      const stored = (await spentByRuns(trx, [spender.run_id])).get(spender.run_id) ?? NOTHING_SPENT;
      await addSpending(trx, spender, spentSince(stored, total));
    });
  }

  write(work: (trx: Db) => Promise<unknown>): void {
    this.#open().writes.push(work);
  }

  /** Makes the next commit wait for the disk, so that a power cut cannot undo it. */
  makeDurable(): void {
    this.#open().durable = true;
  }

  /** Published after the commit. */
  announce(signal: Signal): void {
    this.#open().signals.push(signal);
  }

  /** Resolves when everything recorded so far is committed. */
  async flush(): Promise<void> {
    await this.#written;
    this.failed.throwIfAborted();
  }

  /** Like `flush`, but a process that was paused since its last commit first makes sure that it still has the run. */
  async flushAndHold(): Promise<void> {
    await this.flush();
    while (Date.now() - this.#heldAt > RECENT_MS) {
      this.#open();
      await this.flush();
    }
  }

  #record(draft: EventDraft): void {
    const { type, payload, parentToolId } = draft;
    const asGiven = { v: 1, runId: this.run.id, seq: this.run.next_seq++, at: now(), type, parentToolId, payload };
    const event = { ...asGiven, payload: withoutSecrets(this.secrets, payload) };
    this.recap.apply(draft);
    const json = this.context.redact(JSON.stringify(event));
    this.#open().events.push({ seq: event.seq, type, json });
    if (type === "ui.tool.call" && json !== JSON.stringify(asGiven))
      this.write((trx) => saveUnredacted(trx, this.run.id, payload.toolId, payload.input));
    for (const each of this.context.hooks) this.#open().writes.push(...(each.onEvent?.(event, this.thread.id) ?? []));
  }

  #open(): Batch {
    if (this.#batch) return this.#batch;
    const batch: Batch = { events: [], audit: [], changes: {}, writes: [], signals: [], durable: false };
    this.#batch = batch;
    this.#written = this.#written
      .then(async () => {
        await nextTurn();
        this.#batch = undefined;
        if (!this.failed.aborted) await this.#commit(batch);
      })
      .catch((error: unknown) => this.#failure.abort(error));
    return batch;
  }

  async #commit(batch: Batch): Promise<void> {
    const { store, commits, hub, closed } = this.context;
    const commit = { ...batch, claim: { id: this.run.id, epoch: this.run.epoch, next_seq: this.#committedSeq } };
    await whenReachable(closed, async (retried) => {
      const askedAt = Date.now();
      if (!(await (retried ? commits.retry(commit) : commits.add(commit)))) throw takenOver();
      this.#heldAt = askedAt;
    });
    this.#committedSeq += batch.events.length;
    hub.committed(this.run.id, batch.events);
    if (batch.events.length > 0)
      store.signals.publish({ kind: "events", runId: this.run.id, lastSeq: this.#committedSeq - 1 });
    for (const signal of batch.signals) store.signals.publish(signal);
  }
}
