import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Db, now } from "../../store/schema.js";
import { type ThreadRow, updateHold, updateThread } from "../../store/threads.js";
import { isAlive, showAlive } from "../../util/file-lock.js";
import { Routine } from "../../util/routine.js";
import type { Context } from "../context.js";

/** How long the hold of a process that died on another machine lasts. */
const LEASE_MS = 15_000;
const RENEW_MS = 3000;

export function locksIn(home: string): string {
  return join(home, "processes");
}

function leaseEnd(): string {
  return new Date(Date.now() + LEASE_MS).toISOString();
}

/** Only of a process that had this home. Another machine's shows its death by a lease that lapses. */
export function isKnownDead(home: string, owner: string): boolean {
  return existsSync(join(locksIn(home), owner)) && !isAlive(locksIn(home), owner);
}

export function isHeld(home: string, { locked_until, locked_by }: ThreadRow): boolean {
  if (locked_until === null) return false;
  const isHere = locked_by !== null && existsSync(join(locksIn(home), locked_by));
  return isHere ? isAlive(locksIn(home), locked_by) : locked_until >= now();
}

/** Keeps runs off a thread for as long as some work on it takes, and no longer than its process lives. */
export class ThreadHold {
  readonly #id = `hold-${randomUUID()}`;
  #held: { resign(): void; renewal: Routine } | undefined;

  constructor(
    private readonly context: Context,
    private readonly threadId: string,
  ) {}

  /** In the transaction that has locked the thread. */
  async take(trx: Db): Promise<void> {
    const { settings, store, onError } = this.context;
    const renew = (): Promise<void> => updateHold(store.db, this.threadId, this.#id, leaseEnd());
    this.#held ??= {
      resign: showAlive(locksIn(settings.home), this.#id),
      renewal: new Routine(renew, (error) => onError(error, {}), RENEW_MS),
    };
    await updateThread(trx, this.threadId, { locked_until: leaseEnd(), locked_by: this.#id });
  }

  async release(): Promise<void> {
    if (!this.#held) return;
    const { store } = this.context;
    await this.#held.renewal.stop();
    await updateHold(store.db, this.threadId, this.#id, null).finally(this.#held.resign);
    store.signals.publish({ kind: "thread", threadId: this.threadId });
  }
}
