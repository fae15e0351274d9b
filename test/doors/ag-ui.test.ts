import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HttpAgent } from "@ag-ui/client";
import { expect, it, vi } from "vitest";
import { calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { startTeam } from "../team/team.js";
import { failure, writes } from "./support.js";

/** The stock client, which checks every event against the protocol. */
function frontEnd({ url, token }, query = "workingDirectory=app") {
  const agent = new HttpAgent({
    url: `${url}/ag-ui?${query}`,
    headers: { authorization: `Bearer ${token}` },
    threadId: "thread-1",
  });
  async function run(parameters = {}, onEvent = (_event) => {}) {
    const events = [];
    await agent.runAgent(parameters, {
      onEvent({ event }) {
        events.push(event);
        onEvent(event);
      },
    });
    return { events, started: events[0].metadata?.longrein, last: events.at(-1) };
  }
  return {
    agent,
    run,
    say(content, parameters = {}, onEvent = undefined) {
      agent.addMessage({ id: `user-${agent.messages.length}`, role: "user", content });
      return run(parameters, onEvent);
    },
    answer: (payload) =>
      run({ resume: agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: "resolved", payload })) }),
    shown: () => agent.messages.map((each) => `${each.role}: ${each.toolCalls?.[0].function.name ?? each.content}`),
  };
}

const files = { "app/a.txt": "A" };

it("streams thinking, text and calls, and takes approvals and answers as interrupts, across a restart", async () => {
  const questions = [
    {
      question: "Which?",
      header: "Pick",
      options: ["A", "B"].map((label) => ({ label, description: label })),
      multiSelect: false,
    },
  ];
  const server = await startTeam({
    files,
    script: [
      { thinking: "It needs a file.", text: ["I will ", "write."], ...writes("b.txt") },
      calls("AskUserQuestion", { questions }),
      writes("c.txt"),
      "Done.",
    ],
  });
  const page = frontEnd(server, "workingDirectory=app&agent=careful");
  page.agent.addMessage({ id: "rules", role: "system", content: "Be brief." });
  const { last } = await page.say("Write.", { context: [{ description: "The open page", value: "/orders" }] });
  expect(last.outcome.interrupts).toMatchObject([
    { reason: "tool_call", toolCallId: page.agent.messages.at(-1).toolCalls[0].id },
  ]);
  expect(server.model.requests[0]).toMatchObject({
    prompt: "Write.",
    text: expect.stringMatching(/Be brief\.[\s\S]*The open page:.{1,2}\/orders/s),
  });

  await server.restart();
  expect((await page.answer({ approved: "yes" })).last).toMatchObject({ type: "RUN_ERROR", code: "invalid_request" });
  const asked = await page.answer({ approved: true, editedArgs: { file_path: "b.txt", content: "edited" } });
  expect(readFileSync(join(server.root, "app/b.txt"), "utf8")).toBe("edited");
  expect(asked.last.outcome.interrupts).toMatchObject([{ reason: "input_required" }]);
  await page.answer({ answers: { "Which?": "B" } });
  expect(server.model.requests[2].toolResults[0].text).toContain('"B"');

  // Someone in the console is quicker.
  await server.client.approvals.answer(page.agent.pendingInterrupts[0].id, { decision: "deny" });
  expect((await page.answer({ approved: true })).last).toMatchObject({ outcome: { type: "success" } });
  expect(existsSync(join(server.root, "app/c.txt"))).toBe(false);
  expect(page.shown().slice(2)).toEqual([
    "reasoning: It needs a file.",
    "assistant: I will write.",
    "assistant: Write",
    expect.stringMatching(/^tool: File created/),
    "assistant: AskUserQuestion",
    expect.stringMatching(/^tool: /),
    "assistant: Write",
    "tool: A person denied this call.",
    "assistant: Done.",
  ]);
});

it("has the front end run its tools, and sends it none that the gate has not let through", async () => {
  const rules = "extends: standard\nrules:\n  - { pattern: pay, tier: confirm }\n";
  const policy = join(scratchFolder({ "policy.yaml": rules }), "policy.yaml");
  const zoom = (level: number) => ({ name: "zoom", input: { level } });
  const server = await startTeam({
    files,
    agents: { default: { policy } },
    script: [{ toolCalls: [zoom(1), zoom(2)] }, calls("pay", {}), calls("pay", {}), "Paid.", "Welcome."],
  });
  const tools = ["zoom", "pay"].map((name) => ({ name, description: name }));
  const page = frontEnd(server);
  const reply = (toolCallId, content, error?) =>
    page.agent.addMessage({ id: `r-${toolCallId}`, role: "tool", toolCallId, content, error });

  const { pendingToolCallIds } = (await page.say("Go.", { tools })).last.outcome;
  expect(pendingToolCallIds).toHaveLength(2);
  reply(pendingToolCallIds[0], "Zoomed.");
  reply(pendingToolCallIds[1], "", "Too close.");
  const [interrupt] = (await page.run({ tools })).last.outcome.interrupts;
  expect(server.model.requests[1].toolResults).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ text: "Zoomed.", isError: false }),
      expect.objectContaining({ text: "Too close.", isError: true }),
    ]),
  );
  expect(interrupt).toMatchObject({ reason: "confirmation", metadata: { longrein: { toolName: "pay" } } });
  await page.answer({ approved: false });
  expect(page.shown()).not.toContain("assistant: pay");

  reply((await page.answer({ approved: true })).last.outcome.pendingToolCallIds[0], "Sent.");
  await page.say("Thanks.", { tools });
  expect(page.shown().slice(-5)).toEqual([
    "assistant: pay",
    "tool: Sent.",
    "user: Thanks.",
    "assistant: Paid.",
    "assistant: Welcome.",
  ]);
});

