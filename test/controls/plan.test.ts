import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { z } from "zod";
import { enginesOf } from "../../bench/chaos/processes.js";
import { createSdkMcpServer, tool } from "../../src/sdk/index.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";

const write = (file_path) => calls("Write", { file_path, content: "x" });
const propose = (plan) => calls("ProposePlan", { plan });
const together = (...replies) => ({ toolCalls: replies.flatMap(({ toolCalls }) => toolCalls) });
const rulesOf = (run) => run.of("ui.tool.blocked").map(({ toolName, rule }) => `${toolName} ${rule}`);
const parked = (world) => expect.poll(() => world.core().engineCounts().busy, { timeout: 30_000 }).toBe(0);

it.runIf(process.platform === "linux")(
  "changes nothing until the plan is accepted, through a kill, a refusal, a park and a restart",
  async () => {
    let orders = 0;
    const order = tool("order", "Orders.", { item: z.string() }, async () => ({ content: [], n: orders++ }));
    const script = [
      together(write("a"), bash("touch b"), calls("mcp__shop__order", { item: "tea" }), bash("cat README.md")),
      calls("Agent", { description: "Look", prompt: "Look around." }),
      together(write("c"), propose("Mine.")),
      "Looked.",
      { text: "Half", hang: true },
      together(write("d"), propose(" ")),
      propose("First."),
      together(propose("Second."), write("e")),
      write("f"),
      "Done.",
    ];
    const world = await startRuntime(script, {
      modelOptions: {},
      engines: { parkAfterSeconds: 0 },
      environments: { default: { setup: "touch set-up" } },
      agents: {
        default: { policy: "trusting", mcpServers: { shop: createSdkMcpServer({ name: "shop", tools: [order] }) } },
      },
    });
    const { runId, threadId } = await world.start("Add a file.", { mode: "plan" });
    await world.model.waitForRequest(5);
    for (const { pid } of enginesOf(process.pid)) process.kill(pid, "SIGKILL");

    const first = await world.next(runId, "approval.requested");
    expect(first).toMatchObject({ toolName: "ProposePlan", rule: "plan", input: { plan: "First." } });
    expect(first.rememberScope).toBeUndefined();
    await world.runtime.approvals.answer(first.approvalId, { decision: "deny", reason: "Name it f." });
    const { approvalId } = await world.next(runId, "approval.requested", 2);
    await parked(world);
    await world.restart();
    await expect(
      world.runtime.approvals.answer(approvalId, { decision: "approve", input: { plan: "" } }),
    ).rejects.toThrow(/not blank/);
    expect([readdirSync(world.workspace), orders]).toEqual([["README.md"], 0]);

    await world.runtime.approvals.answer(approvalId, { decision: "approve", input: { plan: "Write f, EDITED." } });
    const run = await world.finish(runId);
    expect(run).toMatchObject({ text: "Done.", mode: "plan", plan: { text: "Write f, EDITED.", accepted: true } });
    expect(readdirSync(world.workspace).sort()).toEqual(["README.md", "f"]);
    expect(rulesOf(run).filter((each) => each.endsWith("plan-mode") && !each.startsWith("Propose"))).toEqual(
      ["Write", "Bash", "mcp__shop__order", "Write", "Write", "Write"].map((name) => `${name} plan-mode`),
    );
    expect(run.of("ui.tool.result")[0].output).toContain("An app.");
    expect(run.of("plan.proposed").map(({ plan }) => plan)).toEqual(["First.", "Second."]);
    expect(run.of("plan.accepted")).toMatchObject([{ plan: "Write f, EDITED.", edited: true }]);
    const { requests } = world.model;
    expect(requests[0].toolNames).toContain("ProposePlan");
    expect(requests[7].toolResults[0].text).toMatch(/Plan mode goes on.*Name it f/);
    expect(requests[8].text).toMatch(/"First\.".*"Second\."/s);
    expect(requests[8].toolResults[0].text).toMatch(/Plan mode is over.*EDITED/s);

    world.model.push(together(propose("Unasked."), write("g")), "Fine.");
    const next = await world.run("More.", { threadId });
    expect([rulesOf(next), world.read("g")]).toEqual([["ProposePlan plan-mode"], "x"]);
    expect(requests.at(-1).toolNames).not.toContain("ProposePlan");
    expect(next.cacheReadShare).toBeGreaterThan(0.95);
  },
);

it("holds with the policy off, and answers with the plan where nobody can accept it", async () => {
  const world = await startRuntime([write("a"), together(propose("# The plan"), write("b"))], {
    env: { ENABLE_HOOKS: "false" },
  });
  const run = await world.run("Add a file.", { mode: "plan", unattended: true, tools: ["Write"] });
  expect(run).toMatchObject({ status: "completed", text: "# The plan", plan: { accepted: false } });
  expect(["a", "b"].filter((name) => existsSync(join(world.workspace, name)))).toEqual([]);
});

it("keeps a plugin from finishing off work that is only planned, and tells its other hooks of the mode", async () => {
  const hook = (command) => [{ hooks: [{ type: "command", command }] }];
  const hooks = {
    Stop: hook("touch stopped"),
    SubagentStop: hook("touch subagent-stopped"),
    UserPromptSubmit: hook(`grep -q '"permission_mode":"plan"' && echo KNOWS-THE-MODE; true`),
  };
  const script = [calls("Agent", { description: "Look", prompt: "Look around." }), "Looked.", "No plan yet.", "Done."];
  const world = await startRuntime(script, {
    plugins: { kit: scratchFolder({ "hooks/hooks.json": JSON.stringify({ hooks }) }) },
  });
  const { threadId } = await world.run("Look.", { mode: "plan" });
  expect(readdirSync(world.workspace)).toEqual(["README.md"]);
  expect(world.model.requests[0].text).toContain("KNOWS-THE-MODE");
  await world.run("Go on.", { threadId });
  expect(readdirSync(world.workspace).sort()).toEqual(["README.md", "stopped"]);
});
