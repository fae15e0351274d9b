import { codeOf } from "../protocol/errors.js";
import { appendAudit } from "./audit.js";
import { insertEventsOfRuns, type LoggedEvent } from "./events.js";
import { advanceClaimedRuns, type Claim, findRun, type RunRow, updateClaimedRun } from "./runs.js";
import type { Db } from "./schema.js";
import { STORAGE_FAILED, STORAGE_UNREACHABLE, type Store } from "./store.js";

const MAX_COMMITS_PER_GROUP = 100;

/** What one run stores at once, whole or not at all. */
export interface RunCommit {
  claim: Claim;
  events: readonly LoggedEvent[];
  /** Entries as JSON. */
  audit: readonly string[];
  changes: Partial<RunRow>;
  /** Each may be called again after a rollback. */
  writes: readonly ((trx: Db) => Promise<unknown>)[];
  durable: boolean;
}

interface Queued {
  commit: RunCommit;
  resolve(isHeld: boolean): void;
  reject(error: unknown): void;
}

/**
 * Stores the commits of this process's runs. The audit chain has one lock, which is held until the disk has answered,
 * so the commits that add to it could only go one after another. Instead, those that arrive during one transaction
 * share the next. None waits for company.
 */
export class RunCommits {
  readonly #queue: Queued[] = [];
  #isDraining = false;

  constructor(private readonly store: Store) {}

  /** False, with nothing stored, if the claim is lost. A run has one commit under way at a time. */
  add(commit: RunCommit): Promise<boolean> {
    if (commit.audit.length === 0) return this.#alone(commit);
    return new Promise((resolve, reject) => {
      this.#queue.push({ commit, resolve, reject });
      if (!this.#isDraining) void this.#drain();
    });
  }

  /** For a commit whose connection broke, perhaps after it went through. It goes alone, in case it was the cause. */
  async retry(commit: RunCommit): Promise<boolean> {
    if (await this.#alone(commit)) return true;
    const stored = await findRun(this.store.db, commit.claim.id);
    return stored?.epoch === commit.claim.epoch && stored.next_seq === seqAfter(commit);
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#queue.length > 0) await this.#together(this.#queue.splice(0, MAX_COMMITS_PER_GROUP));
    this.#isDraining = false;
  }

  async #together(group: readonly Queued[]): Promise<void> {
    try {
      const held = await this.#transact(group.map(({ commit }) => commit));
      for (const { commit, resolve } of group) resolve(held.includes(commit));
    } catch (error) {
      const isEveryones = group.length === 1 || [STORAGE_FAILED, STORAGE_UNREACHABLE].includes(codeOf(error) ?? "");
      // One run's mistake must not fail the others.
      for (const { commit, resolve, reject } of group)
        if (isEveryones) reject(error);
        else this.#alone(commit).then(resolve, reject);
    }
  }

  async #alone(commit: RunCommit): Promise<boolean> {
    return (await this.#transact([commit])).length > 0;
  }

  #transact(commits: readonly RunCommit[]): Promise<RunCommit[]> {
    return this.store.transaction((trx) => write(trx, commits), { durable: commits.some(({ durable }) => durable) });
  }
}

function seqAfter({ claim, events }: RunCommit): number {
  return claim.next_seq + events.length;
}

/** Returns the commits that were stored. */
async function write(trx: Db, commits: readonly RunCommit[]): Promise<RunCommit[]> {
  const held = await advance(trx, commits);
  await insertEventsOfRuns(
    trx,
    held.map(({ claim, events }) => ({ runId: claim.id, events })),
  );
  for (const work of held.flatMap(({ writes }) => writes)) await work(trx);
  // Last, because every process shares the chain's lock.
  const entries = held.flatMap(({ audit }) => audit);
  if (entries.length > 0) await appendAudit(trx, entries);
  return held;
}

/** Updates the runs' rows, and returns the commits whose claims still hold. */
async function advance(trx: Db, commits: readonly RunCommit[]): Promise<RunCommit[]> {
  const plain = commits.length > 1 ? commits.filter(({ changes }) => Object.keys(changes).length === 0) : [];
  const advanced = await advanceClaimedRuns(
    trx,
    plain.map((commit) => ({ ...commit.claim, to: seqAfter(commit) })),
  );
  const held: RunCommit[] = [];
  for (const commit of commits) {
    const { claim, changes } = commit;
    const isHeld = plain.includes(commit)
      ? advanced.some(({ id, epoch }) => id === claim.id && epoch === claim.epoch)
      : await updateClaimedRun(trx, claim, { ...changes, next_seq: seqAfter(commit) });
    if (isHeld) held.push(commit);
  }
  return held;
}
