import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { expect, it } from "vitest";
import { toolContext } from "../../src/index.js";
import { createSdkMcpServer, tool } from "../../src/sdk/index.js";
import { calls, startRuntime } from "../support/runtime.js";

it("tells an in-process tool whom each call is for, and nothing of whoever started the engine", async () => {
  const request = new AsyncLocalStorage<string>();
  const seen = [];
  const ambient = [];
  const done = { content: [{ type: "text", text: "Done." }] };
  const whoami = tool("whoami", "", {}, async (_input, extra) => {
    seen.push(toolContext(extra));
    ambient.push(request.getStore());
    request.enterWith("left behind");
    return done;
  });
  const wait = tool("wait", "", {}, async (_input, extra) => {
    const { signal } = toolContext(extra);
    signal.addEventListener("abort", () => ambient.push(request.getStore()));
    seen.push("waiting");
    await once(signal, "abort");
    return done;
  });
  const desk = createSdkMcpServer({ name: "desk", tools: [whoami, wait] });
  const world = await request.run("first visitor", () =>
    startRuntime(({ turn, prompt }) => (turn === 0 ? calls(`mcp__desk__${prompt}`, {}) : "Done."), {
      agents: { default: { policy: "trusting", mcpServers: { desk } } },
      engines: { spare: 1 },
    }),
  );
  const ask = (userId: string, prompt: string) =>
    request.run(userId, async () => {
      const threadId = await world.thread({ userId, metadata: { plan: "free", ticket: "none" } });
      return world.start(prompt, { threadId, metadata: { ticket: `${userId}-1` } });
    });

  for (const userId of ["ana", "ben"]) {
    const { threadId, runId } = await ask(userId, "whoami");
    await world.finish(runId);
    const metadata = { plan: "free", ticket: `${userId}-1` };
    const signal = expect.any(AbortSignal);
    expect(seen.pop()).toEqual({ threadId, runId, agent: "default", userId, tenant: null, metadata, signal });
    // The next user gets an engine that this one's request started.
    await expect.poll(() => world.core().engineCounts().spare).toBe(1);
  }

  const { runId } = await ask("cy", "wait");
  await expect.poll(() => seen).toEqual(["waiting"]);
  await request.run("dee", () => world.runtime.runs.cancel(runId));
  await expect.poll(() => ambient).toHaveLength(3);
  expect(ambient).toEqual([undefined, undefined, undefined]);
  expect(await desk.callTool("whoami")).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("not from a run") }],
  });
});
