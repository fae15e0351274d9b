import { expect, it } from "vitest";
import { reduceRun } from "../../src/protocol/reducer/index.js";
import { bash, calls, startRuntime } from "../support/runtime.js";

const todo = (content, status) => ({ content, status, activeForm: `Doing ${content}` });

it("gives one run another model and effort, keeps the conversation, and tells of its to-do list", async () => {
  const todos = [todo("one", "completed"), todo("two", "in_progress")];
  const script = [{ thinking: "Hm.", text: "One." }, calls("TodoWrite", { todos }), "Two.", "Three."];
  const world = await startRuntime(script, {
    env: { CLAUDE_CODE_EFFORT_LEVEL: "medium" },
    agents: { default: { effort: "low", models: ["opus"] } },
  });
  const { threadId } = await world.run("First.");
  const second = await world.run("Second.", { threadId, model: "opus", effort: "high" });
  await world.run("Third.", { threadId });
  expect(world.model.requests.map(({ model, body }) => `${model.split("-")[1]} ${body.output_config.effort}`)).toEqual([
    "sonnet low",
    "opus high",
    "opus high",
    "sonnet low",
  ]);
  expect(world.model.requests.at(-1).text).toMatch(/First\..*Second\..*Third\./s);
  expect(second).toMatchObject({ model: "opus", effort: "high" });
  expect(second.events.reduce(reduceRun, undefined).todos).toEqual(todos);

  const refusal = (request) => world.start("No.", { threadId, ...request }).catch(({ message }) => message);
  expect(await refusal({ model: "haiku" })).toContain("Choose one of: sonnet, opus");
  expect(await refusal({ model: "--help" })).toContain("not a model's name");
  expect(await refusal({ effort: "huge" })).toContain("xhigh");
});

it("queues a /command, plan mode and another model for a busy thread, and steers with the run's own model", async () => {
  const files = { ".claude/commands/hi.md": "GREET $0" };
  const agents = { default: { policy: "careful" } };
  const world = await startRuntime([bash("touch a"), "One.", "Two.", "Three.", "Four."], { files, agents });
  const { runId, threadId } = await world.start("Go.", { effort: "low" });
  const { approvalId } = await world.next(runId, "approval.requested");
  const send = async (prompt, request) =>
    (await world.start(prompt, { threadId, whenBusy: "steer", ...request })).runId;
  expect(await send("/tmp is full.", { effort: "low" })).toBe(runId);
  const queued = [await send("/hi ann"), await send("Plan.", { mode: "plan" }), await send("Go.", { model: "opus" })];
  expect(new Set([runId, ...queued]).size).toBe(4);
  await world.runtime.approvals.answer(approvalId, { decision: "approve" });
  await world.finish(queued.at(-1));
  expect(world.model.requests.map(({ text }) => text.includes("GREET ann"))).toEqual([false, false, true, true, true]);
  expect(world.model.requests[1].text).toContain("/tmp is full.");
});
