// Faults on Longrein's own side. Each that costs a run its work must fail it: never a success, and never a hang.
import { expect, it, onTestFinished, vi } from "vitest";
import { LongreinError } from "../../src/protocol/errors.js";
import { pauseRun } from "../../src/runtime/run/finish.js";
import { findEngine } from "../../src/sdk/find-engine.js";
import { ClaudeAgentClient, CliNotFoundError } from "../../src/sdk/index.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { firstEvent, startTestServer } from "../support/server.js";

vi.mock("../../src/sdk/find-engine.js", { spy: true });
vi.mock("../../src/runtime/run/finish.js", { spy: true });

it("fails a run whose engine is not installed, and serves the next once it is", async () => {
  const world = await startRuntime(["Here."]);
  vi.mocked(findEngine).mockImplementationOnce(() => {
    throw new CliNotFoundError("The engine is missing.");
  });
  const run = await world.run("Hi.");
  expect(run.error?.code).toBe("engine_unavailable");
  expect((await world.run("Hi.", { threadId: run.threadId })).text).toBe("Here.");
});

it("fails a run whose budget cannot be checked between turns", async () => {
  const world = await startRuntime([calls("ListDir", {}), "Done."]);
  const cost = vi.spyOn(ClaudeAgentClient.prototype, "getSessionCost").mockRejectedValue(new Error("No figures."));
  onTestFinished(() => cost.mockRestore());
  expect((await world.run("Look.")).error).toEqual({ code: "internal_error", message: "No figures." });
  expect(world.model.requests).toHaveLength(1);
});

it("fails an unfinished run whose agent is gone when the server restarts", async () => {
  const server = await startTestServer({ script: [{ hang: true }], agents: { passing: {} } });
  const { threadId } = await server.client.threads.create({ workingDirectory: ".", agent: "passing" });
  const { runId } = await server.client.runs.create({ threadId, prompt: "Hi." });
  await server.model.waitForRequest(1);
  await server.restart(() => server.settings.agents.delete("passing"));
  expect((await server.client.runs.wait(runId)).error?.message).toContain('"passing"');
});

it("keeps a run waiting for its approval when the disk has no room to park it", async () => {
  const { client } = await startTestServer({ script: [bash("echo ran"), "Done."], engines: { parkAfterSeconds: 0 } });
  const park = vi.mocked(pauseRun).mockClear();
  park.mockRejectedValueOnce(new LongreinError("unavailable", "storage_failed", "The disk is full."));
  const { threadId } = await client.threads.create({ workingDirectory: ".", agent: "careful" });
  const { runId } = await client.runs.create({ threadId, prompt: "Go." });
  const { approvalId } = (await firstEvent(client.runs.events(runId), "approval.requested")).payload;
  await expect.poll(() => park.mock.calls.length).toBe(2);
  await client.approvals.answer(approvalId, { decision: "approve" });
  expect(await client.runs.wait(runId)).toMatchObject({ status: "completed", text: "Done." });
});
