import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelRequest, Reply } from "longrein/testing";
import { git } from "../../src/workspaces/git.js";
import { BareSession, SANDBOX } from "../bare.js";
import { type Figure, median, percentile, type Suite } from "../measure.js";
import { writeProject } from "../project.js";
import { Rig } from "../rig.js";

const ROUNDS = 8;
const STEPS = 12;
const OUTPUT_LINES = 20;
const LARGE_FILES = 20_000;

/** When each request of the present prompt reached the model. */
let arrivals: number[] = [];
/** Makes each step write what no other has. */
let serial = 0;

function reply({ prompt }: ModelRequest): Reply {
  const step = arrivals.push(performance.now());
  const bash = (command: string): Reply => ({ toolCalls: [{ name: "Bash", input: { command } }] });
  if (prompt === "Steps") return step <= STEPS ? bash(`echo ${++serial} > step.txt`) : "Done.";
  if (prompt === "New files") return step <= STEPS ? bash(`echo ${++serial} > new-${serial}.txt`) : "Done.";
  return step === 1 ? bash(`for _ in $(seq ${OUTPUT_LINES}); do date +%s%3N; sleep 0.23; done`) : "Done.";
}

/** The time from each model request to the next, with one command between them. */
async function stepsOf(ask: () => Promise<unknown>): Promise<number[]> {
  await sleep(300);
  arrivals = [];
  await ask();
  if (arrivals.length !== STEPS + 1) throw new Error(`The model got ${arrivals.length} requests for ${STEPS} steps.`);
  return arrivals.slice(1).map((at, index) => at - (arrivals[index] ?? 0));
}

async function outputDelays(rig: Rig, threadId: string): Promise<number[]> {
  arrivals = [];
  const delays: number[] = [];
  const { runId } = await rig.client.runs.create({ threadId, prompt: "Output" });
  for await (const { type, payload } of rig.client.runs.events(runId)) {
    if (type !== "ui.tool.call.progress") continue;
    for (const printedAt of payload.progress.output.match(/\d+/g) ?? []) delays.push(Date.now() - Number(printedAt));
  }
  if (delays.length !== OUTPUT_LINES) throw new Error(`${delays.length} of ${OUTPUT_LINES} lines showed live.`);
  return delays;
}

async function startRig(): Promise<Rig> {
  return (await Rig.create(reply, { sandbox: { mode: "required" } })).start();
}

async function through(rig: Rig, threadId: string, prompt: string): Promise<string> {
  const { runId, status, error } = await rig.client.runs.wait(
    (await rig.client.runs.create({ threadId, prompt })).runId,
  );
  if (status !== "completed") throw new Error(error?.message);
  return runId;
}

/** Each side's median step. They take turns, and the first round only warms them up. */
async function medianSteps(sides: readonly (() => Promise<unknown>)[], rounds: number): Promise<number[]> {
  const samples = sides.map((): number[] => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [side, ask] of round % 2 ? [...sides.entries()].reverse() : sides.entries()) {
      const steps = await stepsOf(ask);
      if (round > 0) samples[side]?.push(...steps);
    }
  }
  return samples.map(median);
}

/** Knowing whose change is whose must cost no scan of the tree. */
async function inLargeRepository(): Promise<Figure[]> {
  const rig = await startRig();
  writeProject(rig.workspace, LARGE_FILES);
  writeFileSync(join(rig.workspace, ".gitignore"), "node_modules/\n*.log\n");
  for (const args of [["init"], ["add", "--all"]]) await git(args, { cwd: rig.workspace });
  const bare = new BareSession(rig, { allowedTools: ["Bash"], sandbox: SANDBOX });
  try {
    const threadId = await rig.newThread();
    const figures: Figure[] = [];
    for (const [prompt, what, files] of [
      ["Steps", "changes a file", 1],
      ["New files", "makes a file", STEPS],
    ] as const) {
      let runId = "";
      const sides = [
        async (): Promise<void> => {
          runId = await through(rig, threadId, prompt);
        },
        (): Promise<void> => bare.ask(prompt, () => {}),
      ];
      const [ours = 0, theirs = 0] = await medianSteps(sides, ROUNDS / 2);
      const { items } = await rig.client.runs.diff(runId);
      if (items.length !== files) throw new Error(`The run's diff has ${items.length} files instead of ${files}.`);
      figures.push({
        measure: `Among 20,000 files, a step that ${what}, of the SDK with its sandbox`,
        value: ours / theirs,
        unit: "×",
        baseline: `${ours.toFixed(1)} ms against ${theirs.toFixed(1)} ms`,
        target: 0.6,
      });
    }
    return figures;
  } finally {
    bare.close();
    await rig.close();
  }
}

async function inEmptyFolder(): Promise<Figure[]> {
  const rig = await startRig();
  const sandboxed = new BareSession(rig, { allowedTools: ["Bash"], sandbox: SANDBOX });
  const plain = new BareSession(rig, { allowedTools: ["Bash"] });
  try {
    const threadId = await rig.newThread();
    const sides = [
      () => through(rig, threadId, "Steps"),
      () => sandboxed.ask("Steps", () => {}),
      () => plain.ask("Steps", () => {}),
    ];
    const [ours = 0, withSandbox = 0, withNone = 0] = await medianSteps(sides, ROUNDS);
    const firsts: number[] = [];
    for (let round = 0; round < ROUNDS; round++)
      firsts.push(...(await stepsOf(async () => through(rig, await rig.newThread(), "Steps"))).slice(0, 1));
    const against = (bare: number): string => `${ours.toFixed(1)} ms against ${bare.toFixed(1)} ms`;
    const figures: Figure[] = [
      {
        measure: "One command's step, of the SDK with its sandbox",
        value: ours / withSandbox,
        unit: "×",
        baseline: against(withSandbox),
        target: 0.6,
      },
      {
        measure: "The same, of the SDK with no sandbox",
        value: ours / withNone,
        unit: "×",
        baseline: against(withNone),
      },
      {
        measure: "A thread's first step, which starts its box",
        value: median(firsts),
        unit: "ms",
        baseline: `${ours.toFixed(1)} ms for a later one`,
      },
      {
        measure: "A command's output shows after, at most",
        value: percentile(await outputDelays(rig, threadId), 1),
        unit: "ms",
        target: 200,
      },
    ];
    return figures;
  } finally {
    sandboxed.close();
    plain.close();
    await rig.close();
  }
}

export const parts = ["step", "large"];

export const run: Suite = async (only) => [
  ...(only === "large" ? [] : await inEmptyFolder()),
  ...(only === "step" ? [] : await inLargeRepository()),
];
