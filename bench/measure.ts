/** One line of a benchmark's report. */
export interface Figure {
  measure: string;
  value: number;
  unit: string;
  /** What it is compared with, measured in the same run. */
  baseline?: string;
  /** The most that `value` should be. */
  target?: number;
  /** The least, for a rate. */
  atLeast?: number;
}

/** What each file in `bench/suites` exports as `run`. One that also exports `parts` can be asked for `only` one of them. */
export type Suite = (only?: string) => Promise<Figure[]>;

export function percentile(samples: readonly number[], fraction: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * fraction))] ?? Number.NaN;
}

export function median(samples: readonly number[]): number {
  return percentile(samples, 0.5);
}

/** Milliseconds that `work` took. */
export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
