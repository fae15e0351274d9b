import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Reply } from "longrein/testing";
import type { Browser, Page } from "playwright-core";
import { insertEvents, readEvents } from "../../src/store/events.js";
import { updateRun } from "../../src/store/runs.js";
import type { Db } from "../../src/store/schema.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { launchChromium, signedInPage } from "../browser.js";
import { type Figure, median, percentile, type Suite } from "../measure.js";
import { Rig } from "../rig.js";

const EVENTS = 10_000;
const LIVE_CHUNKS = 500;
const CHUNK_GAP_MS = 20;
const OPENINGS = 3;
/** An empty cache takes a new window, which keeps Chromium busy for a while. A person's new tab opens in an old one. */
const WINDOW_SETTLES_MS = 1500;
const FILE_LINES = 25;
const LAST_WORD = "Finis";

/** Markdown in which every chunk carries the time at which the model sent it. */
async function* stampedChunks(): AsyncGenerator<string> {
  for (let chunk = 1; chunk <= LIVE_CHUNKS; chunk++) {
    await sleep(CHUNK_GAP_MS);
    yield `**at** t${Date.now()}n${chunk};${chunk % 20 === 0 ? "\n\n" : " "}`;
  }
}

function longAnswer(chunks: number): string[] {
  const word = (index: number): string => (index % 50 === 49 ? "and **so** on.\n\n" : `word${index} `);
  return [...Array.from({ length: chunks }, (_, index) => word(index)), LAST_WORD];
}

function reply({ prompt, turn }: { prompt: string; turn: number }): Reply {
  if (prompt.startsWith("Read ")) {
    return turn > 0 ? LAST_WORD : { toolCalls: [{ name: "Read", input: { file_path: prompt.slice("Read ".length) } }] };
  }
  return { text: prompt === "Stream" ? stampedChunks() : longAnswer(Number(prompt)) };
}

/** Notes, after each frame is painted, how old every chunk is that was not there before. */
const WATCH_CHUNKS = `{
  window.delays = new Map();
  new MutationObserver(() => {
    const text = document.querySelector(".markdown")?.textContent ?? "";
    requestAnimationFrame(() => setTimeout(() => {
      for (const [, sentAt, chunk] of text.matchAll(/t(\\d+)n(\\d+);/g)) {
        if (!delays.has(chunk)) delays.set(chunk, Date.now() - Number(sentAt));
      }
    }));
  }).observe(document.body, { subtree: true, childList: true, characterData: true });
}`;

/** Notes when the newest run is whole on screen, counted from the start of the navigation. */
const WATCH_OPENING = `new MutationObserver((_, observer) => {
  const newest = [...document.querySelectorAll(".run")].at(-1);
  if (!newest?.querySelector(".steps")?.textContent.endsWith("${LAST_WORD}")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => { window.openedAfter = performance.now(); }));
}).observe(document, { subtree: true, childList: true })`;

const SCRIPT_BYTES = `performance.getEntriesByType("resource")
  .filter(({ name }) => name.endsWith(".js")).reduce((sum, file) => sum + file.encodedBodySize, 0)`;

interface Tab {
  page: Page;
  /** The processor time that the page's main thread has used. Other work on the machine hardly changes it. */
  cpuMs(): Promise<number>;
}

/** A page with an empty cache, signed in and at a thread. */
async function openThread(browser: Browser, rig: Rig, threadId: string, pauseMs = 0): Promise<Tab> {
  const page = await signedInPage(browser, rig);
  await sleep(pauseMs);
  await page.addInitScript(WATCH_OPENING);
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Performance.enable", { timeDomain: "threadTicks" });
  await page.goto(`${rig.url}/ui/#/threads/${threadId}`);
  async function cpuMs(): Promise<number> {
    const { metrics } = await devTools.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "ThreadTime")?.value ?? Number.NaN);
  }
  return { page, cpuMs };
}

async function chunkDelay(browser: Browser, rig: Rig): Promise<Figure[]> {
  const threadId = await rig.newThread();
  const { page, cpuMs } = await openThread(browser, rig, threadId);
  await page.getByRole("textbox", { name: "Message" }).waitFor();
  const scriptBytes = await page.evaluate<number>(SCRIPT_BYTES);
  await page.evaluate(WATCH_CHUNKS);
  const cpuBefore = await cpuMs();

  const { runId } = await rig.client.runs.create({ threadId, prompt: "Stream" });
  const toClient: number[] = [];
  for await (const event of rig.client.runs.events(runId)) {
    if (event.type !== "ui.message.assistant.delta") continue;
    for (const [, sentAt] of event.payload.textDelta.matchAll(/t(\d+)n/g)) toClient.push(Date.now() - Number(sentAt));
  }
  await until(page, `delays.size === ${LIVE_CHUNKS}`);
  const toScreen = await page.evaluate<number[]>("[...delays.values()]");
  const cpuPerChunk = ((await cpuMs()) - cpuBefore) / LIVE_CHUNKS;
  await page.close();
  return [
    { measure: "Compressed script, first load of a thread", value: scriptBytes / 1000, unit: "KB", target: 250 },
    {
      measure: "Chunk from the model to the screen, 99th percentile",
      value: percentile(toScreen, 0.99),
      unit: "ms",
      baseline: `${percentile(toClient, 0.99)} ms to a Node client`,
      target: 100,
    },
    { measure: "Processor time of the page for each chunk", value: cpuPerChunk, unit: "ms" },
  ];
}

