import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelRequest, Reply } from "longrein/testing";
import { BareSession, SANDBOX } from "../bare.js";
import { descendantsOf } from "../chaos/processes.js";
import type { Figure, Suite } from "../measure.js";
import { Rig } from "../rig.js";

const THREADS = 32;
const MODEL_MS = 1000;
const WINDOW_SECONDS = 20;
/** The clock starts once each thread has made this many requests, and so has its engine and has run a command. */
const WARM_REQUESTS = 3;
const TICKS_PER_SECOND = 100;

/** Answers each thread after a second, with one more command, until it is told to stop. */
class SlowModel {
  readonly requests = new Map<string, number>();
  failures = 0;
  isOver = false;

  get steps(): number {
    return [...this.requests.values()].reduce((sum, count) => sum + count, 0);
  }

  get isWarm(): boolean {
    return this.requests.size === THREADS && Math.min(...this.requests.values()) >= WARM_REQUESTS;
  }

  reply({ prompt, toolResults }: ModelRequest): Reply {
    const step = (this.requests.get(prompt) ?? 0) + 1;
    this.requests.set(prompt, step);
    this.failures += toolResults.filter(({ isError }) => isError).length;
    if (this.isOver) return "Done.";
    return { delayMs: MODEL_MS, toolCalls: [{ name: "Bash", input: { command: `echo ${step} > step.txt` } }] };
  }
}

function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // It has just ended.
    return "";
  }
}

function sumOver(pids: readonly number[], read: (pid: number) => number): number {
  return pids.reduce((sum, pid) => sum + read(pid), 0);
}

/** Pages that several processes share, such as the engine's program, count once. */
function memoryMb(pid: number): number {
  return Number(/^Pss:\s+(\d+)/m.exec(procFile(pid, "smaps_rollup"))?.[1] ?? 0) / 1024;
}

/** Its own, and that of its children that have ended. */
function cpuSeconds(pid: number): number {
  const stat = procFile(pid, "stat");
  const ticks = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return ticks.slice(11, 15).reduce((sum, each) => sum + Number(each), 0) / TICKS_PER_SECOND;
}

interface Load {
  stepsPerSecond: number;
  memoryMb: number;
  cpuMsPerStep: number;
}

/** Has `work` carry a prompt to its end in each of the folders at once, and measures every process that this one started. */
async function loadOf(work: (rig: Rig, folder: string) => Promise<void>, { needsServer = false } = {}): Promise<Load> {
  const model = new SlowModel();
  const config = { engines: { max: THREADS }, sandbox: { mode: "required" } };
  const rig = await Rig.create((request) => model.reply(request), config);
  const others = new Set(descendantsOf(process.pid).map(({ pid }) => pid));
  const family = (): number[] => descendantsOf(process.pid).flatMap(({ pid }) => (others.has(pid) ? [] : [pid]));
  try {
    if (needsServer) await rig.start();
    const folders = Array.from({ length: THREADS }, (_, index) => join(rig.workspace, String(index)));
    for (const folder of folders) mkdirSync(folder);
    const working = folders.map((folder) => work(rig, folder));
    const ended = Promise.race(working).then(() => Promise.reject(new Error("A thread ended before its time.")));
    while (!model.isWarm) await Promise.race([sleep(100), ended]);

    const before = { cpu: sumOver(family(), cpuSeconds), steps: model.steps, at: performance.now() };
    await Promise.race([sleep(WINDOW_SECONDS * 1000), ended]);
    const [steps, seconds, pids] = [model.steps - before.steps, (performance.now() - before.at) / 1000, family()];
    const cpuMsPerStep = ((sumOver(pids, cpuSeconds) - before.cpu) * 1000) / steps;
    const load = { stepsPerSecond: steps / seconds, cpuMsPerStep, memoryMb: sumOver(pids, memoryMb) };
    model.isOver = true;
    await Promise.all(working);
    if (model.failures > 0) throw new Error(`${model.failures} commands failed.`);
    return load;
  } finally {
    await rig.close();
  }
}

async function through({ client }: Rig, folder: string): Promise<void> {
  const { threadId } = await client.threads.create({ workingDirectory: folder });
  const { runId } = await client.runs.create({ threadId, prompt: folder, maxTurns: 500 });
  const { status, error } = await client.runs.wait(runId);
  if (status !== "completed") throw new Error(error?.message);
}

async function bare(rig: Rig, cwd: string, sandbox?: typeof SANDBOX): Promise<void> {
  const session = new BareSession(rig, { cwd, allowedTools: ["Bash"], sandbox });
  await session.ask(cwd, () => {}).finally(() => session.close());
}

const SIDES: Record<string, { name: string; measure(): Promise<Load> }> = {
  longrein: { name: `${THREADS} threads`, measure: () => loadOf(through, { needsServer: true }) },
  sandbox: {
    name: `${THREADS} bare SDK processes with its sandbox`,
    measure: () => loadOf((rig, folder) => bare(rig, folder, SANDBOX)),
  },
  bare: { name: `${THREADS} bare SDK processes with no sandbox`, measure: () => loadOf(bare) },
};

export const parts = Object.keys(SIDES);

export const run: Suite = async (only) => {
  const figures: Figure[] = [];
  for (const [part, { name, measure }] of Object.entries(SIDES)) {
    if (part !== (only ?? part)) continue;
    const load = await measure();
    const most = `${(THREADS * 1000) / MODEL_MS} if a step took no time`;
    figures.push(
      { measure: `${name}: steps`, value: load.stepsPerSecond, unit: "a second", baseline: most },
      { measure: `${name}: processor time`, value: load.cpuMsPerStep, unit: "ms a step" },
      { measure: `${name}: memory`, value: load.memoryMb, unit: "MB" },
    );
  }
  return figures;
};
