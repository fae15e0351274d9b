import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { enginesOf } from "../../bench/chaos/processes.js";
import { cliSetup, serveCli } from "../support/cli.js";
import { collect } from "../support/engine.js";
import { bash, calls, payloads, startRuntime } from "../support/runtime.js";

const approve = { decision: "approve" } as const;
const agentCall = (prompt, more = {}) => ({ name: "Agent", input: { description: "Help", prompt, ...more } });
const delegate = (prompt, more = {}) => ({ toolCalls: [agentCall(prompt, more)] });
const inBackground = (prompt) => delegate(prompt, { run_in_background: true });
const killEngines = () => enginesOf(process.pid).map(({ pid }) => process.kill(pid, "SIGKILL"));
const until = (read) => expect.poll(read, { timeout: 30_000 });
const untilParked = (world) => until(() => world.core().engineCounts()).toMatchObject({ busy: 0 });
const isOfSubagent = ({ headers }) => headers["x-claude-code-request-class"] === "subagent";

/** Like a real model, it knows only what a request holds. `subagents` has each one's replies in turn, by its prompt. */
const scriptOf = (parent, subagents) => (request) => {
  if (!isOfSubagent(request)) return parent(request);
  const reply = subagents[request.prompt][request.turn];
  return typeof reply === "function" ? reply(request) : reply;
};

it("parks a subagent that waits for a person, and takes it up where it was, after a restart too", async () => {
  const edit = calls("Edit", { file_path: "README.md", old_string: "An app", new_string: "The app" });
  const world = await startRuntime(
    scriptOf(
      ({ prompt, turn }) =>
        prompt === "Other." ? "Served." : turn > 0 ? "Done." : { toolCalls: [agentCall("MEND"), agentCall("LOOK")] },
      {
        MEND: [
          { text: "Reading first.", ...calls("Read", { file_path: "README.md" }) },
          { text: "Now editing.", thinking: "Hm.", ...edit },
          delegate("DEEP"),
          "MENDED",
        ],
        DEEP: [bash("echo once >> log"), "LOGGED"],
        LOOK: [{ text: "LOOKED", delayMs: 700 }],
      },
    ),
    {
      engines: { max: 1, parkAfterSeconds: 0 },
      agents: { careful: { policy: "careful", model: "claude-sonnet-4-5" } },
    },
  );
  const { runId } = await world.start("Go.", { agent: "careful" });
  const first = await world.next(runId, "approval.requested");
  expect((await world.run("Other.")).text).toBe("Served.");
  await world.restart();
  await world.runtime.approvals.answer(first.approvalId, approve);
  const second = await world.next(runId, "approval.requested", 2);
  await untilParked(world);
  await world.runtime.approvals.answer(second.approvalId, approve);
  const run = await world.finish(runId);

  expect([run.text, world.read("README.md"), world.read("log")]).toEqual(["Done.", "The app.\n", "once\n"]);
  expect(run.of("approval.requested")).toHaveLength(2);
  expect(run.of("ui.tool.result").filter(({ isError }) => isError)).toEqual([]);
  const said = run.of("ui.message.assistant.final").map(({ text }) => text);
  expect(said.sort()).toEqual(["Done.", "LOGGED", "LOOKED", "MENDED", "Now editing.", "Reading first."]);
  const ofPrompt = (prompt) => world.model.requests.filter((request) => request.prompt === prompt);
  expect(["Go.", "MEND", "DEEP", "LOOK"].map((prompt) => ofPrompt(prompt).length)).toEqual([2, 4, 2, 1]);
  expect(ofPrompt("MEND")[3].text).toMatch(/Reading first\..*An app.*Now editing\..*DEEP.*LOGGED/s);
  expect(ofPrompt("Go.")[1].text).toMatch(/^(?=.*MENDED)(?=.*LOOKED)/s);
});

