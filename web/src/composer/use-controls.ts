import type { RunControls } from "../../../src/protocol/controls.js";
import { useKept } from "../lib/kept.js";

export interface Controls {
  /** What the next message is sent with. */
  values: RunControls;
  set(values: RunControls): void;
  /** Call it once a run has them, from which they are then inherited. */
  forget(): void;
}

/** With `null` for a choice that was taken back, since `undefined` cannot be stored. */
type Changes = { [Key in keyof RunControls]?: RunControls[Key] | null };

const KEYS = ["model", "effort", "mode", "maxTurns"] as const;

/** The controls of the thread's latest run, and over them what the person has changed since. */
export function useControls(name: string, inherited: RunControls): Controls {
  const kept = useKept<Changes>(`controls.${name}`, inherited);
  const { model, effort, mode, maxTurns } = kept.values;
  const values = {
    model: model ?? undefined,
    effort: effort ?? undefined,
    mode: mode ?? undefined,
    maxTurns: maxTurns ?? undefined,
  };
  return {
    values,
    set(next: RunControls): void {
      const changed = KEYS.filter((key) => next[key] !== values[key]);
      if (changed.length > 0) kept.change(Object.fromEntries(changed.map((key) => [key, next[key] ?? null])));
    },
    forget: kept.forget,
  };
}
