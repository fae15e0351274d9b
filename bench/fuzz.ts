// Feeds mutated samples to every parser: npx tsx bench/fuzz.ts [SECONDS] [SEED] [TARGET,TARGET…]
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeFolder } from "../src/util/remove-folder.js";
import { seeded } from "./fuzz/mutate.js";
import { closeShared, type Target } from "./fuzz/target.js";
import { faultIn, mutant } from "./fuzz/trial.js";
import { TARGETS } from "./fuzz-targets.js";

const MAX_FAULTS = 5;

/** The input of each fault is kept in `folder`, as a JSON string. */
async function fuzz(target: Target, seconds: number, seed: number, folder: string): Promise<[number, number]> {
  const scratch = mkdtempSync(join(folder, `${target.name}-`));
  // This also loads what the parser loads on first use.
  for (const sample of target.samples) await target.run(sample, scratch);
  const random = seeded(seed);
  const end = performance.now() + seconds * 1000;
  let [cases, faults] = [0, 0];
  for (; performance.now() < end && faults < MAX_FAULTS; cases++) {
    const text = mutant(random, target);
    const fault = await faultIn(target, text, scratch);
    if (!fault) continue;
    faults++;
    const file = join(folder, `${target.name}-${cases}.json`);
    writeFileSync(file, JSON.stringify(text));
    console.log(`${file}: ${fault}`);
  }
  await closeShared();
  await removeFolder(scratch);
  console.log(`${target.name}: ${cases} cases, ${faults} faults`);
  return [cases, faults];
}

const [seconds = 120, seed = 1] = process.argv.slice(2, 4).map(Number);
const targets = TARGETS.filter(({ name }) => process.argv[4]?.split(",").includes(name) ?? true);
if (!(seconds > 0) || !Number.isInteger(seed) || targets.length === 0) {
  console.error(`Usage: tsx bench/fuzz.ts [SECONDS] [SEED] [${TARGETS.map(({ name }) => name).join(",")}]`);
  process.exitCode = 2;
} else {
  const folder = mkdtempSync(join(tmpdir(), "longrein-fuzz-"));
  const total = { cases: 0, faults: 0 };
  for (const target of targets) {
    const [cases, faults] = await fuzz(target, seconds / targets.length, seed, folder);
    total.cases += cases;
    total.faults += faults;
  }
  console.log(`${targets.length} targets: ${total.cases} cases, ${total.faults} faults`);
  if (total.faults > 0) process.exitCode = 1;
  else await removeFolder(folder);
}
