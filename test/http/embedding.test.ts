import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { createClient } from "../../src/client/index.js";
import { createRuntime, createServer } from "../../src/index.js";
import { hasBoxes } from "../box/support.js";
import { cleanEnv, scriptedModel } from "../support/engine.js";
import { compiledExample } from "../support/examples.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/server.js";

async function runExample(name, env = {}) {
  const args = [compiledExample(name)];
  return (await promisify(execFile)(process.execPath, args, { env: cleanEnv(env) })).stdout;
}

it.runIf(hasBoxes)("runs the support desk, where each customer has its own agent, orders and threads", async () => {
  expect((await runExample("support-desk")).trimEnd().split("\n")).toEqual([
    "acme, ana: Order 1042 is shipped.",
    "globex, ben: Order 1042 is being packed.",
    'A person at acme approves refund {"number":1042}.',
    "acme, ana: Refunded $30.",
    "globex asks for a thread of acme's: thread_not_found",
    "Runs to bill to acme: 2",
    "Runs to bill to globex: 1",
  ]);
});

async function scratchOptions() {
  const env = cleanEnv((await scriptedModel()).env);
  return { env, home: scratchFolder(), workspacesRoot: scratchFolder(), port: 0, engines: { spare: 0 } };
}

it("leaves the program's globals alone, and frees its port and home on disposal", async () => {
  const globals = [Request, Response];
  const options = await scratchOptions();
  const first = await createServer(options);
  expect([Request, Response]).toEqual(globals);
  await first[Symbol.asyncDispose]();
  await first.close();

  const second = await createServer({ ...options, port: Number(new URL(first.url).port) });
  onTestFinished(() => second.close());
  expect([second.url, second.token]).toEqual([first.url, first.token]);
});

it("serves a runtime that the program made, and leaves it open", async () => {
  const runtime = await createRuntime(await scratchOptions());
  onTestFinished(() => runtime.close());
  const server = await createServer({ runtime, token: "chosen-by-the-program" });
  const client = createClient({ baseUrl: server.url, token: "chosen-by-the-program" });
  const thread = await client.threads.create({ workingDirectory: "." });
  await server.close();
  expect(await runtime.threads.get(thread.threadId)).toEqual(thread);
});

it("runs the example of an embedded runtime", async () => {
  expect(await runExample("embed-runtime")).toBe("I wrote hello.txt.\nHello\n");
});

it("runs the example of an embedded server", async () => {
  expect(await runExample("embed-server")).toBe("Hello over HTTP.\n");
});

it("runs the example of a client", async () => {
  const { url, token } = await startTestServer({ script: ["Nothing yet."] });
  expect(await runExample("client", { LONGREIN_URL: url, LONGREIN_TOKEN: token })).toMatch(/^Nothing yet.\ncompleted/);
});
