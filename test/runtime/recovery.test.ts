import { existsSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { enginesOf } from "../../bench/chaos/processes.js";
import { ADMIN } from "../../src/runtime/actor.js";
import { bash, calls, startRuntime } from "../support/runtime.js";

const approve = { decision: "approve" } as const;
const parksAtOnce = { engines: { parkAfterSeconds: 0 } };
const untilParked = (world) =>
  expect.poll(() => world.core().engineCounts(), { timeout: 30_000 }).toMatchObject({ busy: 0, idle: 0 });

const enginePids = () => enginesOf(process.pid).map(({ pid }) => pid);
const killEngines = () => enginePids().map((pid) => process.kill(pid, "SIGKILL"));

describe("a parked approval", () => {
  it("runs once after a restart, in the folder where it was asked, though the model would now answer differently", async () => {
    const world = await startRuntime([bash("cd sub"), { text: "Logging.", ...bash("echo once >> log") }, "Finished."], {
      ...parksAtOnce,
      files: { "sub/keep": "" },
    });
    const { runId } = await world.start("Go.", { agent: "careful" });
    await world.runtime.approvals.answer((await world.next(runId, "approval.requested")).approvalId, approve);
    const { approvalId } = await world.next(runId, "approval.requested", 2);
    await untilParked(world);
    await world.restart();
    expect((await world.runtime.runs.get(runId)).status).toBe("waiting");
    await world.runtime.approvals.answer(approvalId, approve);
    const run = await world.finish(runId);

    expect(run).toMatchObject({ text: "Finished.", usage: { inputTokens: 30 } });
    expect(world.read("sub/log")).toBe("once\n");
    expect(run.of("approval.requested")).toHaveLength(2);
    expect(run.of("ui.message.assistant.final").map(({ text }) => text)).toEqual(["Logging.", "Finished."]);
    expect(world.model.requests).toHaveLength(3);
    expect(world.model.requests[2].text).toMatch(/Go\..*cd sub.*Logging\..*echo once/s);
  });

  it("works for several calls of one response, each asked once, with a read between them", async () => {
    const toolCalls = [
      { name: "Bash", input: { command: "echo a >> log" } },
      { name: "Read", input: { file_path: "README.md" } },
      { name: "Bash", input: { command: "echo b >> log" } },
      { name: "Edit", input: { file_path: "README.md", old_string: "An app", new_string: "The app" } },
    ];
    const world = await startRuntime([{ toolCalls }, "Finished."], parksAtOnce);
    const { runId } = await world.start("Go.", { agent: "careful" });
    for (const [index, decision] of (["approve", "deny", "approve"] as const).entries()) {
      const { approvalId } = await world.next(runId, "approval.requested", index + 1);
      await untilParked(world);
      await world.runtime.approvals.answer(approvalId, { decision });
    }
    const run = await world.finish(runId);

    expect(run.text).toBe("Finished.");
    expect([world.read("log"), world.read("README.md")]).toEqual(["a\n", "The app.\n"]);
    const blocks = world.model.requests[1].body.messages.flatMap(({ content }) =>
      Array.isArray(content) ? content : [],
    );
    expect(blocks.filter(({ type }) => type === "tool_result").map(({ tool_use_id }) => tool_use_id)).toEqual(
      run.of("ui.tool.call").map(({ toolId }) => toolId),
    );
  });

  it("runs though the new engine first summarises the conversation", async () => {
    const nearlyFull = { text: "Noted.", usage: { inputTokens: 975_000, outputTokens: 5 } };
    const world = await startRuntime([nearlyFull, bash("echo once >> log"), "Finished."], parksAtOnce);
    const { threadId } = await world.run("Remember this.", { agent: "careful" });
    const { runId } = await world.start("Go.", { threadId });
    const { approvalId } = await world.next(runId, "approval.requested");
    await untilParked(world);
    await world.runtime.approvals.answer(approvalId, approve);
    const run = await world.finish(runId);
    expect(run.of("run.notice")).toContainEqual({ message: expect.stringContaining("summarised") });
    expect([run.text, world.read("log")]).toEqual(["Finished.", "once\n"]);
  });

  it("can be cancelled, and the thread goes on", async () => {
    const world = await startRuntime([bash("touch a"), "Hello."], parksAtOnce);
    const { runId, threadId } = await world.start("Go.", { agent: "careful" });
    await world.next(runId, "approval.requested");
    await untilParked(world);
    await world.runtime.runs.cancel(runId);
    expect((await world.finish(runId)).of("approval.resolved")).toMatchObject([{ decision: "cancelled" }]);
    expect((await world.run("Hi.", { threadId })).text).toBe("Hello.");
    expect(world.model.requests[1].text).toMatch(/Go\..*touch a.*was cancelled.*Hi\./s);
    expect(existsSync(`${world.workspace}/a`)).toBe(false);
  });
});

describe.runIf(process.platform === "linux")("a killed engine", () => {
  it("never has its command run again, and the model is told that the outcome is unknown", async () => {
    const world = await startRuntime([bash("echo ran >> log; sleep 600"), "I will check."]);
    const { runId } = await world.start("Go.");
    await expect.poll(() => existsSync(`${world.workspace}/log`), { timeout: 30_000 }).toBe(true);
    killEngines();
    const run = await world.finish(runId);

    expect(run.of("run.resumed")[0].message).toContain("SIGKILL");
    expect(run.of("ui.tool.result")).toMatchObject([{ outcomeUnknown: true }]);
    expect((await world.runtime.audit.list({ outcome: "unknown" })).items).toMatchObject([
      { input: { command: "echo ran >> log; sleep 600" }, tier: "autonomous" },
    ]);
    expect(world.model.requests[1].text).toMatch(/Go\..*Outcome unknown/s);
    expect(world.read("log")).toBe("ran\n");
    expect((await world.runtime.runs.diff(runId)).items.map(({ path }) => path)).toEqual(["log"]);
  });

  it("has its half-streamed message discarded, and a steering message is still delivered once", async () => {
    const world = await startRuntime([
      bash("until [ -e go ]; do sleep 0.05; done"),
      { text: "Half", hang: true },
      "Whole.",
    ]);
    const { runId, threadId } = await world.start("Go.");
    await world.next(runId, "ui.tool.call.start");
    await world.start("Be brief.", { threadId, whenBusy: "steer" });
    await world.next(runId, "ui.message.user", 2);
    writeFileSync(`${world.workspace}/go`, "");
    const { messageId } = await world.next(runId, "ui.message.assistant.delta");
    world.model.push("Whole.");
    killEngines();
    const run = await world.finish(runId);

    expect(run.of("run.resumed")).toMatchObject([{ discardedMessageIds: [messageId] }]);
    expect(run.text).toBe("Whole.");
    expect(world.model.requests.at(-1).text.split("Be brief.")).toHaveLength(2);
  });

  it("leaves a pending approval pending", async () => {
    const world = await startRuntime([
      bash("echo 1 >> log"),
      bash("echo 2 >> log"),
      bash("echo 3 >> log"),
      "Finished.",
    ]);
    const { runId } = await world.start("Go.", { agent: "careful" });
    for (const nth of [1, 2, 3]) {
      const { approvalId } = await world.next(runId, "approval.requested", nth);
      killEngines();
      await untilParked(world);
      await world.runtime.approvals.answer(approvalId, approve);
    }
    expect((await world.finish(runId)).text).toBe("Finished.");
    expect(world.read("log")).toBe("1\n2\n3\n");
  });

  it("keeps a subagent's approval pending, and runs the call once it is approved", async () => {
    const world = await startRuntime([
      calls("Agent", { description: "Do", prompt: "Touch." }),
      bash("echo once >> log"),
      "Touched.",
      "Done.",
    ]);
    const { runId } = await world.start("Delegate.", { agent: "careful" });
    const { approvalId } = await world.next(runId, "approval.requested");
    expect(killEngines()).toHaveLength(1);
    await world.next(runId, "run.resumed");
    await world.runtime.approvals.answer(approvalId, approve);
    const run = await world.finish(runId);
    expect(run.of("approval.resolved")).toMatchObject([{ decision: "approve" }]);
    expect([run.text, world.read("log")]).toEqual(["Done.", "once\n"]);
  });

  it("fails a run that keeps crashing", async () => {
    const world = await startRuntime(() => {
      killEngines();
      return { hang: true };
    });
    const run = await world.run("Go.");
    expect(run.error).toEqual({ code: "engine_crashed", message: expect.stringContaining("SIGKILL") });
    expect(run.of("run.resumed")).toHaveLength(3);
  });
});

it("cancels, rather than takes up, a run that is tied to the process that started it", async () => {
  const world = await startRuntime([{ hang: true }]);
  const request = { threadId: await world.thread(), prompt: "Move." };
  const { runId } = await world
    .core()
    .as(ADMIN)
    .startRun(request, { needs: { lasting: "process" } });
  await world.model.waitForRequest(1);
  await world.restart();
  expect((await world.finish(runId)).status).toBe("cancelled");
  expect(world.model.requests).toHaveLength(1);
});

describe("the pool", () => {
  it("keeps a spare for a new thread, and never more engines than its cap", async () => {
    let most = 0;
    const world = await startRuntime(
      () => {
        const { busy, idle, spare } = world.core().engineCounts();
        most = Math.max(most, busy + idle + spare);
        return "Hi.";
      },
      { engines: { spare: 1, max: 2 } },
    );
    await world.run("One.");
    await expect.poll(() => world.core().engineCounts(), { timeout: 30_000 }).toEqual({ busy: 0, idle: 1, spare: 1 });
    const runs = await Promise.all(["Two.", "Three.", "Four."].map((prompt) => world.run(prompt)));
    expect(runs.map(({ status }) => status)).toEqual(["completed", "completed", "completed"]);
    expect(most).toBe(2);
  });
});
