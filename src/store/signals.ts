import type { RunStatus } from "../protocol/runs.js";

/** A hint that the database has changed. The database stays the truth, so a lost or doubled signal does no harm. */
export type Signal =
  | { kind: "events"; runId: string; lastSeq: number }
  /** The run was cancelled or steered, or one of its approvals was settled. */
  | { kind: "control"; runId: string }
  | { kind: "run"; runId: string; threadId: string; status: RunStatus }
  | { kind: "approval"; approvalId: string; threadId: string; settled: boolean }
  | { kind: "thread"; threadId: string }
  /** Anything may have changed: another process wrote, or signals were missed. A `periodic` one is only a precaution. */
  | { kind: "unknown"; periodic?: true };

type Listener = (signal: Signal, fromElsewhere: boolean) => void;

export class Signals {
  readonly #listeners = new Set<Listener>();

  /** `forward` carries this process's signals to the others, where the database can. */
  constructor(private readonly forward?: (signal: Signal) => void) {}

  publish(signal: Signal): void {
    for (const listener of this.#listeners) listener(signal, false);
    this.forward?.(signal);
  }

  /** Tells this process's listeners alone. */
  deliver(signal: Signal): void {
    for (const listener of this.#listeners) listener(signal, true);
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** For work in the background. It hears on the event loop's next turn, and so after the run that the signal concerns has moved. */
  subscribeLater(listener: Listener): () => void {
    const heard: Parameters<Listener>[] = [];
    const tell = (): void => {
      for (let next = heard.shift(); next; next = heard.shift()) listener(...next);
    };
    const unsubscribe = this.subscribe((...signal) => heard.push(signal) === 1 && setImmediate(tell));
    return () => {
      unsubscribe();
      tell();
    };
  }
}
