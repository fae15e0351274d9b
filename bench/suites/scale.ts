import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ThreadQuery } from "../../src/protocol/threads.js";
import { insertEvents } from "../../src/store/events.js";
import { insertRun, updateRun } from "../../src/store/runs.js";
import { type Db, now } from "../../src/store/schema.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import type { Store } from "../../src/store/store.js";
import { insertThread } from "../../src/store/threads.js";
import { findWait, insertWait } from "../../src/store/waits.js";
import { type Figure, median, type Suite, timed } from "../measure.js";
import { Rig } from "../rig.js";

const IDLE_THREADS = 100_000;
/** These are made over HTTP. The rest are written to the store, each with a finished run, a user and an owner. */
const REALLY_MADE = 10_000;
const USERS = 5000;
const COPIES_PER_COMMIT = 500;
const IDLE_MS = 10_000;
const PARKED = 1000;
/** These are parked by real engines. The rest are copies of their rows, as 1,000 engine starts would take minutes. */
const REALLY_PARKED = 20;
const SETTLE_MS = 4000;
/** Node gives back the memory of a burst of work only when it has been idle, for up to 100 seconds. */
const REST_MS = 120_000;
const FILTERS: ThreadQuery[] = [
  { tenant: "small" },
  { tenant: "large" },
  { tenant: "large", userId: "user-7" },
  { userId: "user-7" },
  { owner: "owner-7" },
  { agent: "careful" },
  { agent: "default" },
];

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

async function listTime(rig: Rig, query: ThreadQuery = {}): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < 30; round++) times.push(await timed(() => rig.client.threads.list(query)));
  return median(times);
}

async function addThreads(rig: Rig, count: number): Promise<void> {
  for (let made = 0; made < count; made += 10) await Promise.all(Array.from({ length: 10 }, () => rig.newThread()));
}

/** Half are one tenant's, and the oldest few another's. */
async function addFinishedThreads(store: Store, rig: Rig, count: number): Promise<void> {
  const { db } = store;
  const { runId, threadId } = await addRun(db, rig);
  await updateRun(db, runId, { status: "completed", ended_at: now() });
  const thread = await db.selectFrom("threads").selectAll().where("id", "=", threadId).executeTakeFirstOrThrow();
  const run = await db.selectFrom("runs").selectAll().where("id", "=", runId).executeTakeFirstOrThrow();
  const content = await db.selectFrom("run_contents").selectAll().where("run_id", "=", runId).executeTakeFirstOrThrow();
  // The pauses let the server at its database, and this process see that an idle connection has been closed.
  for (let made = 1; made < count; made += COPIES_PER_COMMIT, await sleep(10)) {
    const threads = Array.from({ length: Math.min(COPIES_PER_COMMIT, count - made) }, (_, index) => {
      const n = made + index;
      const tenant = n < 20 ? "small" : n % 2 ? "large" : null;
      const whose = { tenant, user_id: `user-${n % USERS}`, owner: `owner-${n % USERS}` };
      return { ...thread, ...whose, id: randomUUID(), updated_at: now() };
    });
    const runs = threads.map(({ id }) => ({ ...run, id: randomUUID(), thread_id: id }));
    const contents = runs.map(({ id }) => ({ ...content, run_id: id }));
    await store.transaction(async (trx) => {
      await trx.insertInto("threads").values(threads).execute();
      await trx.insertInto("runs").values(runs).execute();
      await trx.insertInto("run_contents").values(contents).execute();
    });
  }
}

/** The share of one core that the server uses while nobody asks it anything, in percent. */
async function idleLoad(rig: Rig): Promise<number> {
  const nanoseconds = (): number => Number.parseInt(readFileSync(`/proc/${rig.pid}/schedstat`, "utf8"), 10);
  const before = nanoseconds();
  await sleep(IDLE_MS);
  return (nanoseconds() - before) / 1e4 / IDLE_MS;
}

async function startTime(rig: Rig): Promise<number> {
  await rig.stop();
  return timed(() => rig.start());
}

async function atRest(rig: Rig): Promise<Figure[]> {
  const emptyStart = await startTime(rig);
  await sleep(SETTLE_MS);
  const emptyLoad = await idleLoad(rig);
  const empty = rig.memory();
  await addThreads(rig, REALLY_MADE);
  const listOfTenth = await listTime(rig);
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
  await addFinishedThreads(store, rig, IDLE_THREADS - REALLY_MADE);
  await store.transaction((trx) => copyParked(trx, rig, approvalId));
  await store.close();
  await sleep(SETTLE_MS);
  const list = await listTime(rig);
  const filtered: number[] = [];
  for (const query of FILTERS) filtered.push(await listTime(rig, query));
  const search = await listTime(rig, { search: "nowhere" });
  const afterWork = rig.memory();
  await sleep(REST_MS - IDLE_MS);
  const load = await idleLoad(rig);
  const [memory, engines] = [rig.memory(), rig.engines()];
  const start = await startTime(rig);
  await sleep(SETTLE_MS);
  const what = `${IDLE_THREADS} idle threads and ${PARKED} parked approvals`;
  const figure = (measure: string, value: number, unit: string, baseline?: string, target?: number): Figure => {
    return { measure: `${what}: ${measure}`, value, unit, baseline, target };
  };
  return [
    figure("server memory after two minutes' rest", memory, "MB", `${empty.toFixed(0)} MB when empty`, 180),
    figure("the same just after they were made", afterWork, "MB"),
    figure("the same after a restart", rig.memory(), "MB", undefined, 180),
    figure("engines", engines, "", "the spare", 1),
    figure("idle load", load, "% of a core", `${emptyLoad.toFixed(1)}% when empty`),
    figure("start", start, "ms", `${emptyStart.toFixed(0)} ms when empty`),
    figure("first page", list, "ms", `${listOfTenth.toFixed(1)} ms with a tenth of them`),
    figure("first page by tenant, user, owner or agent, slowest", Math.max(...filtered), "ms"),
    figure("a search that finds nothing", search, "ms"),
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
