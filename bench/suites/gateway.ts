import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { createClient } from "../../src/client/index.js";
import { createServer, type Server } from "../../src/index.js";
import { startScriptedModel } from "../../src/testing/index.js";
import { type Figure, median, percentile, type Suite } from "../measure.js";

const ROUNDS = 3;
const CHUNKS = 100;
const CHUNK_GAP_MS = 20;

/** Each chunk is the time at which the model sent it. The model and the readers share this process's clock. */
async function* timestamps(): AsyncGenerator<string> {
  for (let sent = 0; sent < CHUNKS; sent++) {
    await sleep(CHUNK_GAP_MS);
    yield `${performance.now()};`;
  }
}

function delaysIn(text: string): number[] {
  const now = performance.now();
  return text.split(";").flatMap((sentAt) => (sentAt ? now - Number(sentAt) : []));
}

async function overSse({ url, token }: Server, threadId: string): Promise<number[]> {
  const client = createClient({ baseUrl: url, token });
  const { runId } = await client.runs.create({ threadId, prompt: "Count." });
  const delays: number[] = [];
  for await (const { type, payload } of client.runs.events(runId)) {
    if (type === "ui.message.assistant.delta") delays.push(...delaysIn(payload.textDelta));
  }
  return delays;
}

async function overGateway({ url, token }: Server, sessionId: string): Promise<number[]> {
  const socket = new WebSocket(`${url.replace("http", "ws")}/gateway`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const delays: number[] = [];
  socket.on("open", () =>
    socket.send(JSON.stringify({ type: "claude-code.start", id: "1", sessionId, prompt: "Count." })),
  );
  socket.on("message", (data) => {
    const frame = JSON.parse(data.toString());
    if (frame.type === "chat.stream.delta") delays.push(...delaysIn(frame.delta));
    if (frame.type === "chat.stream.end" || frame.type === "error") socket.close();
  });
  await once(socket, "close");
  return delays;
}

async function compare(server: Server): Promise<Figure[]> {
  const newThread = async (): Promise<string> =>
    (await server.runtime.threads.create({ workingDirectory: ".", agent: "careful" })).threadId;
  const [sseThread, gatewayThread] = [await newThread(), await newThread()];
  const sse: number[] = [];
  const gateway: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    sse.push(...(await overSse(server, sseThread)));
    gateway.push(...(await overGateway(server, gatewayThread)));
  }
  if (sse.length !== ROUNDS * CHUNKS || gateway.length !== ROUNDS * CHUNKS) {
    throw new Error(`Of ${ROUNDS * CHUNKS} chunks, SSE delivered ${sse.length} and the gateway ${gateway.length}.`);
  }
  const figure = (measure: string, of: (samples: number[]) => number): Figure => ({
    measure,
    value: of(gateway),
    unit: "ms",
    baseline: `SSE: ${of(sse).toFixed(2)} ms`,
  });
  return [
    figure("Gateway chunk delay, median", median),
    figure("Gateway chunk delay, 99th percentile", (samples) => percentile(samples, 0.99)),
    { measure: "Gateway's median chunk delay over SSE's", value: median(gateway) - median(sse), unit: "ms", target: 2 },
  ];
}

export const run: Suite = async () => {
  const home = await mkdtemp(join(tmpdir(), "longrein-bench-home-"));
  const workspacesRoot = await mkdtemp(join(tmpdir(), "longrein-bench-work-"));
  const model = await startScriptedModel(() => ({ text: timestamps() }));
  const env = { PATH: process.env.PATH, ...model.env };
  const server = await createServer({ home, cwd: home, workspacesRoot, port: 0, env, engines: { spare: 0 } });
  try {
    return await compare(server);
  } finally {
    await server.close();
    await model.close();
    for (const folder of [home, workspacesRoot]) await rm(folder, { recursive: true, force: true });
  }
};
