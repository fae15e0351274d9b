// Mixed runs, reconnects and cancels against one server for a set time: `npm run soak -- MINUTES`.
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, RunEvent } from "longrein/client";
import type { ModelRequest, Reply } from "longrein/testing";
import { median } from "./measure.js";
import { Rig } from "./rig.js";

const USERS = 3;
const RUNS_PER_THREAD = 6;
const PAUSE_MS = 700;
const SAMPLE_MS = 5000;
const KINDS = ["talk", "command", "approve", "cancel", "reconnect", "steer", "park"] as const;
/** How far the last quarter's median may lie above the second's. The first quarter is warm-up. */
const TOLERANCE = { "memory (MB)": 15, descriptors: 15, engines: 2 };

type Kind = (typeof KINDS)[number];

function reply({ prompt, turn }: ModelRequest): Reply {
  const input = {
    questions: [
      {
        question: "Go on?",
        header: "Soak",
        multiSelect: false,
        options: ["Yes", "No"].map((label) => ({ label, description: label })),
      },
    ],
  };
  if (turn === 0 && prompt === "command") return { toolCalls: [{ name: "Bash", input: { command: "date > stamp" } }] };
  if (turn === 0 && (prompt === "approve" || prompt === "park"))
    return { toolCalls: [{ name: "AskUserQuestion", input }] };
  return { text: Array.from({ length: 40 }, () => "word "), chunkDelayMs: 10 };
}

async function react(client: Client, kind: Kind, threadId: string, event: RunEvent): Promise<void> {
  if (event.type === "approval.requested") {
    if (kind === "park") await sleep(1500);
    await client.approvals.answer(event.payload.approvalId, { decision: "approve", answers: { "Go on?": "Yes" } });
  }
  if (event.type !== "ui.iteration" || event.payload.current > 1) return;
  if (kind === "cancel") await client.runs.cancel(event.runId);
  if (kind === "steer") await client.runs.create({ threadId, prompt: "more", whenBusy: "steer" });
}

async function runOnce(client: Client, kind: Kind, threadId: string): Promise<void> {
  const { runId } = await client.runs.create({ threadId, prompt: kind });
  for (let after = -1; ; ) {
    for await (const event of client.runs.events(runId, after < 0 ? {} : { after })) {
      if (event.seq !== ++after) throw new Error(`Run ${runId} has a gap at ${after}.`);
      if (event.type === "run.failed") throw new Error(`Run ${runId} (${kind}) failed: ${event.payload.message}`);
      if (event.type === "run.completed" || event.type === "run.cancelled") return;
      await react(client, kind, threadId, event);
      if (kind === "reconnect" && after % 10 === 0) break;
    }
  }
}

async function use(rig: Rig, offset: number, until: number): Promise<number> {
  let threadId = "";
  let runs = 0;
  for (; Date.now() < until; runs++) {
    if (runs % RUNS_PER_THREAD === 0) threadId = await rig.newThread();
    await runOnce(rig.client, KINDS[(runs + offset) % KINDS.length] ?? "talk", threadId);
    await sleep(PAUSE_MS);
  }
  return runs;
}

const minutes = Number(process.argv[2] ?? 20);
const rig = await (await Rig.create(reply, { engines: { max: 6, idleSeconds: 10, parkAfterSeconds: 1 } })).start();
const samples: Record<keyof typeof TOLERANCE, number>[] = [];
const sampler = setInterval(() => {
  samples.push({
    "memory (MB)": rig.memory(),
    descriptors: readdirSync(`/proc/${rig.pid}/fd`).length,
    engines: rig.engines(),
  });
}, SAMPLE_MS);
try {
  const until = Date.now() + minutes * 60_000;
  const counts = await Promise.all(Array.from({ length: USERS }, (_, user) => use(rig, user * 2, until)));
  console.log(`${counts.reduce((a, b) => a + b)} runs in ${minutes} minutes. The server's medians, by quarter:`);
  for (const name of ["memory (MB)", "descriptors", "engines"] as const) {
    const size = samples.length / 4;
    const quarters = [0, 1, 2, 3].map((n) =>
      Math.round(median(samples.slice(n * size, (n + 1) * size).map((sample) => sample[name]))),
    );
    const level = (quarters[3] ?? 0) - (quarters[1] ?? 0) <= TOLERANCE[name];
    console.log(`  ${name}: ${quarters.join(", ")} (${level ? "level" : "GROWING"})`);
    if (!level) process.exitCode = 1;
  }
} finally {
  clearInterval(sampler);
  await rig.close();
}
