import { ChildProcess } from "node:child_process";
import { channel } from "node:diagnostics_channel";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { query as bareQuery, type Options } from "@anthropic-ai/claude-agent-sdk/core";
import { ClaudeAgentClient, query, type SDKMessage } from "longrein/sdk";
import { startScriptedModel } from "longrein/testing";
import { isRecord } from "../../src/protocol/errors.js";
import { type Figure, median, type Suite, timed } from "../measure.js";

const PAIRS = 30;
const CYCLES = 200;
const WARM_UP_CYCLES = 20;

async function firstText(start: () => AsyncIterable<SDKMessage>): Promise<number> {
  const began = performance.now();
  let elapsed: number | undefined;
  for await (const message of start()) {
    const isText = message.type === "stream_event" && message.event.type === "content_block_delta";
    if (isText) elapsed ??= performance.now() - began;
  }
  if (elapsed === undefined) throw new Error("No text arrived.");
  return elapsed;
}

async function compareFirstText(options: Options): Promise<Figure[]> {
  const bare: number[] = [];
  const ours: number[] = [];
  const sides = [
    async (): Promise<unknown> => bare.push(await firstText(() => bareQuery({ prompt: "Hello", options }))),
    async (): Promise<unknown> =>
      ours.push(await firstText(() => query({ prompt: "Hello", options: { ...options, inheritEnv: false } }))),
  ];
  for (let pair = 0; pair < PAIRS; pair++) {
    for (const side of pair % 2 ? sides.toReversed() : sides) await side();
  }
  const baseline = `${median(ours).toFixed(0)} ms against the bare SDK's ${median(bare).toFixed(0)} ms`;
  return [{ measure: "SDK: first text, cold", value: median(ours) / median(bare), unit: "×", baseline, target: 1.1 }];
}

async function footprint(): Promise<{ heap: number; listeners: number; handles: number }> {
  // The official SDK holds each closed connection in a timer for two seconds.
  await sleep(2_500);
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return {
    heap: process.memoryUsage().heapUsed,
    listeners: process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), 0),
    handles: process.getActiveResourcesInfo().length,
  };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function cycle(options: Options): Promise<Figure[]> {
  const disconnects: number[] = [];
  const started: number[] = [];
  let survivors = 0;
  const spawns = channel("child_process");
  const noteSpawn = (event: unknown): void => {
    const child = isRecord(event) ? event.process : undefined;
    if (child instanceof ChildProcess) child.once("spawn", () => started.push(child.pid ?? Number.NaN));
  };
  async function connectAndClose(times: number): Promise<void> {
    for (let done = 0; done < times; done++) {
      const client = new ClaudeAgentClient({ ...options, inheritEnv: false });
      await client.connect();
      disconnects.push(await timed(() => client.disconnect()));
      if (started.length === 0) throw new Error("No process was seen to start.");
      survivors += started.splice(0).filter(isRunning).length;
    }
  }

  spawns.subscribe(noteSpawn);
  await connectAndClose(WARM_UP_CYCLES);
  const before = await footprint();
  await connectAndClose(CYCLES);
  const after = await footprint();
  spawns.unsubscribe(noteSpawn);
  const left = `SDK: after ${CYCLES} connect-and-close cycles,`;
  const baseline = `a heap of ${(before.heap / 1e6).toFixed(1)} MB before`;
  return [
    { measure: "SDK: disconnect", value: median(disconnects), unit: "ms" },
    { measure: `${left} processes left`, value: survivors, unit: "", target: 0 },
    { measure: `${left} listeners added`, value: after.listeners - before.listeners, unit: "", target: 0 },
    { measure: `${left} handles added`, value: after.handles - before.handles, unit: "", target: 0 },
    { measure: `${left} heap growth`, value: (after.heap - before.heap) / 1e6, unit: "MB", baseline, target: 1 },
  ];
}

export const run: Suite = async (): Promise<Figure[]> => {
  await using model = await startScriptedModel(() => "Hello.");
  const home = mkdtempSync(join(tmpdir(), "longrein-bench-"));
  const env = { ...model.env, PATH: process.env.PATH, HOME: home, CLAUDE_CONFIG_DIR: join(home, ".claude") };
  const options: Options = { cwd: home, env, settingSources: [], includePartialMessages: true };
  try {
    return [...(await compareFirstText(options)), ...(await cycle(options))];
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
};
