import { setMaxListeners } from "node:events";
import { codeOf } from "../protocol/errors.js";
import { STORAGE_UNREACHABLE, type Store } from "../store/store.js";
import { Routine } from "../util/routine.js";

/** A revocation is signalled at once. This bounds the delay when the signal is lost, or something expires. */
const RECHECK_MS = 2000;
const KEYS_PER_QUERY = 5000;

/** Tells what is still open in this process that the token or session behind it no longer holds. */
export class Revocations {
  readonly #used = new Map<string, AbortController>();
  readonly #recheck: Routine;
  readonly #unsubscribe: () => void;

  /** `liveOf` gives those of the keys that still hold. */
  constructor(
    store: Store,
    private readonly liveOf: (keys: readonly string[]) => Promise<ReadonlySet<string>>,
    report: (error: unknown) => void,
  ) {
    const onError = (error: unknown): void => (codeOf(error) === STORAGE_UNREACHABLE ? undefined : report(error));
    this.#recheck = new Routine(() => this.#abortRevoked(), onError, RECHECK_MS);
    this.#unsubscribe = store.signals.subscribe(({ kind }) => kind === "unknown" && this.#recheck.trigger());
  }

  /** The same signal each time, until it aborts. */
  signalFor(key: string): AbortSignal {
    const revocation = this.#used.get(key) ?? new AbortController();
    this.#used.set(key, revocation);
    setMaxListeners(0, revocation.signal);
    return revocation.signal;
  }

  close(): Promise<void> {
    this.#unsubscribe();
    return this.#recheck.stop();
  }

  async #abortRevoked(): Promise<void> {
    const unchecked = [...this.#used.keys()];
    while (unchecked.length > 0) {
      const keys = unchecked.splice(0, KEYS_PER_QUERY);
      const live = await this.liveOf(keys);
      for (const key of keys.filter((each) => !live.has(each))) {
        this.#used.get(key)?.abort();
        this.#used.delete(key);
      }
    }
  }
}
