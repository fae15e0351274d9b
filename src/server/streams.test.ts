import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { Listener } from "./listener.js";
import { HEARTBEAT_SECONDS, Streams } from "./streams.js";

async function serve(answer) {
  const reported = [];
  const streams = new Streams((error) => reported.push(error));
  const listener = new Listener((_, response) => answer(streams, response));
  const requested = once(listener.server, "request");
  onTestFinished(() => listener.close());
  const [incoming] = await once(get(await listener.listen("127.0.0.1", 0)), "response");
  const [, outgoing] = await requested;
  return { streams, incoming, outgoing, reported };
}

it("holds one chunk for a reader that has stalled, and lets go of the source when it leaves", async () => {
  const chunk = Buffer.alloc(1024 ** 2);
  let released = false;
  async function* endless() {
    try {
      for (;;) yield chunk;
    } finally {
      released = true;
    }
  }
  const { incoming, outgoing } = await serve((streams, response) => streams.events(response, async () => endless()));
  await vi.waitFor(() => expect(outgoing.writableNeedDrain).toBe(true));
  expect(outgoing.writableLength).toBeLessThan(2 * chunk.length);
  incoming.destroy();
  await vi.waitFor(() => expect(released).toBe(true), 10_000);
});

it("sends heartbeats while nothing happens, and ends cleanly when the server closes", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  async function* quiet(signal) {
    yield "data: 1\n\n";
    await once(signal, "abort");
  }
  const { streams, incoming } = await serve((all, response) => all.events(response, async (signal) => quiet(signal)));
  vi.advanceTimersByTime(HEARTBEAT_SECONDS * 1000);
  streams.close();
  expect(await text(incoming)).toBe("data: 1\n\n: heartbeat\n\n");
});

it("cuts a download that fails, so that a part never passes for the whole", async () => {
  const disk = new EventTarget();
  async function* failing() {
    yield "part";
    await once(disk, "fail");
    throw new Error("disk");
  }
  const { incoming, reported } = await serve((all, response) => all.download(response, "a", {}, async () => failing()));
  disk.dispatchEvent(new Event("fail"));
  await expect(text(incoming)).rejects.toThrow("aborted");
  expect(reported).toMatchObject([{ message: "disk" }]);
});
