import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { insertEvents } from "../../src/store/events.js";
import { insertRun, updateRun } from "../../src/store/runs.js";
import { type Db, now } from "../../src/store/schema.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { insertThread } from "../../src/store/threads.js";
import { findWait, insertWait } from "../../src/store/waits.js";
import { type Figure, median, type Suite, timed } from "../measure.js";
import { Rig } from "../rig.js";

const IDLE_THREADS = 10_000;
const PARKED = 1000;
/** These are parked by real engines. The rest are copies of their rows, as 1,000 engine starts would take minutes. */
const REALLY_PARKED = 20;
const SETTLE_MS = 4000;

async function addRun(db: Db, rig: Rig): Promise<{ runId: string; threadId: string }> {
  const thread = await insertThread(db, {
    workspace: rig.workspace,
    agent: "careful",
    title: "Made up",
    user_id: null,
    tenant: null,
    preamble: null,
  });
  return insertRun(db, {
    thread_id: thread.id,
    position: 1,
    started_by: "admin",
    owner: null,
    request: { prompt: "Go." },
    images: undefined,
  });
}

async function addLongRun(db: Db, rig: Rig, count: number): Promise<string> {
  const { runId } = await addRun(db, rig);
  const messageId = randomUUID();
  const events = Array.from({ length: count }, (_, seq) => {
    const type = seq < count - 1 ? "ui.message.assistant.delta" : "run.cancelled";
    return {
      seq,
      type,
      json: JSON.stringify({ v: 1, runId, seq, at: now(), type, payload: { messageId, textDelta: "a few words " } }),
    } as const;
  });
  await insertEvents(db, runId, events);
  await updateRun(db, runId, { status: "cancelled", next_seq: count, ended_at: now() });
  return runId;
}

async function copyParked(db: Db, rig: Rig, approvalId: string): Promise<void> {
  const model = await findWait(db, approvalId);
  for (let count = REALLY_PARKED; model && count < PARKED; count++) {
    const { runId, threadId } = await addRun(db, rig);
    await updateRun(db, runId, { status: "waiting" });
    await insertWait(db, runId, threadId, { cwd: model.cwd, shown: { ...model.shown, approvalId: randomUUID() } });
  }
}

async function replay(rig: Rig, runId: string, expected: number): Promise<{ ms: number; grewMb: number }> {
  const before = rig.memory();
  let peak = before;
  let count = 0;
  const ms = await timed(async () => {
    for await (const _ of rig.client.runs.events(runId)) if (++count % 2000 === 0) peak = Math.max(peak, rig.memory());
  });
  if (count !== expected) throw new Error(`Replayed ${count} of ${expected} events.`);
  return { ms, grewMb: peak - before };
}

async function listTime(rig: Rig): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < 30; round++) times.push(await timed(() => rig.client.threads.list()));
  return median(times);
}

async function addThreads(rig: Rig, count: number): Promise<void> {
  for (let made = 0; made < count; made += 10) await Promise.all(Array.from({ length: 10 }, () => rig.newThread()));
}

async function atRest(rig: Rig): Promise<Figure[]> {
  await sleep(SETTLE_MS);
  const empty = rig.memory();
  await addThreads(rig, IDLE_THREADS / 10);
  const listOfTenth = await listTime(rig);
  await addThreads(rig, IDLE_THREADS - IDLE_THREADS / 10);
  let approvalId = "";
  for (let count = 0; count < REALLY_PARKED; count++) {
    const { runId } = await rig.client.runs.create({ threadId: await rig.newThread("careful"), prompt: "Go." });
    for await (const event of rig.client.runs.events(runId)) {
      if (event.type !== "approval.requested") continue;
      approvalId = event.payload.approvalId;
      break;
    }
  }
  const store = await openSqlite(rig.home);
  await store.transaction((trx) => copyParked(trx, rig, approvalId));
  await store.close();
  await sleep(SETTLE_MS);
  const what = `${IDLE_THREADS} idle threads and ${PARKED} parked approvals`;
  return [
    {
      measure: `${what}: server memory`,
      value: rig.memory(),
      unit: "MB",
      baseline: `${empty.toFixed(0)} MB when empty`,
      target: 200,
    },
    { measure: `${what}: engines`, value: rig.engines(), unit: "", baseline: "the spare", target: 1 },
    {
      measure: `First page of ${IDLE_THREADS} threads`,
      value: await listTime(rig),
      unit: "ms",
      baseline: `${listOfTenth.toFixed(1)} ms with a tenth of them`,
    },
  ];
}

async function replays(rig: Rig): Promise<Figure[]> {
  const store = await openSqlite(rig.home);
  const [short, long, longest] = await store.transaction(
    async (trx) =>
      [
        await addLongRun(trx, rig, 10_000),
        await addLongRun(trx, rig, 100_000),
        await addLongRun(trx, rig, 500_000),
      ] as const,
  );
  await store.close();
  const tenth = await replay(rig, short, 10_000);
  const whole = await replay(rig, long, 100_000);
  const fivefold = await replay(rig, longest, 500_000);
  return [
    {
      measure: "Replay of 100,000 events",
      value: whole.ms,
      unit: "ms",
      baseline: `${tenth.ms.toFixed(0)} ms for 10,000`,
      target: 2000,
    },
    {
      measure: "Server growth during that replay",
      value: whole.grewMb,
      unit: "MB",
      baseline: `${fivefold.grewMb.toFixed(0)} MB for 500,000`,
    },
  ];
}

export const run: Suite = async () => {
  const script = (): { toolCalls: { name: string; input: unknown }[] } => ({
    toolCalls: [{ name: "Bash", input: { command: "touch a" } }],
  });
  const rig = await (await Rig.create(script, { engines: { parkAfterSeconds: 0 } })).start();
  try {
    return [...(await atRest(rig)), ...(await replays(rig))];
  } finally {
    await rig.close();
  }
};
