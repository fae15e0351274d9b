import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient } from "longrein/client";
import { type Reply, startScriptedModel } from "longrein/testing";
import { EventHub } from "../../src/runtime/event-hub.js";
import { CallRecorder } from "../../src/runtime/run/call-recorder.js";
import { Journal } from "../../src/runtime/run/journal.js";
import { Recap } from "../../src/runtime/run/recap.js";
import { verifyAudit } from "../../src/store/audit.js";
import { openPostgres } from "../../src/store/postgres/index.js";
import { RunCommits } from "../../src/store/run-commits.js";
import { findRun } from "../../src/store/runs.js";
import type { Store } from "../../src/store/store.js";
import { NOTHING_SPENT } from "../../src/util/spent.js";
import { addRun, addThread } from "../../test/store/rows.js";
import { hasPostgres, startPostgres } from "../../test/support/postgres.js";
import { launch, SERVE } from "../launch.js";
import { type Figure, median, type Suite } from "../measure.js";
import { TOKEN } from "../rig.js";

const ROUNDS = 20;
const SETTLE_MS = 150;
const TAKEOVERS = 3;
const WRITERS = 50;
const WRITE_MS = 5000;

/** Starts the built command on scratch folders, against a scripted model. */
async function openMachines(): Promise<{
  start(args: string[], databaseUrl?: string): Promise<{ child: ChildProcess; client: Client }>;
  close(): Promise<void>;
}> {
  const folder = mkdtempSync(join(tmpdir(), "longrein-bench-"));
  const workspaces = mkdtempSync(join(folder, "root-"));
  const hung = new Set<string>();
  const model = await startScriptedModel(({ prompt }): Reply => {
    if (!prompt.startsWith("Hang") || hung.has(prompt)) return "Hello.";
    hung.add(prompt);
    return { text: "Half", hang: true };
  });
  const children: ChildProcess[] = [];
  return {
    async start(args, databaseUrl) {
      const home = mkdtempSync(join(folder, "home-"));
      const settings = { LONGREIN_DATABASE_URL: databaseUrl, LONGREIN_TOKEN: TOKEN, LONGREIN_LOG_LEVEL: "warn" };
      const places = { HOME: folder, LONGREIN_HOME: home, WORKSPACES_ROOT: workspaces };
      const env = { PATH: process.env.PATH, ...model.env, ...settings, ...places };
      const { child, ready } = launch(args, { env, cwd: home });
      children.push(child);
      return { child, client: createClient({ baseUrl: await ready, token: TOKEN }) };
    },
    async close() {
      await Promise.all(children.map((child) => child.kill("SIGTERM") && once(child, "exit")));
      await model.close();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

type Machines = Awaited<ReturnType<typeof openMachines>>;

async function newThread(client: Client): Promise<string> {
  return (await client.threads.create({ workingDirectory: "." })).threadId;
}

async function firstText(client: Client, threadId: string): Promise<number> {
  const began = performance.now();
  let elapsed: number | undefined;
  const { runId } = await client.runs.create({ threadId, prompt: "Hello" });
  for await (const { type } of client.runs.events(runId)) {
    if (type === "ui.message.assistant.delta") elapsed ??= performance.now() - began;
  }
  if (elapsed === undefined) throw new Error("No text arrived.");
  return elapsed;
}

/** On a warm engine, where the database's share of the time is largest. */
async function compareFirstText(machines: Machines, oneUrl: string, splitUrl: string): Promise<Figure[]> {
  await machines.start(["worker"], splitUrl);
  const side = async (name: string, args: string[], url?: string): Promise<Side> => {
    const { client } = await machines.start(args, url);
    const threadId = await newThread(client);
    await firstText(client, threadId);
    return { name, ask: () => firstText(client, threadId), samples: [] };
  };
  type Side = { name: string; ask(): Promise<number>; samples: number[] };
  const sqlite = await side("SQLite", SERVE);
  const others = [
    await side("one process", SERVE, oneUrl),
    await side("a server and a worker", [...SERVE, "--no-worker"], splitUrl),
  ];
  for (let round = 0; round < ROUNDS; round++) {
    for (const { ask, samples } of round % 2 ? [...others.toReversed(), sqlite] : [sqlite, ...others]) {
      await sleep(SETTLE_MS);
      samples.push(await ask());
    }
  }
  return others.map(({ name, samples }) => ({
    measure: `Postgres: added to first text, ${name}`,
    value: median(samples) - median(sqlite.samples),
    unit: "ms",
    baseline: `${median(samples).toFixed(0)} ms against SQLite's ${median(sqlite.samples).toFixed(0)} ms`,
    target: 50,
  }));
}

async function takeover(machines: Machines, url: string): Promise<Figure[]> {
  const { client } = await machines.start([...SERVE, "--no-worker"], url);
  let worker = await machines.start(["worker"], url);
  const seconds: number[] = [];
  for (let round = 0; round < TAKEOVERS; round++) {
    const { runId } = await client.runs.create({ threadId: await newThread(client), prompt: `Hang ${round}` });
    let killedAt: number | undefined;
    let resumed = false;
    for await (const { type } of client.runs.events(runId)) {
      resumed ||= type === "run.resumed";
      if (type !== "ui.message.assistant.delta" || seconds.length > round) continue;
      if (killedAt === undefined) {
        const doomed = worker;
        worker = await machines.start(["worker"], url);
        doomed.child.kill("SIGKILL");
        killedAt = performance.now();
      } else if (resumed) seconds.push((performance.now() - killedAt) / 1000);
    }
    if (seconds.length === round) throw new Error("The run was not taken over.");
  }
  const measure = `Postgres: from a worker's death to new text, slowest of ${TAKEOVERS}`;
  return [{ measure, value: Math.max(...seconds), unit: "s", target: 15 }];
}

/** One worker's share of the runtime, as far as a run's journal uses it. */
function journalsOn(store: Store, { grouped }: { grouped: boolean }): () => Promise<Journal> {
  const hub = new EventHub(store, (error) => console.error(error));
  const rest = { hooks: [], closed: new AbortController().signal, secrets: () => [], redact: (json: string) => json };
  const shared = new RunCommits(store);
  return async () => {
    const thread = await addThread(store.db);
    const run = await findRun(store.db, (await addRun(store.db, thread.id)).runId);
    if (!run) throw new Error("The run was not stored.");
    const commits = grouped ? shared : new RunCommits(store);
    return new Journal({ store, commits, hub, ...rest }, run, thread, new Recap(), NOTHING_SPENT);
  };
}

/** Records some events in a run's journal. */
type Step = (journal: Journal, store: Store) => void;

function notices(count: number): Step {
  return (journal) => {
    for (let made = 0; made < count; made++) journal.notice("x".repeat(200));
  };
}

/** A tool's start, as the gate records it: an event and an audit record, which must reach the disk. */
const toolStart: Step = (journal, store) => {
  const input = { command: "x".repeat(200) };
  const call = { toolId: randomUUID(), toolName: "Bash", input, textBefore: "", turn: 1, started: false };
  const verdict = { tier: "autonomous", rule: "bench", reason: "It is allowed." } as const;
  new CallRecorder(store, journal).started(call, input, verdict);
};

/** Each run waits for one commit before it makes the next. */
async function eventsPerSecond(stores: Store[], step: Step, { grouped = true } = {}): Promise<number> {
  const writers = await Promise.all(
    stores.flatMap((store) => {
      const open = journalsOn(store, { grouped });
      return Array.from({ length: WRITERS / stores.length }, async () => ({ store, journal: await open() }));
    }),
  );
  const began = performance.now();
  await Promise.all(
    writers.map(async ({ store, journal }) => {
      while (performance.now() - began < WRITE_MS) {
        step(journal, store);
        await journal.flush();
      }
    }),
  );
  const events = writers.reduce((sum, { journal }) => sum + journal.run.next_seq, 0);
  return events / ((performance.now() - began) / 1000);
}

async function throughput(url: string): Promise<Figure[]> {
  const [store, other] = [await openPostgres(url), await openPostgres(url)];
  const figure = (what: string, value: number): Figure => ({
    measure: `Postgres: ${what}, ${WRITERS} runs`,
    value,
    unit: "a second",
  });
  try {
    const apart = await eventsPerSecond([store], toolStart, { grouped: false });
    const audited = { baseline: `${apart.toFixed(0)} with a transaction each`, atLeast: 1500 };
    const figures = [
      figure("events, one to a commit", await eventsPerSecond([store], notices(1))),
      figure("events, ten to a commit", await eventsPerSecond([store], notices(10))),
      { ...figure("events with an audit record each", await eventsPerSecond([store], toolStart)), ...audited },
      { ...figure("the same through two pools", await eventsPerSecond([store, other], toolStart)), ...audited },
    ];
    const { problem } = await verifyAudit(store.db);
    if (problem) throw new Error(problem.message);
    return figures;
  } finally {
    await Promise.all([store.close(), other.close()]);
  }
}

async function onMachines(measure: (machines: Machines) => Promise<Figure[]>): Promise<Figure[]> {
  const machines = await openMachines();
  return measure(machines).finally(machines.close);
}

export const run: Suite = async () => {
  if (!hasPostgres) return [];
  const postgres = await startPostgres({ durable: true });
  const url = postgres.createDatabase;
  try {
    return [
      ...(await onMachines(async (machines) => compareFirstText(machines, await url(), await url()))),
      ...(await onMachines(async (machines) => takeover(machines, await url()))),
      ...(await throughput(await url())),
    ];
  } finally {
    await postgres.close();
  }
};
