import { PassThrough } from "node:stream";
import { setImmediate as tick } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { BodyRoom, RequestBody } from "./body.js";

const roomOf = (waitMs = 60_000) => new BodyRoom({ smallBytes: 10, bufferedBytes: 1000, parsedBytes: 100, waitMs });

/** Sends a JSON text of `size` bytes. */
function send(room, size, { stalls = false } = {}) {
  const request = Object.assign(new PassThrough(), { headers: {} });
  const response = { headersSent: false };
  const body = new RequestBody(request, response, room);
  onTestFinished(() => body.release());
  request[stalls ? "write" : "end"](`"${"x".repeat(size - 2)}"`);
  return { request, response, body, read: body.json() };
}

it("has large bodies take turns, and lets small ones past", async () => {
  const room = roomOf();
  const [first, second, third] = [send(room, 50), send(room, 50), send(room, 60)];
  await Promise.all([first.read, second.read, send(room, 10).read]);
  first.body.release();
  expect(await Promise.race([third.read, tick("waiting")])).toBe("waiting");
  second.body.release();
  expect(await third.read).toHaveLength(58);
});

it("refuses a body whose turn does not come, and gives its place in the line to the next", async () => {
  const room = roomOf(1);
  await send(room, 50).read;
  const [large, next] = [send(room, 100), send(room, 50)];
  await expect(large.read).rejects.toMatchObject({
    status: 503,
    code: "server_busy",
    details: { retryAfterSeconds: 5 },
  });
  expect(await next.read).toHaveLength(48);
});

it("ends a turn when the answer becomes a stream", async () => {
  const room = roomOf();
  const chat = send(room, 100);
  await chat.read;
  chat.response.headersSent = true;
  expect(await send(room, 100).read).toHaveLength(98);
});

it("charges a stalled upload only for what it sent, until it is cut off", async () => {
  const room = roomOf();
  const stalled = send(room, 800, { stalls: true });
  const other = send(room, 100);
  await other.read;
  other.body.release();
  await expect(send(room, 300).read).rejects.toMatchObject({ code: "server_busy" });
  stalled.request.destroy();
  await expect(stalled.read).rejects.toMatchObject({ code: "body_incomplete" });
  expect(await send(room, 1000).read).toHaveLength(998);
});
