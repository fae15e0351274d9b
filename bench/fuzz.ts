// Feeds mutated samples to every parser: npx tsx bench/fuzz.ts [SECONDS] [SEED] [TARGET]
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { LongreinError, messageOf } from "../src/protocol/errors.js";
import { mutateText, mutateTree, pick, type Random, seeded } from "./fuzz-mutate.js";
import { TARGETS, type Target } from "./fuzz-targets.js";

/** Processor time, so that a busy machine raises no false alarm. */
const MAX_CASE_MS = 1000;

function mutant(random: Random, { samples, tokens, tree }: Target): string {
  const sample = pick(random, samples);
  if (!tree || random(2) === 0) return mutateText(random, sample, tokens);
  const value = mutateTree(random, parse(sample), tokens);
  return tree === "json" ? JSON.stringify(value) : stringify(value);
}

async function faultIn(target: Target, text: string, folder: string): Promise<string | undefined> {
  const before = process.cpuUsage();
  try {
    await target.run(text, folder);
  } catch (error) {
    if (!(error instanceof LongreinError)) return `threw ${messageOf(error).slice(0, 200)}`;
  }
  const ms = process.cpuUsage(before).user / 1000;
  return ms > MAX_CASE_MS ? `took ${Math.round(ms)} ms` : undefined;
}

/** Gives the number of faults. The input of each is kept in `folder`. */
async function fuzz(target: Target, seconds: number, seed: number, folder: string): Promise<number> {
  // This also loads what the parser loads on first use.
  for (const sample of target.samples) await target.run(sample, folder);
  const random = seeded(seed);
  const end = performance.now() + seconds * 1000;
  let [cases, faults] = [0, 0];
  for (; performance.now() < end; cases++) {
    const text = mutant(random, target);
    const fault = await faultIn(target, text, folder);
    if (!fault) continue;
    faults++;
    const file = join(folder, `${target.name}-${cases}.txt`);
    writeFileSync(file, text);
    console.log(`${file}: ${fault}`);
  }
  console.log(`${target.name}: ${cases} cases, ${faults} faults`);
  return faults;
}

const [seconds = 60, seed = 1] = process.argv.slice(2, 4).map(Number);
const targets = TARGETS.filter(({ name }) => name === (process.argv[4] ?? name));
if (!(seconds > 0) || !Number.isInteger(seed) || targets.length === 0) {
  console.error(`Usage: tsx bench/fuzz.ts [SECONDS] [SEED] [${TARGETS.map(({ name }) => name).join("|")}]`);
  process.exitCode = 2;
} else {
  const folder = mkdtempSync(join(tmpdir(), "longrein-fuzz-"));
  let faults = 0;
  for (const target of targets) faults += await fuzz(target, seconds / targets.length, seed, folder);
  if (faults > 0) process.exitCode = 1;
  else rmSync(folder, { recursive: true });
}
