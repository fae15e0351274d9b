import { build } from "vite";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { createClient, LongreinError } from "./index.js";
import { SILENCE_LIMIT_MS } from "./stream.js";

const message = (seq, type = "run.notice") => `id: ${seq}\ndata: ${JSON.stringify({ seq, type, payload: {} })}\n\n`;
const down = () => Promise.reject(new TypeError("fetch failed"));

/** Sends `text`, and then breaks, closes, or says nothing more. */
const stream = (text, end) => (signal) => {
  const parts = [new TextEncoder().encode(text)];
  const body = new ReadableStream({
    start: (controller) => signal.addEventListener("abort", () => controller.error(signal.reason)),
    pull(controller) {
      if (parts.length > 0) controller.enqueue(parts.pop());
      else if (end === "break") controller.error(new TypeError("terminated"));
      else if (end === "close") controller.close();
    },
  });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
};

/** A client whose network gives these answers in turn. */
function clientOver(...answers) {
  const calls = [];
  const states = [];
  const fetch = async (url, init) => {
    calls.push({ url: url.replace("http://server", ""), ...init });
    return answers.shift()(init.signal);
  };
  const client = createClient({ baseUrl: "http://server/", fetch, onConnection: (state) => states.push(state) });
  return { client, calls, states };
}

async function seqs(events) {
  const seen = [];
  for await (const { seq } of events) seen.push(seq);
  return seen;
}

async function inTime(promise) {
  const [value] = await Promise.all([promise, vi.runAllTimersAsync()]);
  return value;
}

it("reads a stream in any form that the SSE specification allows, and passes over messages that are not its own", async () => {
  const text = [
    `\uFEFF${message(0).replaceAll("\n", "\r\n")}`,
    ": comment\nretry: 10\n\nevent: ping\ndata: alive\n\ndata:\n\n",
    'event: message\rdata:{"seq":1,\rdata: "type":"run.notice"}\r\r',
    message(2, "run.completed"),
  ].join("");
  const { client } = clientOver(() => new Response(text, { headers: { "content-type": "Text/Event-Stream" } }));
  expect(await seqs(client.runs.events("r"))).toEqual([0, 1, 2]);
});

describe("on a bad network", () => {
  beforeEach(() => vi.useFakeTimers());
  afterEach(() => vi.useRealTimers());

  it("gives each event once through a cut, an outage, a proxy's error, silence, a repeat and a gap", async () => {
    const { client, calls, states } = clientOver(
      stream(message(0) + message(1).slice(0, 20), "break"),
      down,
      () => new Response("<h1>Bad gateway</h1>", { status: 502 }),
      stream(message(1), "silence"),
      stream(message(1) + message(2) + message(4), "silence"),
      stream(message(3) + message(4, "run.completed"), "silence"),
    );
    expect(await inTime(seqs(client.runs.events("r")))).toEqual([0, 1, 2, 3, 4]);
    expect(calls.map(({ url }) => url.split("=")[1])).toEqual([undefined, "0", "0", "0", "1", "2"]);
    expect(states.join(" ")).toBe(`${"connected reconnecting ".repeat(3)}connected`);
    expect(calls.every(({ signal }) => signal.aborted)).toBe(true);
  });

  it("does not take a slow consumer for a silent server", async () => {
    const { client, calls } = clientOver(stream(message(0), "silence"));
    const events = client.runs.events("r")[Symbol.asyncIterator]();
    await events.next();
    await vi.advanceTimersByTimeAsync(2 * SILENCE_LIMIT_MS);
    expect(calls[0].signal.aborted).toBe(false);
    await events.return();
    expect(calls[0].signal.aborted).toBe(true);
  });

  it("ends quietly when aborted while it waits to reconnect", async () => {
    const { client } = clientOver(down);
    const stop = new AbortController();
    expect(await inTime(seqs(client.activity({ signal: stop.signal, onConnection: () => stop.abort() })))).toEqual([]);
  });

  it("sends a prompt again under the same key", async () => {
    const { client, calls } = clientOver(down, () => Response.json({ runId: "r" }));
    expect(await inTime(client.runs.create({ threadId: "t", prompt: "Go" }))).toEqual({ runId: "r" });
    const [first, second] = calls.map(({ headers }) => headers["idempotency-key"]);
    expect(first).toMatch(/.{16}/);
    expect(second).toBe(first);
  });

  it("gives up on a prompt when the server stays away", async () => {
    const { client } = clientOver(...Array(20).fill(down));
    const creating = client.runs.create({ threadId: "t", prompt: "Go" });
    await expect(inTime(creating)).rejects.toMatchObject({ kind: "unavailable", code: "server_unreachable" });
  });
});

it("rebuilds a problem as the error that the server threw, and does not retry it", async () => {
  const problem = { title: "Conflict", status: 409, code: "rewind_conflict", detail: "Changed.", files: ["a"] };
  const { client } = clientOver(() => Response.json(problem, { status: 409 }));
  const error = await seqs(client.runs.events("r")).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(LongreinError);
  expect(error).toMatchObject({ kind: "conflict", code: "rewind_conflict", message: "Changed." });
  expect(error.details).toEqual({ files: ["a"] });
});

it("keeps an id within its route", async () => {
  const { client, calls } = clientOver(() => Response.json({}));
  await client.threads.get("a/../b?c");
  expect(calls[0].url).toBe("/threads/a%2F..%2Fb%3Fc");
  await expect(client.threads.delete("..")).rejects.toMatchObject({ kind: "invalid" });
});

it("bundles for a browser with no library but the stream parser", async () => {
  const lib = { entry: `${import.meta.dirname}/index.ts`, formats: ["es"] };
  const [{ output }] = await build({ configFile: false, logLevel: "silent", build: { lib, write: false } });
  const outside = output[0].moduleIds.filter((id) => /node_modules|node:|browser-external/.test(id));
  expect(outside).toEqual([expect.stringContaining("eventsource-parser")]);
});
