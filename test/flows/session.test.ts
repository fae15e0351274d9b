import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { ClaudeSDKClient, createSdkMcpServer, StepSessionClient, tool } from "../../src/flows/facade.js";
import { cleanEnv, engineSetup } from "../support/engine.js";
import { compiledExample } from "../support/examples.js";

const calls = (name, input) => ({ toolCalls: [{ name, input }] });
const answers = (input) => calls("StructuredOutput", input);
const HANDOFF = { step_id: "?", flow_key: "?", run_id: "?", status: "VERIFIED", summary: "Done.", confidence: 0.9 };
const SIGNAL = { decision: "branch", reason: "It is small.", confidence: 1, needs_human: false };
const ROUTES = [
  { decision: "branch", route: "small", stepId: "ship" },
  { decision: "branch", route: "large", stepId: "review" },
];
const STEP = { stepId: "build", flowKey: "fix", runId: "run-1", prompt: "Build it." };

async function setUp(script, overrides = {}) {
  const setup = await engineSetup(script, overrides);
  return { ...setup, client: new StepSessionClient(setup.options) };
}

describe("StepSessionClient", () => {
  it("lets Finalize and Route see Work, and gives the next step only the handoff", async () => {
    const { client, model, cwd } = await setUp([
      calls("Bash", { command: "echo private-$((6*7)) | tee made.txt" }),
      "Built.",
      answers({ ...HANDOFF, summary: "The public part.", file_changes: { created: ["invented.txt"] } }),
      answers({ ...SIGNAL, route: "small" }),
      "Shipped.",
      answers(HANDOFF),
    ]);
    const first = await client.runStep({ ...STEP, tools: ["Bash"], routes: ROUTES });
    const second = await client.runStep({ ...STEP, stepId: "ship", prompt: "Ship it.", handoffs: [first.handoff] });

    expect(readFileSync(join(cwd, "made.txt"), "utf8")).toBe("private-42\n");
    expect(model.requests.map(({ text }) => text.includes("private-42"))).toEqual([
      false,
      true,
      true,
      true,
      false,
      false,
    ]);
    expect(model.requests[0].toolNames).toEqual(["Bash"]);
    expect(model.requests[2].prompt).toContain("can_further_iteration_help");
    expect(model.requests[3].prompt).toContain("needs_human");
    expect(model.requests[4].prompt).toContain("The public part.");
    expect(first.handoff).toMatchObject({ step_id: "build", flow_key: "fix", run_id: "run-1", status: "VERIFIED" });
    expect(first.handoff).not.toHaveProperty("file_changes");
    expect(first.routing).toMatchObject({ route: "small", next_step_id: "ship" });
    expect(first.receipt).toMatchObject({ usage: { inputTokens: 40, outputTokens: 20 }, tools: { Bash: 1 } });
    expect(first.receipt.costUsd).toBeGreaterThan(0);
    expect(second).toMatchObject({ work: { text: "Shipped." }, routing: undefined });
  });

  it("lets Finalize and Route change nothing, and asks again with what was wrong", async () => {
    const { client, model, cwd } = await setUp([
      "Built.",
      calls("Bash", { command: "touch finalize.txt" }),
      answers({ ...HANDOFF, confidence: 7 }),
      answers(HANDOFF),
      calls("Write", { file_path: "route.txt", content: "late" }),
      answers({ ...SIGNAL, next_step_id: "elsewhere" }),
      answers({ ...SIGNAL, next_step_id: "review" }),
    ]);
    const { handoff, routing } = await client.runStep({ ...STEP, routes: ROUTES });
    expect(["finalize.txt", "route.txt"].filter((file) => existsSync(join(cwd, file)))).toEqual([]);
    expect(model.requests[3].prompt).toContain("/confidence must be <= 1");
    expect(model.requests[6].prompt).toMatch(/"elsewhere".* does not name a way/);
    expect(handoff.confidence).toBe(0.9);
    expect(routing).toMatchObject({ route: "large", next_step_id: "review" });
  });

  it("shows each phase its own schema under a system prompt of the caller's", async () => {
    const script = ["Built.", answers(HANDOFF), answers({ ...SIGNAL, route: "small" })];
    const { client, model } = await setUp(script, { systemPrompt: "You build things." });
    await client.runStep({ ...STEP, tools: [], routes: ROUTES });
    expect(model.requests[0].system).toContain("You build things.");
    const required = model.requests.map(({ prompt }) => /"required":\["(\w+)[^[]*$/.exec(prompt)?.[1]);
    expect(required).toEqual([undefined, "step_id", "decision"]);
    expect(model.requests[2].body.tools).toEqual(model.requests[0].body.tools);
  });

  it("fails the step, and makes nothing up, when no handoff comes", async () => {
    const { client, model } = await setUp(["Built.", "No.", calls("NoSuchTool", {}), answers({ status: "DONE" })]);
    await expect(client.runStep(STEP)).rejects.toMatchObject({ code: "invalid_handoff", message: /"build".*summary/s });
    expect(model.requests).toHaveLength(4);
  });

  it("refuses the tools that a step lacks, built in or not", async () => {
    const called = [];
    const record = (name) =>
      tool(name, name, {}, async () => ({ content: [{ type: "text", text: String(called.push(name)) }] }));
    const shop = createSdkMcpServer({ name: "shop", tools: [record("look"), record("buy")] });
    const { client, model, cwd } = await setUp(
      [
        calls("Bash", { command: "touch made.txt" }),
        calls("mcp__shop__buy", {}),
        calls("mcp__shop__look", {}),
        "Looked.",
        answers(HANDOFF),
      ],
      { mcpServers: { shop } },
    );
    await client.runStep({ ...STEP, tools: ["read", "mcp__shop__look"] });
    expect(existsSync(join(cwd, "made.txt"))).toBe(false);
    expect(called).toEqual(["look"]);
    expect(model.requests[2].toolResults[0].text).toContain("does not have the tool mcp__shop__buy");
  });

  it("takes the phases only in order, and hands off work that ran out of turns", async () => {
    const { client } = await setUp([calls("Glob", { pattern: "*" }), answers({ ...HANDOFF, status: "PARTIAL" })]);
    const session = client.stepSession({ ...STEP, maxTurns: 1 });
    try {
      await expect(session.finalize()).rejects.toMatchObject({ code: "wrong_phase" });
      expect(await session.work("Look around.")).toEqual({ text: "", outOfTurns: true });
      await expect(session.route()).rejects.toMatchObject({ code: "wrong_phase" });
      expect((await session.finalize()).status).toBe("PARTIAL");
      await expect(session.work("One more thing.")).rejects.toMatchObject({ code: "wrong_phase" });
    } finally {
      await session.close();
    }
    await expect(session.route()).rejects.toMatchObject({ code: "wrong_phase" });
  });

  it("reports a failed model call instead of asking again", async () => {
    const { client, model } = await setUp(["Built."]);
    await expect(client.runStep(STEP)).rejects.toMatchObject({ code: "model_error" });
    expect(model.requests.filter(({ prompt }) => prompt.includes("could not be used"))).toEqual([]);
  });

  it("refuses a bad step before an engine starts", async () => {
    const client = new ClaudeSDKClient({ cliPath: "/no/engine" });
    expect(client).toBeInstanceOf(StepSessionClient);
    await expect(client.runStep({ ...STEP, tools: ["Reed"] })).rejects.toThrow('no tool "Reed"');
    await expect(client.runStep({ ...STEP, stepId: "" })).rejects.toThrow("stepId");
    await expect(client.runStep({ ...STEP, prompt: " " })).rejects.toThrow("prompt");
    await expect(client.runStep({ ...STEP, maxTurns: 0 })).rejects.toThrow("maxTurns");
    expect(() => new StepSessionClient({ resume: "earlier" })).toThrow("new conversation");
  });
});

it.each([
  ["two-steps", /write: VERIFIED.*review: VERIFIED.*terminate/s],
  ["unattended", /sudo make install: blocked\nmake test: not blocked\nBash succeeded\nThe folder is empty/],
])("runs the example %s", async (name, expected) => {
  const args = [compiledExample(`steps/${name}`)];
  expect((await promisify(execFile)(process.execPath, args, { env: cleanEnv() })).stdout).toMatch(expected);
});
