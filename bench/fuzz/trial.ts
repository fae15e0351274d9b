import { parse, stringify } from "yaml";
import { LongreinError, messageOf } from "../../src/protocol/errors.js";
import { MAX_MATCH_MS, withinTime } from "../../src/util/deadline.js";
import { mutateText, mutateTree, pick, type Random } from "./mutate.js";
import type { Target } from "./target.js";

/** Processor time, so that a busy machine raises no false alarm. */
const MAX_CASE_MS = 1000;
const MAX_GROWTH_MB = 300;
const HANG_MS = 30_000;

export function mutant(random: Random, { samples, tokens, tree }: Target): string {
  const sample = pick(random, samples);
  if (!tree || random(tree === "json" ? 5 : 2) === 0) return mutateText(random, sample, tokens);
  const value = mutateTree(random, tree === "json" ? JSON.parse(sample) : parse(sample), tokens);
  return tree === "json" ? JSON.stringify(value) : stringify(value);
}

/** Throws for a hang, a broken property, or any error but Longrein's own refusal. */
export async function tryInput(target: Target, text: string, folder: string): Promise<void> {
  const hang = async (): Promise<never> => Promise.reject(new Error(`It did not end in ${HANG_MS} ms.`));
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise((resolve) => {
    timer = setTimeout(() => resolve(hang()), HANG_MS);
  });
  try {
    await Promise.race([withinTime(HANG_MS, () => target.run(text, folder), hang), late]);
  } catch (error) {
    if (!(error instanceof LongreinError)) throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Also holds the input to its time and memory. */
export async function faultIn(target: Target, text: string, folder: string): Promise<string | undefined> {
  const before = process.resourceUsage();
  try {
    await tryInput(target, text, folder);
  } catch (error) {
    return `threw ${messageOf(error).slice(0, 200).replace(/\s+/g, " ")}`;
  }
  const after = process.resourceUsage();
  const [ms, mb] = [(after.userCPUTime - before.userCPUTime) / 1000, (after.maxRSS - before.maxRSS) / 1024];
  if (ms > MAX_CASE_MS + (target.deadlines ?? 0) * MAX_MATCH_MS) return `took ${Math.round(ms)} ms`;
  return mb > MAX_GROWTH_MB ? `took ${Math.round(mb)} MB more` : undefined;
}