it("takes a subagent up after its server is killed, and runs none of its calls twice", async () => {
  const slow = "echo began >> log; sleep 60";
  const { options, cwd, model } = await cliSetup(
    scriptOf(({ turn }) => [delegate("WORK"), "Done."][turn], {
      WORK: [bash("echo first >> log; echo FOUND-$((6 * 7))"), bash(slow), "REPORT"],
    }),
    { config: { agents: { default: { policy: "trusting" } } } },
  );
  const first = await serveCli(options);
  const { threadId } = await first.client.threads.create({ workingDirectory: "." });
  const { runId } = await first.client.runs.create({ threadId, prompt: "Go." });
  const log = () => existsSync(join(cwd, "log")) && readFileSync(join(cwd, "log"), "utf8");
  await until(log).toBe("first\nbegan\n");
  first.child.kill("SIGKILL");
  await first.done;

  const events = await collect((await serveCli(options)).client.runs.events(runId));
  expect(events.at(-1)).toMatchObject({ type: "run.completed", payload: { text: "Done." } });
  expect(log()).toBe("first\nbegan\n");
  expect(payloads(events, "ui.tool.result").map(({ outcomeUnknown }) => !!outcomeUnknown)).toEqual([
    false,
    true,
    false,
  ]);
  expect(model.requests.at(-2).text).toMatch(/FOUND-42.*Outcome unknown/s);
  expect(model.requests.at(-1).toolResults[0].text).toContain("REPORT");
});

it("counts a subagent's turns across crashes", async () => {
  let hasCrashed = false;
  const crashOnce = () => {
    if (hasCrashed) return bash("echo 3");
    hasCrashed = killEngines().length > 0;
    return { hang: true };
  };
  const world = await startRuntime(
    scriptOf(({ turn }) => [delegate("WORK"), "Done."][turn], {
      WORK: [bash("echo 1"), bash("echo 2"), crashOnce, bash("echo 4"), "REPORT"],
    }),
  );
  const run = await world.run("Go.", { maxTurns: 3 });
  expect(run.of("run.resumed")).toHaveLength(1);
  expect(run.of("ui.tool.call").flatMap(({ input }) => input.command ?? [])).toEqual(["echo 1", "echo 2", "echo 3"]);
});

