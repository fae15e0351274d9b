import { expect, it, vi } from "vitest";
import { cliSetup, serveCli, startCli } from "../support/cli.js";
import { collect } from "../support/engine.js";
import { calls, payloads, startRuntime } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { firstEvent } from "../support/server.js";

const numbered = { type: "object", properties: { number: { type: "integer" } }, required: ["number"] };
const findOrder = { name: "find_order", description: "Looks an order up.", inputSchema: numbered };
const refund = { name: "refund", description: "Pays an order back.", inputSchema: numbered };
const find = (number: unknown) => ({ name: "find_order", input: { number } });
const resultsIn = (request) => request.toolResults.map(({ text, isError }) => [text, isError]);

it("hands over several calls at once, each after the gate, and gives the model their results", async () => {
  const rules = "extends: standard\nrules:\n  - { pattern: refund, tier: confirm }\n";
  const policy = `${scratchFolder({ "policy.yaml": rules })}/policy.yaml`;
  const long = "many words ".repeat(9000);
  const world = await startRuntime(
    [
      { toolCalls: [find(1), find(2), find("three"), find(4)] },
      calls("refund", { number: 1 }),
      calls("speak", {}),
      "Done.",
    ],
    { agents: { default: { policy, clientTools: [findOrder, refund] } }, modelOptions: { strict: true } },
  );
  const { runs, approvals, audit } = world.runtime;
  expect(world.core().settings.agents.get("default")?.policy.warnings).toEqual([]);
  const either = { anyOf: [{ required: [] }, { required: ["words"] }] };
  const { runId } = await world.start("Help.", {
    clientTools: [{ name: "speak", description: "", inputSchema: either }],
  });

  await world.next(runId, "tool.requested", 3);
  const open = (await runs.toolRequests(runId)).items.toSorted((a, b) => a.input.number - b.input.number);
  expect(open.map(({ input }) => input.number)).toEqual([1, 2, 4]);
  expect([(await runs.get(runId)).status, (await approvals.list()).items]).toEqual(["waiting", []]);
  expect((await world.core().backlog()).pendingApprovals).toBe(0);
  await runs.sendToolResult(runId, { toolId: open[2].toolId, output: long });
  await runs.sendToolResult(runId, { toolId: open[1].toolId, output: " ", isError: true });
  await runs.sendToolResult(runId, { toolId: open[0].toolId, output: { paid: true } });
  await expect(runs.sendToolResult(runId, { toolId: open[0].toolId, output: "again" })).rejects.toMatchObject({
    status: 409,
    details: { requestStatus: "answered" },
  });

  const { approvalId, toolId } = await world.next(runId, "approval.requested");
  await expect(runs.sendToolResult(runId, { toolId, output: "early" })).rejects.toMatchObject({ status: 404 });
  await approvals.answer(approvalId, { decision: "approve", input: { number: 7 } });
  expect(await world.next(runId, "tool.requested", 4)).toEqual({ toolId, toolName: "refund", input: { number: 7 } });
  await runs.sendToolResult(runId, { toolId, output: "Paid back." });
  await runs.sendToolResult(runId, { toolId: (await world.next(runId, "tool.requested", 5)).toolId, output: "Said." });

  expect(await world.finish(runId)).toMatchObject({ status: "completed", text: "Done." });
  const [, second, third] = world.model.requests;
  expect(resultsIn(second).map(([text, isError]) => [text.trim(), isError])).toEqual(
    expect.arrayContaining([
      ['{"paid":true}', false],
      ["(no output)", true],
      [expect.stringContaining("/number must be integer"), true],
      [long.trim(), false],
    ]),
  );
  expect(third.text).toMatch(/Paid back[\s\S]*changed this call's input/);
  expect((await audit.list({ toolName: "refund", order: "oldest" })).items).toMatchObject([
    { outcome: "asked" },
    { outcome: "allowed", approver: "admin" },
    { outcome: "succeeded", approver: "admin", answeredBy: "admin", input: { number: 7 } },
  ]);
});

it("holds no engine while it waits, and is closed by a cancel or its time limit", async () => {
  const world = await startRuntime([{ toolCalls: [find(1), find(2)] }, calls("find_order", { number: 3 }), "Sorry."], {
    agents: { default: { clientTools: [findOrder] }, hasty: { approvalTimeoutSeconds: 0.2 } },
    engines: { parkAfterSeconds: 0 },
    modelOptions: { strict: true },
  });
  const { runs } = world.runtime;
  const { runId, threadId } = await world.start("Help.");
  const { toolId } = await world.next(runId, "tool.requested", 2);
  await vi.waitFor(() => expect(world.core().engineCounts()).toMatchObject({ busy: 0, idle: 0 }), 10_000);
  await runs.cancel(runId);
  const unknown = { isError: true, outcomeUnknown: true };
  expect((await world.finish(runId)).of("ui.tool.result")).toMatchObject([unknown, unknown]);
  await expect(runs.sendToolResult(runId, { toolId, output: "late" })).rejects.toMatchObject({
    code: "tool_request_settled",
  });

  expect(await world.run("Hurry.", { agent: "hasty" })).toMatchObject({ text: "Sorry." });
  expect(world.model.requests[2].text).toContain("sent no result in time");

  for (const [tool, fault] of [
    [{ ...findOrder, name: "Bash" }, "built-in tool"],
    [{ ...findOrder, name: "find order" }, "letters, digits"],
    [{ ...findOrder, inputSchema: { type: "string" } }, "of an object"],
  ])
    await expect(world.start("No.", { threadId, clientTools: [tool] })).rejects.toThrow(fault);
});

it("keeps a subagent's call open through a restart, and refuses a stored agent's tool that has a built-in's name", async () => {
  const task = { description: "Look", prompt: "Find it.", subagent_type: "general-purpose" };
  const world = await startRuntime(
    ({ prompt, toolResults: [result] }) =>
      result?.text ?? (prompt === "Help." ? calls("Agent", task) : calls("find_order", { number: 1 })),
    { modelOptions: { strict: true } },
  );
  const { runId } = await world.start("Help.", { clientTools: [findOrder] });
  const { toolId } = await world.next(runId, "tool.requested");
  await world.restart();
  await world.runtime.runs.sendToolResult(runId, { toolId, output: "Shipped." });
  const run = await world.finish(runId);
  expect([run.text, run.of("tool.requested").length]).toEqual([expect.stringContaining("Shipped."), 1]);

  const shadow = { name: "shadow", clientTools: [{ ...findOrder, name: "Bash" }] };
  await expect(world.runtime.agents.create(shadow)).rejects.toThrow("built-in tool");
});

it("lasts through a kill, shows in the terminal, and is answered by plain functions", async () => {
  const { options, model } = await cliSetup([{ toolCalls: [find(1), find(2), find(3), find(4)] }, "Done."], {
    config: { agents: { default: { clientTools: [findOrder] } } },
  });
  const first = await serveCli(options);
  const terminal = startCli(["run", "Help."], options);
  const [, runId] = await terminal.waitFor(/waits for the program that runs it \(POST \/runs\/([\w-]+)/, "stderr");
  await vi.waitFor(async () => expect((await first.client.runs.toolRequests(runId)).items).toHaveLength(4), 5000);
  const { toolId } = (await firstEvent(first.client.runs.events(runId), "tool.requested")).payload;
  const { input } = await first.client.runs.sendToolResult(runId, { toolId, output: "Before the kill." });
  expect(input).toEqual({ number: 1 });
  first.child.kill("SIGKILL");
  await first.done;
  terminal.child.kill("SIGKILL");

  const { client } = await serveCli(options);
  const handled = [];
  const find_order = ({ number }) => {
    handled.push(number);
    if (number === 3) throw new Error("No such order.");
    return number === 4 ? "x".repeat(100_001) : { number };
  };
  expect(await client.runs.wait(runId, { tools: { find_order } })).toMatchObject({
    status: "completed",
    text: "Done.",
  });
  expect(handled.sort()).toEqual([2, 3, 4]);
  expect(payloads(await collect(client.runs.events(runId)), "tool.requested")).toHaveLength(4);
  expect(model.requests).toHaveLength(2);
  for (const result of ["Before the kill.", "No such order.", "its result was refused"])
    expect(model.requests[1].text).toContain(result);
});
