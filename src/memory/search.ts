// BM25 over one owner's memories. The databases' own rankings would differ from each other, and FTS5's would let one
// customer's memories change the order of another's.
import type { Memory, MemoryOwner, MemoryType } from "../protocol/memories.js";
import { countMemories, type MemoryRow, memoriesAt, serialsWith, toMemory } from "../store/memories.js";
import type { Store } from "../store/store.js";
import { markOf, typeTerm } from "./entry.js";
import { queryTermsOf } from "./terms.js";

/** How many of the memories with the rarest terms are read and scored in full. */
const SHORTLIST = 200;
// BM25's customary values.
const K1 = 1.2;
const B = 0.75;

export interface Search {
  query: string;
  limit: number;
  type?: MemoryType | undefined;
}

/** The best match first; of equal ones, the newest. */
export async function searchMemories(store: Store, owner: MemoryOwner, search: Search): Promise<Memory[]> {
  const mark = markOf(owner);
  const ofType = search.type ? [mark + typeTerm(search.type)] : [];
  const total = await countMemories(store.db, owner);
  const weights = new Map<string, number>();
  const roughScores = new Map<number, number>();
  for (const [term, share] of queryTermsOf(search.query)) {
    const serials = await serialsWith(store, [mark + term, ...ofType]);
    const weight = share * Math.log(1 + (Math.max(total - serials.length, 0) + 0.5) / (serials.length + 0.5));
    weights.set(mark + term, weight);
    for (const serial of serials) roughScores.set(serial, (roughScores.get(serial) ?? 0) + weight);
  }
  const rows = await memoriesAt(store.db, owner, shortlist(roughScores));
  return rank(rows, weights).slice(0, search.limit).map(toMemory);
}

function shortlist(scores: ReadonlyMap<number, number>): number[] {
  // Sorting bare numbers first spares sorting tens of thousands of pairs.
  const lowest = new Float64Array(scores.values()).sort().at(-SHORTLIST) ?? 0;
  const above: number[] = [];
  const level: number[] = [];
  scores.forEach((score, serial) => {
    if (score >= lowest) (score > lowest ? above : level).push(serial);
  });
  return [...above, ...level.sort((a, b) => b - a)].slice(0, SHORTLIST);
}

function rank(rows: readonly MemoryRow[], weights: ReadonlyMap<string, number>): MemoryRow[] {
  const entries = rows.map((row) => ({ row, terms: row.terms.split(" ") }));
  const meanLength = entries.reduce((sum, { terms }) => sum + terms.length, 0) / entries.length;
  return entries
    .map(({ row, terms }) => ({ row, score: scoreOf(terms, weights, meanLength) }))
    .sort((a, b) => b.score - a.score || b.row.serial - a.row.serial)
    .map(({ row }) => row);
}

function scoreOf(terms: readonly string[], weights: ReadonlyMap<string, number>, meanLength: number): number {
  const counts = new Map<string, number>();
  for (const term of terms) if (weights.has(term)) counts.set(term, (counts.get(term) ?? 0) + 1);
  const damping = K1 * (1 - B + (B * terms.length) / meanLength);
  let score = 0;
  for (const [term, weight] of weights) {
    const count = counts.get(term) ?? 0;
    score += (weight * count * (K1 + 1)) / (count + damping);
  }
  return score;
}
