import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Reply } from "longrein/testing";
import { type Browser, chromium, type Page } from "playwright-core";
import { type Figure, median, percentile, type Suite } from "../measure.js";
import { Rig, TOKEN } from "../rig.js";

const EVENTS = 10_000;
const LIVE_CHUNKS = 500;
const CHUNK_GAP_MS = 20;
const OPENINGS = 3;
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

function reply({ prompt }: { prompt: string }): Reply {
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

/** A page with an empty cache, signed in and at a thread. */
async function openThread(browser: Browser, rig: Rig, threadId: string): Promise<Page> {
  const page = await browser.newPage();
  await page.request.post(`${rig.url}/session`, { data: { token: TOKEN }, headers: { origin: rig.url } });
  await page.addInitScript(WATCH_OPENING);
  await page.goto(`${rig.url}/ui/#/threads/${threadId}`);
  return page;
}

async function chunkDelay(browser: Browser, rig: Rig): Promise<Figure[]> {
  const threadId = await rig.newThread();
  const page = await openThread(browser, rig, threadId);
  await page.getByRole("textbox", { name: "Message" }).waitFor();
  const scriptBytes = await page.evaluate<number>(SCRIPT_BYTES);
  await page.evaluate(WATCH_CHUNKS);

  const { runId } = await rig.client.runs.create({ threadId, prompt: "Stream" });
  const toClient: number[] = [];
  for await (const event of rig.client.runs.events(runId)) {
    if (event.type !== "ui.message.assistant.delta") continue;
    for (const [, sentAt] of event.payload.textDelta.matchAll(/t(\d+)n/g)) toClient.push(Date.now() - Number(sentAt));
  }
  await until(page, `delays.size === ${LIVE_CHUNKS}`);
  const toScreen = await page.evaluate<number[]>("[...delays.values()]");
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

async function opening(
  browser: Browser,
  rig: Rig,
  runs: number,
  chunks: number,
): Promise<{ events: number; ms: number }> {
  const threadId = await rig.newThread();
  let events = 0;
  for (let made = 0; made < runs; made++) {
    const { runId } = await rig.client.runs.create({ threadId, prompt: String(chunks) });
    events += (await rig.client.runs.wait(runId)).eventCount;
  }
  const times: number[] = [];
  for (let round = 0; round < OPENINGS; round++) {
    const page = await openThread(browser, rig, threadId);
    await until(page, "window.openedAfter");
    times.push(await page.evaluate<number>("openedAfter"));
    await page.close();
  }
  return { events, ms: median(times) };
}

export const run: Suite = async (): Promise<Figure[]> => {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("This benchmark needs chromium on the PATH.");
  const rig = await Rig.create(reply, { engines: { spare: 0 } });
  try {
    await rig.start();
    await using browser = await chromium.launch({ executablePath });
    const figures = await chunkDelay(browser, rig);
    const short = await opening(browser, rig, 1, 1);
    for (const runs of [1, 20]) {
      const { events, ms } = await opening(browser, rig, runs, EVENTS / runs);
      figures.push({
        measure: `Open a thread of ${events} events in ${runs === 1 ? "one run" : `${runs} runs`}, empty cache`,
        value: ms,
        unit: "ms",
        baseline: `${Math.round(short.ms)} ms for ${short.events} events`,
        target: 1000,
      });
    }
    return figures;
  } finally {
    await rig.close();
  }
};
