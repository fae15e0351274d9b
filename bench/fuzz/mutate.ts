/** A whole number from 0 up to, but not including, `limit`. */
export type Random = (limit: number) => number;

/** Mutants stay under this many characters, which every parser accepts. */
const MAX_LENGTH = 200_000;

const TROUBLE = [..."\0\t\r\n \"'`\\/*?[]{}()<>|&;:,#$%!=~^-.\uFEFF\u00a0\u2028\ud800", "__proto__", "constructor"];
const VALUES = [null, true, 0, -1, 1.5, 1e308, "", " ", "toString", "__proto__", "#", [], [null], [[]], {}, { a: {} }];

/** The same seed gives the same numbers. */
export function seeded(seed: number): Random {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

export function pick<T>(random: Random, items: readonly T[]): T {
  const item = items[random(items.length)];
  if (item === undefined) throw new Error("There is nothing to pick from.");
  return item;
}

/** Cuts, copies, repeats and inserts pieces. Long repeats are what find a parser that is slower than linear. */
export function mutateText(random: Random, sample: string, tokens: readonly string[]): string {
  let text = sample;
  for (let edits = 1 + random(3); edits > 0; edits--) {
    const at = random(text.length + 1);
    const from = random(text.length);
    const copied = text.slice(from, from + 1 + random(pick(random, [3, 12, 80])));
    const piece = pick(random, ["", copied, pick(random, TROUBLE), pick(random, tokens)]);
    const times = random(12) === 0 ? pick(random, [30, 1000, 60_000]) : 1;
    const inserted = piece.repeat(times).slice(0, MAX_LENGTH / 3);
    text = text.slice(0, at) + inserted + text.slice(at + pick(random, [0, 0, 1, random(20)]));
  }
  return text;
}

/** Changes one value somewhere in a tree. The syntax stays valid, so the checks behind the parser are reached. */
export function mutateTree(random: Random, value: unknown, tokens: readonly string[]): unknown {
  if (typeof value === "string" && random(2) === 0) return mutateText(random, value, tokens);
  const entries: [string, unknown][] = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (entries.length === 0 || random(8) === 0) return pick(random, [...VALUES, ...tokens, [value, value]]);
  const chosen = pick(random, entries);
  const [key, child] = chosen;
  if (Array.isArray(value) && random(25) === 0) {
    const most = Math.ceil(MAX_LENGTH / JSON.stringify(child).length);
    return [...value, ...Array<unknown>(Math.min(most, pick(random, [2, 200, 20_000]))).fill(child)];
  }
  const replacement: [string, unknown][] =
    random(6) === 0
      ? pick(random, [[], [[`_${key}`, child]], [[pick(random, [...tokens, ...TROUBLE]), child]]])
      : [[key, mutateTree(random, child, tokens)]];
  const changed = entries.flatMap((entry) => (entry === chosen ? replacement : [entry]));
  return Array.isArray(value) ? changed.map(([, item]) => item) : Object.fromEntries(changed);
}
