// Mixed work against one server for a set time, and then a look at what is left: `npm run soak -- MINUTES`.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { settled } from "../chaos/patience.js";
import { median } from "../measure.js";
import { Rig } from "../rig.js";
import { GAUGES } from "./gauges.js";
import { CLIENT_TOOL, KINDS, type Kind, reply, SERVER_SCRIPT, work } from "./work.js";

const USERS = 3;
const RUNS_PER_THREAD = 6;
const PAUSE_MS = 700;
const SAMPLE_MS = 2000;
const IDLE_SECONDS = 10;
/** In a shorter run, warm-up lasts past the first quarter. */
const MINUTES_FOR_A_TREND = 10;
const REST_MS = 90_000;

const CONFIG = {
  engines: { max: 6, idleSeconds: IDLE_SECONDS, parkAfterSeconds: 1 },
  sandbox: { mode: "required", idleSeconds: IDLE_SECONDS },
  agents: { default: { clientTools: [CLIENT_TOOL] } },
};

const minutes = Number(process.argv[2] ?? 20);
if (!(minutes > 0)) throw new Error("Usage: npm run soak -- [MINUTES]");
const rig = await Rig.create(reply, CONFIG);
const threadIds: string[] = [];
const done: Kind[] = [];
const faults: string[] = [];

async function use(offset: number, until: number): Promise<void> {
  let threadId = "";
  for (let runs = 0; Date.now() < until; runs++) {
    if (runs % RUNS_PER_THREAD === 0) {
      threadId = await rig.newThread();
      threadIds.push(threadId);
    }
    const kind = KINDS[(runs + offset) % KINDS.length] ?? "talk";
    await work(rig, kind, threadId);
    done.push(kind);
    await sleep(PAUSE_MS);
  }
}

function judgeTrends(samples: readonly Record<string, number>[]): void {
  const size = samples.length / 4;
  for (const [name, { growth }] of Object.entries(GAUGES)) {
    const quarters = [0, 1, 2, 3].map((n) =>
      Math.round(median(samples.slice(n * size, (n + 1) * size).map((sample) => sample[name] ?? 0))),
    );
    console.log(`  ${name}: ${quarters.join(", ")}`);
    const grown = (quarters[3] ?? 0) - (quarters[1] ?? 0);
    if (minutes >= MINUTES_FOR_A_TREND && growth !== undefined && grown > growth)
      faults.push(`${name}: grew by ${grown}, where ${growth} is allowed`);
  }
  if (minutes < MINUTES_FOR_A_TREND)
    console.log(`  A trend is judged only over ${MINUTES_FOR_A_TREND} minutes or more.`);
}

async function judgeRest(limit: "whenIdle" | "whenDeleted"): Promise<void> {
  const dueAt = Date.now() + REST_MS;
  for (const [name, gauge] of Object.entries(GAUGES)) {
    const most = gauge[limit];
    if (most === undefined) continue;
    const left = await settled(
      () => gauge.read(rig),
      (reading) => reading <= most,
      dueAt - Date.now(),
    );
    console.log(`  ${name}: ${left}`);
    if (left > most) faults.push(`${name}: ${left} are left, where ${most} may be`);
  }
}

writeFileSync(join(rig.workspace, "server.cjs"), SERVER_SCRIPT);
const COMMIT = "git init -q; git add -A; git -c user.name=Soak -c user.email=soak@example.org commit -qm First";
execFileSync("sh", ["-ec", COMMIT], { cwd: rig.workspace, env: rig.env });
await rig.start();
const samples: Record<string, number>[] = [];
const sampler = setInterval(() => {
  samples.push(Object.fromEntries(Object.entries(GAUGES).map(([name, { read }]) => [name, read(rig)])));
}, SAMPLE_MS);
try {
  const until = Date.now() + minutes * 60_000;
  await Promise.all(Array.from({ length: USERS }, (_, user) => use(user * 4, until)));
  clearInterval(sampler);
  const counts = KINDS.map((kind) => `${done.filter((each) => each === kind).length} ${kind}`);
  for (const kind of KINDS) if (!done.includes(kind)) faults.push(`there was no time for a run of the kind "${kind}"`);
  console.log(`${done.length} runs in ${minutes} minutes (${counts.join(", ")}). The server's medians, by quarter:`);
  judgeTrends(samples);
  console.log("With every thread idle:");
  await judgeRest("whenIdle");
  for (const threadId of threadIds) await rig.client.threads.delete(threadId);
  console.log("With every thread deleted:");
  await judgeRest("whenDeleted");
  for (const fault of faults) console.log(`FAULT ${fault}`);
  console.log(`${faults.length} faults.`);
  if (faults.length > 0) process.exitCode = 1;
} finally {
  clearInterval(sampler);
  await rig.close();
}
