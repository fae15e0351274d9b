import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "unbash";
import { z } from "zod";
import { loadPolicy } from "../../src/policy/index.js";
import type { Tier } from "../../src/protocol/tiers.js";
import { type Figure, percentile, type Suite } from "../measure.js";

const lineSchema = z.object({ command: z.string() });

/** Judges real agents' commands. They are only ever text: none is run. */
export const run: Suite = async () => {
  const data = process.env.LONGREIN_TEST_DATA;
  if (!data) {
    console.error("The policy benchmark is skipped: LONGREIN_TEST_DATA is not set.");
    return [];
  }
  const lines = readFileSync(join(data, "commands", "agent.jsonl"), "utf8")
    .trim()
    .split("\n");
  const commands = lines.map((line) => lineSchema.parse(JSON.parse(line)).command);
  const folder = mkdtempSync(join(tmpdir(), "longrein-bench-"));
  try {
    return [true, false].flatMap((sandbox) => measure(commands, folder, sandbox));
  } finally {
    rmSync(folder, { recursive: true });
  }
};

function measure(commands: string[], folder: string, sandbox: boolean): Figure[] {
  const policy = loadPolicy("standard");
  const context = { workspace: folder, home: `${folder}-home`, sandbox };
  const judge = (command: string): Tier => policy.judge({ tool: "Bash", input: { command } }, context).tier;
  // The first pass gives the tiers and warms the code up.
  const tiers = commands.map(judge);
  const [judging, parsing] = [timeEach(commands, judge), timeEach(commands, parse)];

  const label = sandbox ? "with the sandbox" : "with no sandbox";
  const time = (name: string, fraction: number, target: number): Figure => ({
    measure: `Verdict ${label}, ${name}`,
    value: percentile(judging, fraction),
    unit: "ms",
    baseline: `parsing alone: ${percentile(parsing, fraction).toFixed(3)} ms`,
    target,
  });
  const share = (name: string, tier: Tier): Figure => ({
    measure: `${name} ${label}, of ${commands.length} commands`,
    value: (100 * tiers.filter((each) => each === tier).length) / commands.length,
    unit: "%",
  });
  return [
    time("median", 0.5, 1),
    time("99th percentile", 0.99, 10),
    { ...share("Refused", "forbidden"), target: 0.2 },
    { ...share("Asked about", "confirm"), ...(sandbox && { target: 2 }) },
  ];
}

function timeEach(commands: string[], work: (command: string) => unknown): number[] {
  return commands.map((command) => {
    const start = performance.now();
    work(command);
    return performance.now() - start;
  });
}
