import { setTimeout as sleep } from "node:timers/promises";
import type { Reply } from "longrein/testing";
import { BareSession } from "../bare.js";
import { type Figure, median, percentile, type Suite } from "../measure.js";
import { Rig, TOKEN } from "../rig.js";
import { watchRaw } from "../watchers.js";

const PAIRS = 30;
const CHUNKS = 100;
const STREAM_PAIRS = 10;
const WATCHERS = 1000;
/** Lets a process that is starting or ending finish, so that neither side is timed against the other's work. */
const SETTLE_MS = 1200;

type Ask = (prompt: string, onText: (text: string) => void) => Promise<void>;

let watchersReady: Promise<unknown> = Promise.resolve();

/** Each chunk carries the time at which the model sent it. */
async function* stampedChunks(gapMs: number): AsyncGenerator<string> {
  await watchersReady;
  for (let chunk = 0; chunk < CHUNKS; chunk++) {
    await sleep(gapMs);
    yield `${performance.now()};`;
  }
}

function reply({ prompt }: { prompt: string }): Reply {
  return prompt.startsWith("Stream") ? { text: stampedChunks(Number(prompt.split(" ")[1])) } : "Hello.";
}

function delaysOf(text: string): number[] {
  const now = performance.now();
  return text
    .split(";")
    .filter(Boolean)
    .map((sentAt) => now - Number(sentAt));
}

function through(rig: Rig, thread: () => Promise<string>): Ask {
  return async (prompt, onText) => {
    const { runId } = await rig.client.runs.create({ threadId: await thread(), prompt });
    for await (const event of rig.client.runs.events(runId)) {
      if (event.type === "ui.message.assistant.delta") onText(event.payload.textDelta);
      if (event.type === "run.failed") throw new Error(event.payload.message);
    }
  };
}

async function firstText(ask: Ask): Promise<number[]> {
  const began = performance.now();
  const times: number[] = [];
  await ask("Hello", () => times.push(performance.now() - began));
  return times.slice(0, 1);
}

async function chunkDelays(ask: Ask): Promise<number[]> {
  const delays: number[] = [];
  await ask("Stream 5", (text) => delays.push(...delaysOf(text)));
  return delays;
}

async function interleave(
  pairs: number,
  pauseMs: number,
  measure: (ask: Ask) => Promise<number[]>,
  ours: Ask,
  bare: Ask,
): Promise<{ ours: number[]; bare: number[] }> {
  const samples: { ours: number[]; bare: number[] } = { ours: [], bare: [] };
  const sides = [
    ["ours", ours],
    ["bare", bare],
  ] as const;
  for (let pair = 0; pair < pairs; pair++) {
    for (const [side, ask] of pair % 2 ? sides.toReversed() : sides) {
      await sleep(pauseMs);
      samples[side].push(...(await measure(ask)));
    }
  }
  return samples;
}

function ratio(measure: string, { ours, bare }: { ours: number[]; bare: number[] }, target: number): Figure {
  const baseline = `${median(ours).toFixed(1)} ms against the bare SDK's ${median(bare).toFixed(1)} ms`;
  return { measure, value: median(ours) / median(bare), unit: "×", baseline, target };
}

async function manyWatchers(rig: Rig, threadId: string): Promise<number[]> {
  const delays: number[] = [];
  let release = (): void => {};
  watchersReady = new Promise<void>((resolve) => {
    release = resolve;
  });
  const { runId } = await rig.client.runs.create({ threadId, prompt: "Stream 50" });
  const onText = (text: string): void => void delays.push(...delaysOf(text));
  const watchers = [];
  for (let count = 0; count < WATCHERS; count++)
    watchers.push(await watchRaw(`${rig.url}/runs/${runId}/events`, TOKEN, onText));
  release();
  await Promise.all(watchers.map(({ ended }) => ended));
  if (delays.length !== WATCHERS * CHUNKS) throw new Error(`The watchers got ${delays.length} chunks in all.`);
  return delays;
}

export const run: Suite = async () => {
  const rig = await (await Rig.create(reply)).start();
  const live = new BareSession(rig);
  try {
    if (!(await rig.client.info()).sandbox.on) console.warn("The sandbox is off, so these figures flatter Longrein.");
    const threadId = await rig.newThread();
    const followUp = through(rig, async () => threadId);
    const bareFollowUp: Ask = (prompt, onText) => live.ask(prompt, onText);
    const bareCold: Ask = async (prompt, onText) => {
      const session = new BareSession(rig);
      await session.ask(prompt, onText).finally(() => session.close());
    };
    await interleave(1, 0, firstText, followUp, bareFollowUp);
    const fresh = await interleave(
      PAIRS,
      SETTLE_MS,
      firstText,
      through(rig, () => rig.newThread()),
      bareCold,
    );
    await interleave(1, SETTLE_MS, firstText, followUp, bareFollowUp);
    const next = await interleave(PAIRS, 200, firstText, followUp, bareFollowUp);
    const chunks = await interleave(STREAM_PAIRS, 200, chunkDelays, followUp, bareFollowUp);
    const watched = await manyWatchers(rig, threadId);
    const [oursTail, bareTail] = [percentile(chunks.ours, 0.99), percentile(chunks.bare, 0.99)];
    return [
      ratio("New thread, first text", fresh, 0.3),
      ratio("Follow-up, first text", next, 1.5),
      {
        measure: "Chunk delay, 99th percentile, over bare",
        value: oursTail - bareTail,
        unit: "ms",
        baseline: `${oursTail.toFixed(1)} ms against ${bareTail.toFixed(1)} ms`,
        target: 5,
      },
      {
        measure: `Chunk delay with ${WATCHERS} watchers, 99th percentile`,
        value: percentile(watched, 0.99),
        unit: "ms",
        baseline: `${oursTail.toFixed(1)} ms with one`,
        target: 100,
      },
    ];
  } finally {
    live.close();
    await rig.close();
  }
};
