import { getEventListeners } from "node:events";
import fc from "fast-check";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { createApprovalProxy } from "./approval-proxy.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const input = { command: "make" };
const call = (options, tool = "Bash", signal = new AbortController().signal) =>
  createApprovalProxy(options)(tool, input, { signal, toolUseID: "call-1" });

it.each(["Read", "Grep", "Glob", "WebFetch", "LS", "View"])("lets %s pass unasked", async (tool) => {
  expect(await call({ ask: () => false }, tool)).toEqual({ behavior: "allow", updatedInput: input });
});

it("asks in the gateway's words, and passes a reason on", async () => {
  const ask = vi.fn(() => ({ approved: false, reason: "Not now" }));
  expect(await call({ ask })).toEqual({ behavior: "deny", message: "A person denied this call: Not now" });
  expect(ask.mock.calls[0][0]).toEqual({ toolCallId: "call-1", toolName: "Bash", args: input, risk: "high" });
});

it.each([undefined, null, "false", 1, {}, { approved: "yes" }])("takes %j for a denial", async (answer) => {
  expect(await call({ ask: () => answer })).toMatchObject({ behavior: "deny" });
});

it("denies after 60 seconds by default, and asks nobody once aborted", async () => {
  const ask = vi.fn(() => new Promise(() => {}));
  const result = call({ ask });
  await vi.advanceTimersByTimeAsync(60_000);
  expect((await result).message).toContain("timed out after 60000 ms");
  expect((await call({ ask }, "Bash", AbortSignal.abort())).message).toContain("aborted");
  expect(ask).toHaveBeenCalledOnce();
});

it.each([0, -1, Number.NaN, Number.POSITIVE_INFINITY])("refuses a timeout of %d", (timeoutMs) => {
  expect(() => createApprovalProxy({ ask: () => true, timeoutMs })).toThrow("timeoutMs");
});

it("lets the first of answer, disconnect, timeout and abort decide, and leaves nothing behind", async () => {
  const moments = fc.uniqueArray(fc.integer({ min: 1, max: 100 }), { minLength: 4, maxLength: 4 });
  const race = fc.asyncProperty(moments, fc.boolean(), async (times, approved) => {
    const [answerAt, disconnectAt, timeoutMs, abortAt] = times;
    const first = Math.min(...times);
    const run = new AbortController();
    let wanted: AbortSignal;
    const ask = (_, { signal }) =>
      new Promise((resolve, reject) => {
        wanted = signal;
        setTimeout(resolve, answerAt, approved);
        setTimeout(reject, disconnectAt, new Error("disconnected"));
      });
    setTimeout(() => run.abort(), abortAt);
    const result = call({ ask, timeoutMs }, "Bash", run.signal);
    await vi.advanceTimersByTimeAsync(first);

    const { behavior, message = "allowed" } = await result;
    expect(behavior).toBe(first === answerAt && approved ? "allow" : "deny");
    expect(message).toContain(
      [approved ? "allowed" : "denied", "disconnected", "timed out", "aborted"][times.indexOf(first)],
    );
    expect(wanted.aborted).toBe(first === timeoutMs || first === abortAt);
    expect(getEventListeners(run.signal, "abort")).toEqual([]);
    expect(vi.getTimerCount()).toBe([answerAt, disconnectAt, abortAt].filter((at) => at > first).length);
    await vi.runAllTimersAsync();
  });
  await fc.assert(race, { seed: 8, numRuns: 200 });
});