describe("a subagent in the background", () => {
  const reportsIn = (text) => [...new Set(text.match(/REPORT-\w/g))].sort().join();

  it("belongs to the run, through a park and a crash, until its parent has heard its report", async () => {
    let hasCrashed = false;
    const world = await startRuntime(
      scriptOf(
        ({ text }) => {
          if (!text.includes("SLOW")) return inBackground("SLOW");
          if (!text.includes("QUICK")) return inBackground("QUICK");
          if (!text.includes("An app.")) return calls("Read", { file_path: "README.md" });
          if (hasCrashed || !text.includes("REPORT-S")) return `Heard: ${reportsIn(text)}`;
          hasCrashed = killEngines().length > 0;
          return { hang: true };
        },
        { SLOW: [bash("echo once >> log"), "REPORT-S"], QUICK: [{ text: "REPORT-Q", delayMs: 500 }] },
      ),
      { engines: { parkAfterSeconds: 0 } },
    );
    const { runId } = await world.start("Go.", { agent: "careful" });
    const { approvalId } = await world.next(runId, "approval.requested");
    await untilParked(world);
    expect((await world.runtime.runs.get(runId)).status).toBe("waiting");
    await world.runtime.approvals.answer(approvalId, approve);
    const run = await world.finish(runId);

    expect([run.text, world.read("log"), hasCrashed]).toEqual(["Heard: REPORT-Q,REPORT-S", "once\n", true]);
    expect(run.of("ui.tool.call")).toHaveLength(4);
    const outputs = run.of("ui.tool.result").map(({ output }) => output);
    expect(outputs.filter((output) => /REPORT/.test(output))).toEqual(["REPORT-Q", "REPORT-S"]);
    expect(world.model.requests.filter(isOfSubagent)).toHaveLength(3);
  });

  it("ends its run though commands are left running, also when its report comes during the parent's answer", async () => {
    const serve = calls("Bash", { command: "sleep 60", run_in_background: true });
    const world = await startRuntime(
      scriptOf(
        ({ text }) => {
          if (!text.includes("sleep 60")) return serve;
          if (!text.includes("WORK")) return inBackground("WORK");
          return text.includes("REPORT-W") ? "Heard." : { text: "Waiting.", delayMs: 1200 };
        },
        { WORK: [serve, "REPORT-W"] },
      ),
    );
    const run = await world.run("Go.");
    expect(run).toMatchObject({ text: "Heard.", usage: { inputTokens: 10 * world.model.requests.length } });
    // That engine would wake the subagent when its command ends, outside any run.
    await until(() => world.core().engineCounts()).toMatchObject({ busy: 0, idle: 0 });
  });

  it("stops with a cancel, and the next run is told what it had done", async () => {
    const world = await startRuntime(
      scriptOf(({ prompt, turn }) => (prompt === "Go." ? [inBackground("WORK"), "Waiting."][turn] : "I see."), {
        WORK: [bash("echo FOUND-$((6 * 7))"), bash("touch began; until [ -e go ]; do sleep 0.05; done; touch late")],
      }),
      { agents: { default: { policy: "trusting" } } },
    );
    const { runId, threadId } = await world.start("Go.");
    await until(() => existsSync(join(world.workspace, "began"))).toBe(true);
    await world.next(runId, "ui.message.assistant.final");
    await world.runtime.runs.cancel(runId);
    const run = await world.finish(runId);
    expect(run).toMatchObject({ status: "cancelled", usage: { inputTokens: 40 } });
    writeFileSync(join(world.workspace, "go"), "");
    await world.run("What happened?", { threadId });
    expect(world.model.requests.at(-1).text).toMatch(/work so far.*FOUND-42/s);
    expect(existsSync(join(world.workspace, "late"))).toBe(false);
    expect(world.model.requests).toHaveLength(5);
  });

  it("is held to the run's budget", async () => {
    const dear = { ...bash("touch unpaid"), usage: { inputTokens: 5_000_000, outputTokens: 1 }, delayMs: 500 };
    const world = await startRuntime(
      scriptOf(({ turn }) => [inBackground("WORK"), "Waiting."][turn], { WORK: [dear] }),
    );
    const run = await world.run("Go.", { maxBudgetUsd: 1 });
    expect(run.error.code).toBe("budget_exceeded");
    expect([existsSync(join(world.workspace, "unpaid")), world.model.requests.length]).toEqual([false, 3]);
  });
});

it("gives a subagent's subagent no tool that the one above it lacks", async () => {
  const write = calls("Write", { file_path: "written", content: "x" });
  const world = await startRuntime(
    [delegate("A", { subagent_type: "reader" }), delegate("B"), write, "B.", "A.", "Done."],
    {
      files: { ".claude/agents/reader.md": "---\nname: reader\ndescription: Reads.\ntools: Read, Task\n---\nRead." },
    },
  );
  const run = await world.run("Go.");
  expect(world.model.requests[2].toolNames.sort()).toEqual(["Agent", "Read"]);
  expect(run.of("ui.tool.blocked")).toMatchObject([{ toolName: "Write", rule: "tool-not-offered" }]);
  expect([run.text, existsSync(join(world.workspace, "written"))]).toEqual(["Done.", false]);
});

it.each([false, true])("refuses a subagent that wants a worktree, in clear words (trusted: %s)", async (trusted) => {
  const toolCalls = [agentCall("A", { isolation: "worktree" }), agentCall("B", { subagent_type: "Lone Wolf" })];
  const world = await startRuntime([{ toolCalls }, "Done."], {
    files: { ".claude/agents/lone.md": "---\nname: lone-wolf\ndescription: Alone.\nisolation: worktree\n---\nWork." },
  });
  if (trusted) Object.assign(world.core().settings, { trustedWorkspaces: [world.workspace] });
  const run = await world.run("Go.");
  expect(run.of("ui.tool.blocked")).toHaveLength(2);
  expect(world.model.requests[1].toolResults.map(({ text }) => text)).toEqual([
    expect.stringMatching(/cannot have isolation: worktree. Ask again without/),
    expect.stringMatching(/cannot have isolation: worktree. Its own file asks/),
  ]);
});
