import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { MAX_FRAME_BYTES } from "../../protocol/gateway.js";
import { encodeFrame } from "./frames.js";
import { MAX_BUFFERED_BYTES, Peer, PING_SECONDS } from "./peer.js";

async function pair(clientOptions = {}) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0, autoPong: false });
  await once(server, "listening");
  const client = new WebSocket(`ws://127.0.0.1:${server.address().port}`, clientOptions);
  onTestFinished(() => {
    client.terminate();
    server.close();
  });
  const [[socket]] = await Promise.all([once(server, "connection"), once(client, "open")]);
  return { client, socket, peer: new Peer(socket) };
}

it("drops a peer that answers no ping, and keeps one that does", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const [alive, dead] = [await pair(), await pair({ autoPong: false })];
  vi.advanceTimersByTime(PING_SECONDS * 1000);
  await once(alive.socket, "pong");
  vi.advanceTimersByTime(PING_SECONDS * 1000);
  await once(dead.socket, "close");
  expect([alive.peer.gone.aborted, dead.peer.gone.aborted, vi.getTimerCount()]).toEqual([false, true, 1]);
  alive.client.ping();
  await once(alive.client, "pong");
});

it("holds back a sender while the peer does not read, and loses nothing", async () => {
  const { client, socket, peer } = await pair();
  const [count, delta] = [300, "x".repeat(100_000)];
  let [sent, received, mostBuffered] = [0, 0, 0];
  client.on("message", () => received++).pause();
  const sending = (async () => {
    for (; sent < count; sent++) {
      const mayGoOn = peer.send({ type: "chat.stream.delta", messageId: "m", delta });
      mostBuffered = Math.max(mostBuffered, socket.bufferedAmount);
      await mayGoOn;
    }
  })();
  while (socket.bufferedAmount <= MAX_BUFFERED_BYTES) await nextTurn();
  expect(sent).toBeLessThan(count);

  client.resume();
  await sending;
  while (received < count) await once(client, "message");
  expect(mostBuffered).toBeLessThan(MAX_BUFFERED_BYTES + 2 * delta.length);
});

it.each([{ content: "é".repeat(MAX_FRAME_BYTES) }, { edits: Array(MAX_FRAME_BYTES).fill(0) }])(
  "shortens a frame that would be over the limit, and says so (%#)",
  (args) => {
    const json = encodeFrame({ type: "tool.call", toolCallId: "call", toolName: "Write", args });
    expect(Buffer.byteLength(json)).toBeLessThanOrEqual(MAX_FRAME_BYTES);
    expect(JSON.parse(json)).toMatchObject({ toolCallId: "call", truncated: true });
  },
);