it("goes on when the connection drops, sends the rest, and takes back what a restart discards", async () => {
  let release = () => {};
  async function* slowly() {
    yield "One, ";
    await new Promise((resolve) => (release = resolve));
    yield "two.";
  }
  const server = await startTeam({ files, script: [{ text: slowly() }, { text: "Half", hang: true }, "Whole."] });
  const page = frontEnd(server);
  const onText = (act) => (event) => event.type === "TEXT_MESSAGE_CONTENT" && setTimeout(act, 20);
  await page.say(
    "Count.",
    {},
    onText(() => page.agent.abortRun()),
  );
  expect(page.shown()).toEqual(["user: Count.", "assistant: One, "]);
  release();
  expect((await page.run()).last).toMatchObject({ outcome: { type: "success" } });

  const quiet = vi.spyOn(console, "error").mockImplementation(() => {});
  let restarted: Promise<void> | undefined;
  await expect(
    page.say(
      "Again.",
      {},
      onText(() => (restarted = server.restart())),
    ),
  ).rejects.toThrow();
  quiet.mockRestore();
  await restarted;
  await page.run();
  expect(page.shown()).toEqual(["user: Count.", "assistant: One, two.", "user: Again.", "assistant: Whole."]);
  expect(server.model.requests).toHaveLength(3);
});

it("keeps a threadId to one caller and user, needs `approve` for an interrupt, and reports bad input", async () => {
  const server = await startTeam({
    files,
    script: ({ prompt }) => (prompt === "Write." ? writes("b.txt") : prompt === "Fail." ? failure : "Hello."),
  });
  const { url } = server;
  const holder = async (name, rights) => ({ url, ...(await server.member(name, rights)) });
  const runner = await holder("web", { scopes: ["run"] });
  const page = frontEnd(runner, "workingDirectory=app&agent=careful&userId=u1");
  const { started, last } = await page.say("Write.");
  const resume = [{ interruptId: last.outcome.interrupts[0].id, status: "resolved", payload: { approved: true } }];
  const post = (token, json, query = "") =>
    server.request("POST", `/ag-ui?${query}`, { json, headers: { authorization: `Bearer ${token}` } });
  const input = { threadId: "thread-1", runId: "r", messages: [] };
  expect((await post(runner.token, { ...input, resume }, "userId=u1")).status).toBe(403);

  const tenant = await holder("web", { scopes: ["admin"], tenant: "acme" });
  for (const other of [frontEnd(server), frontEnd(runner, "userId=u2"), frontEnd(tenant, "userId=u1")]) {
    expect((await other.run()).last).toMatchObject({ type: "RUN_ERROR", code: "nothing_to_do" });
    expect((await other.say("Hi.")).started.threadId).not.toBe(started.threadId);
    expect((await other.run({ resume })).last).toMatchObject({ type: "RUN_ERROR", code: "approval_not_found" });
  }

  // Walking away needs no right to approve.
  const moved = await page.say("Fail.", { resume: [{ ...resume[0], status: "cancelled" }] });
  expect(moved.last).toMatchObject({ type: "RUN_ERROR", message: expect.stringContaining("Out of order") });
  expect((await server.client.runs.get(started.runId)).status).toBe("cancelled");

  expect((await post(server.token, { ...input, messages: [{ role: "king" }] })).status).toBe(400);
  const remote = [{ type: "image", source: { type: "url", value: "https://example.org/a.png" } }];
  for (const [query, content, parameters, code] of [
    ["agent=nobody", "Hi.", {}, "unknown_agent"],
    ["", remote, {}, "attachment_unsupported"],
    ["", "Hi.", { tools: [{ name: "Bash", description: "" }] }, "tool_name_taken"],
    ["", "Hi.", { context: [{ description: "All", value: "x".repeat(200_001) }] }, "context_too_large"],
  ]) {
    const { last } = await frontEnd(server, `userId=${code}&${query}`).say(content, parameters);
    expect(last).toMatchObject({ type: "RUN_ERROR", code });
  }
});