/** Playwright's own waitForFunction needs eval, which the page forbids. */
async function until(page: Page, expression: string): Promise<void> {
  const deadline = Date.now() + 60_000;
  while (!(await page.evaluate(expression))) {
    if (Date.now() > deadline) throw new Error(`The page never reached: ${expression}`);
    await sleep(100);
  }
}

interface Filled {
  threadId: string;
  events: number;
}

async function threadOfAnswers(rig: Rig, runs: number, chunks: number): Promise<Filled> {
  const threadId = await rig.newThread();
  let events = 0;
  for (let made = 0; made < runs; made++) {
    const { runId } = await rig.client.runs.create({ threadId, prompt: String(chunks) });
    events += (await rig.client.runs.wait(runId)).eventCount;
  }
  return { threadId, events };
}

/** Each run makes one real call, whose events are then copied: the engine would take minutes over thousands. */
async function threadOfCalls(rig: Rig, runs: number): Promise<Filled> {
  const file = join(rig.workspace, "module.ts");
  writeFileSync(file, "export const answer = compute(question);\n".repeat(FILE_LINES));
  const threadId = await rig.newThread();
  const store = await openSqlite(rig.home);
  let events = 0;
  for (let made = 0; made < runs; made++) {
    const { runId } = await rig.client.runs.create({ threadId, prompt: `Read ${file}` });
    await rig.client.runs.wait(runId);
    events += await store.transaction((trx) => repeatCall(trx, runId, EVENTS / runs));
  }
  await store.close();
  return { threadId, events };
}

async function repeatCall(db: Db, runId: string, wanted: number): Promise<number> {
  const real = await readEvents(db, runId, -1);
  const call = real.filter(({ type }) => type.startsWith("ui.tool."));
  const copies = Array.from({ length: Math.ceil(wanted / call.length) }, (_, copy) =>
    call.map((event) => ({ ...event, json: event.json.replace('"toolId":"', `"toolId":"${copy}-`) })),
  );
  const all = real
    .flatMap((event) => (event === call[0] ? [...copies.flat(), event] : event))
    .map(({ type, json }, seq) => ({ seq, type, json: json.replace(/"seq":\d+/, `"seq":${seq}`) }));
  await db.deleteFrom("events").where("run_id", "=", runId).execute();
  await insertEvents(db, runId, all);
  await updateRun(db, runId, { next_seq: all.length });
  return all.length;
}

async function opening(
  browser: Browser,
  rig: Rig,
  { threadId }: Filled,
  pauseMs = 0,
): Promise<{ ms: number; cpuMs: number }> {
  const times: number[] = [];
  const cpuTimes: number[] = [];
  for (let round = 0; round < OPENINGS; round++) {
    const { page, cpuMs } = await openThread(browser, rig, threadId, pauseMs);
    await until(page, "window.openedAfter");
    cpuTimes.push(await cpuMs());
    times.push(await page.evaluate<number>("openedAfter"));
    await page.close();
  }
  return { ms: median(times), cpuMs: median(cpuTimes) };
}

/** From following a link in a page that is showing another, empty thread. */
async function openingInPage(browser: Browser, rig: Rig, { threadId }: Filled): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < OPENINGS; round++) {
    const { page } = await openThread(browser, rig, await rig.newThread());
    await page.getByRole("textbox", { name: "Message" }).waitFor();
    const began = await page.evaluate<number>(`location.hash = "#/threads/${threadId}"; performance.now()`);
    await until(page, "window.openedAfter");
    times.push((await page.evaluate<number>("openedAfter")) - began);
    await page.close();
  }
  return median(times);
}

export const run: Suite = async (): Promise<Figure[]> => {
  const rig = await Rig.create(reply, { engines: { spare: 0 } });
  try {
    await rig.start();
    await using browser = await launchChromium();
    const figures = await chunkDelay(browser, rig);
    const shortThread = await threadOfAnswers(rig, 1, 1);
    const short = await opening(browser, rig, shortThread);
    const shortSettled = await opening(browser, rig, shortThread, WINDOW_SETTLES_MS);
    const shortInPage = await openingInPage(browser, rig, shortThread);
    const beside = (ms: number): string => `${Math.round(ms)} ms for ${shortThread.events} events`;
    const threads = {
      "one answer": await threadOfAnswers(rig, 1, EVENTS),
      "20 answers": await threadOfAnswers(rig, 20, EVENTS / 20),
      "tool calls in one run": await threadOfCalls(rig, 1),
      "tool calls in 8 runs": await threadOfCalls(rig, 8),
    };
    for (const [shape, thread] of Object.entries(threads)) {
      const { ms, cpuMs } = await opening(browser, rig, thread);
      const what = `a thread of ${thread.events} events (${shape})`;
      const inPage = await openingInPage(browser, rig, thread);
      figures.push(
        {
          measure: `Open ${what}, from the page`,
          value: inPage,
          unit: "ms",
          baseline: beside(shortInPage),
          target: 1000,
        },
        { measure: `Open ${what}, empty cache`, value: ms, unit: "ms", baseline: beside(short.ms), target: 800 },
        {
          measure: `Open ${what}, empty cache, in a window that has settled`,
          value: (await opening(browser, rig, thread, WINDOW_SETTLES_MS)).ms,
          unit: "ms",
          baseline: beside(shortSettled.ms),
        },
        {
          measure: `Processor time of the page to open ${what}`,
          value: cpuMs,
          unit: "ms",
          baseline: beside(short.cpuMs),
        },
      );
    }
    return figures;
  } finally {
    await rig.close();
  }
};
