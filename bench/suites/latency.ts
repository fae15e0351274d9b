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
const PARKED_PAIRS = 15;
/** It prints when it began, by the clock of `Date.now()`. The agent `careful` asks about every command. */
const STAMP = "date +%s%3N";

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

/** The commands that the model has yet to ask for. */
let commands: string[] = [];

function reply({ prompt }: { prompt: string }): Reply {
  const command = commands.shift();
  if (command) return { toolCalls: [{ name: "Bash", input: { command } }] };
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

function bareCold(rig: Rig): Ask {
  return async (prompt, onText) => {
    const session = new BareSession(rig);
    await session.ask(prompt, onText).finally(() => session.close());
  };
}

function firstText(ask: Ask): Sample {
  return async () => {
    const began = performance.now();
    const times: number[] = [];
    await ask("Hello", () => times.push(performance.now() - began));
    return times.slice(0, 1);
  };
}

function chunkDelays(ask: Ask): Sample {
  return async () => {
    const delays: number[] = [];
    await ask("Stream 5", (text) => delays.push(...delaysOf(text)));
    return delays;
  };
}

/** In a new thread, from sending the answer to when the command itself says that it began. */
function answerToStart(rig: Rig, earlier: readonly string[]): Sample {
  return async () => {
    commands = [...earlier, STAMP];
    const { runId } = await rig.client.runs.create({ threadId: await rig.newThread("careful"), prompt: "Go" });
    let answeredAt = 0;
    let wasParked = false;
    const times: number[] = [];
    for await (const { type, payload } of rig.client.runs.events(runId)) {
      if (type === "run.resumed" && answeredAt) wasParked = true;
      if (type === "ui.tool.result" && answeredAt) times.push(Number(payload.output) - answeredAt);
      if (type !== "approval.requested") continue;
      if (payload.input.command === STAMP) {
        await sleep(2 * SETTLE_MS);
        answeredAt = Date.now();
      }
      await rig.client.approvals.answer(payload.approvalId, { decision: "approve" });
    }
    if (!wasParked || times.length !== 1 || times.some(Number.isNaN))
      throw new Error(`Run ${runId} did not park and then run its command.`);
    return times;
  };
}

type Sample = () => Promise<number[]>;

interface Samples {
  ours: number[];
  bare: number[];
}

async function interleave(pairs: number, pauseMs: number, ours: Sample, bare: Sample): Promise<Samples> {
  const samples: Samples = { ours: [], bare: [] };
  const sides = [
    ["ours", ours],
    ["bare", bare],
  ] as const;
  for (let pair = 0; pair < pairs; pair++) {
    for (const [side, sample] of pair % 2 ? sides.toReversed() : sides) {
      await sleep(pauseMs);
      samples[side].push(...(await sample()));
    }
  }
  return samples;
}

function ratio(measure: string, { ours, bare }: Samples, target?: number): Figure {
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

/** One thread of Longrein's and one live process of the bare SDK, which are sent the same prompts. */
interface Sides {
  rig: Rig;
  threadId: string;
  ours: Ask;
  bare: Ask;
}

const PARTS: Record<string, (sides: Sides) => Promise<Figure[]>> = {
  async "new-thread"({ rig }) {
    const fresh = through(rig, () => rig.newThread());
    const samples = await interleave(PAIRS, SETTLE_MS, firstText(fresh), firstText(bareCold(rig)));
    return [ratio("New thread, first text", samples, 0.25)];
  },
  async "follow-up"({ ours, bare }) {
    await interleave(1, SETTLE_MS, firstText(ours), firstText(bare));
    return [ratio("Follow-up, first text", await interleave(PAIRS, 200, firstText(ours), firstText(bare)), 1.5)];
  },
  async chunks({ ours, bare }) {
    const samples = await interleave(STREAM_PAIRS, 200, chunkDelays(ours), chunkDelays(bare));
    const at = (fraction: number, measure: string, target?: number): Figure => {
      const [mine, theirs] = [percentile(samples.ours, fraction), percentile(samples.bare, fraction)];
      const baseline = `${mine.toFixed(1)} ms against ${theirs.toFixed(1)} ms`;
      return { measure, value: mine - theirs, unit: "ms", baseline, target };
    };
    return [at(0.5, "Chunk delay, median, over bare"), at(0.99, "Chunk delay, 99th percentile, over bare", 4)];
  },
  async watchers({ rig, threadId }) {
    const delays = await manyWatchers(rig, threadId);
    const measure = `Chunk delay with ${WATCHERS} watchers, 99th percentile`;
    const baseline = `${median(delays).toFixed(1)} ms at the median`;
    return [{ measure, value: percentile(delays, 0.99), unit: "ms", baseline, target: 80 }];
  },
  async parked({ rig }) {
    const after = (...earlier: string[]): Promise<Samples> =>
      interleave(PARKED_PAIRS, SETTLE_MS, answerToStart(rig, earlier), firstText(bareCold(rig)));
    return [
      ratio("From answering a parked approval to its command starting", await after("ls"), 1.2),
      ratio("The same for a thread's first command, which has no box yet", await after(), 1.2),
    ];
  },
};

export const parts = Object.keys(PARTS);

export const run: Suite = async (only) => {
  const rig = await (await Rig.create(reply, { engines: { parkAfterSeconds: 0 } })).start();
  const live = new BareSession(rig);
  try {
    if (!(await rig.client.info()).sandbox.on) console.warn("The sandbox is off, so these figures flatter Longrein.");
    const threadId = await rig.newThread();
    const ours = through(rig, async () => threadId);
    const bare: Ask = (prompt, onText) => live.ask(prompt, onText);
    await interleave(1, 0, firstText(ours), firstText(bare));
    const figures: Figure[] = [];
    for (const [name, measure] of Object.entries(PARTS))
      if (name === (only ?? name)) figures.push(...(await measure({ rig, threadId, ours, bare })));
    return figures;
  } finally {
    live.close();
    await rig.close();
  }
};
