import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { enginesOf } from "../../bench/chaos/processes.js";
import { reduceRun } from "../../src/protocol/reducer/index.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { writeFiles } from "../support/scratch.js";

const read = (file_path) => calls("Read", { file_path });
const count = (text, mark) => text.split(mark).length - 1;
const skill = (name, body) => `---\nname: ${name}\ndescription: About ${name}.\n---\n${body}\n`;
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

it.runIf(process.platform === "linux")(
  "compacts on request, after which skills, instructions and the to-do list hold, and a rewind takes it back",
  async () => {
    const files = {
      "CLAUDE.md": "OF-TOP",
      "api/CLAUDE.md": "OF-API",
      "api/a": "a",
      "note.txt": "NEVER-ATTACHED",
      ".claude/skills/named/SKILL.md": skill("named", "OF-NAMED"),
      ".claude/skills/called/SKILL.md": skill("called", "OF-CALLED $ARGUMENTS"),
      ".claude/skills/long/SKILL.md": skill("long", "OF-LONG ".repeat(7000)),
      ".claude/skills/unused/SKILL.md": skill("unused", "OF-UNUSED"),
    };
    const summaries = [];
    const sideReplies = Array(20).fill({ error: { status: 400, message: "No summary today." } });
    const sideReply = (request) => summaries.push(request) && (sideReplies.shift() ?? "THE-SUMMARY");
    const loading = [
      calls("Skill", { skill: "called", args: "ann" }),
      calls("Skill", { skill: "long" }),
      calls("TodoWrite", { todos: [todo("OF-TODO", "pending")] }),
      read("api/a"),
    ];
    const world = await startRuntime([...loading, "One.", "Two."], {
      files,
      modelOptions: { sideReply },
    });
    const threadId = await world.thread();
    const compact = async (request) => world.finish((await world.runtime.threads.compact(threadId, request)).runId);
    const marks = async (...replies) => {
      world.model.push(...replies, { thinking: "Hm.", text: "Fine." });
      await world.run("Go on.", { threadId, effort: "low" });
      const sent = JSON.stringify(world.model.requests.at(-1).body);
      return [...new Set(sent.match(/(OF|THE)-[A-Z]+( ann)?|FIRST-PROMPT|NEVER-ATTACHED/g))].sort().join(", ");
    };
    await expect(compact()).rejects.toMatchObject({ code: "nothing_to_compact" });
    await world.run("FIRST-PROMPT about @note.txt", { threadId, followSkills: ["named"], effort: "low" });
    writeFiles(world.workspace, { "CLAUDE.md": "OF-EDITED" });
    const before = await world.run("/compact", { threadId, effort: "low" });
    expect([before.text, summaries.length]).toEqual(["Two.", 0]);
    expect((await compact()).error).toEqual({ code: "compact_failed", message: expect.stringContaining("No summary") });
    sideReplies.length = 0;
    expect(await marks()).toContain("FIRST-PROMPT");

    const compacted = await compact({ instructions: "Keep the tea, as in @note.txt" });
    expect(compacted).toMatchObject({
      status: "completed",
      effort: "low",
      costUsd: expect.toSatisfy((usd) => usd > 0),
    });
    expect(summaries.at(-1).text).toContain("Keep the tea");
    expect(compacted.cacheReadShare).toBeGreaterThan(0.9);
    const { context } = await world.runtime.threads.get(threadId);
    expect(context.usedTokens).toBeLessThan(before.context.usedTokens * 0.7);
    const kept = "OF-CALLED ann, OF-EDITED, OF-NAMED, OF-TODO, OF-TOP, THE-SUMMARY";
    expect(await marks()).toBe(kept);
    expect(world.model.requests.at(-1).text).toContain("The skill long was loaded earlier");
    expect(["OF-EDITED", "OF-NAMED"].map((mark) => count(world.model.requests.at(-1).text, mark))).toEqual([1, 1]);

    // A second summary, whose engine is killed, on a runtime that has only the store to go by.
    await world.restart();
    sideReplies.push({ hang: true });
    const second = await world.runtime.threads.compact(threadId);
    await expect.poll(() => sideReplies, { timeout: 30_000 }).toEqual([]);
    world.model.push("Queued.");
    const steered = await world.start("Meanwhile.", { threadId, effort: "low", whenBusy: "steer" });
    for (const { pid } of enginesOf(process.pid)) process.kill(pid, "SIGKILL");
    expect((await world.finish(second.runId)).status).toBe("completed");
    expect((await world.finish(steered.runId)).text).toBe("Queued.");
    await world.restart();
    expect(await marks(read("api/a"))).toBe(`OF-API, ${kept}`);

    await world.runtime.runs.rewind(compacted.runId);
    expect(await marks()).toMatch(/^FIRST-PROMPT, OF-API, .*OF-LONG.*OF-TOP$/);
  },
);

it("gives nested instructions and loaded skills again after a summary in the middle of a run", async () => {
  const nearlyFull = { ...calls("Skill", { skill: "tidy" }), usage: { inputTokens: 975_000, outputTokens: 5 } };
  const world = await startRuntime([read("api/a"), read("api/b"), nearlyFull, read("api/c"), read("api/a"), "Done."], {
    files: {
      ...{ "api/CLAUDE.md": "OF-API", "api/a": "a", "api/b": "b", "api/c": "c" },
      ".claude/skills/tidy/SKILL.md": skill("tidy", "OF-TIDY"),
    },
  });
  await world.run("Go.");
  expect(world.model.requests.map(({ text }) => count(text, "OF-API"))).toEqual([0, 1, 1, 0, 1, 1]);
  expect(world.model.requests.at(-1).text).toMatch(/still holds\.\n# Skill: tidy.*OF-TIDY/s);
});

it("finds files by name, without what git ignores or what a link leads to", async () => {
  const names = "src/cart.ts src/a/Cart.test.ts scarf.txt dist/cart.js src/a/cart.log node_modules/cart c/a/r/t".split(
    " ",
  );
  const files = {
    ...Object.fromEntries(names.map((name) => [name, ""])),
    ".gitignore": "\ufeffdist/\r\n",
    "src/.gitignore": "*.log",
  };
  const world = await startRuntime([], { files });
  writeFiles(world.root, { "other/cart.md": "" });
  symlinkSync(join(world.root, "other"), join(world.workspace, "link"));
  const find = async (text) => (await world.runtime.workspaces.find("app", text)).paths;
  expect(await find("CART")).toEqual(["src/cart.ts", "src/a/Cart.test.ts"]);
  expect(await find("crtts")).toEqual(["src/cart.ts", "src/a/Cart.test.ts"]);
  expect(await find("./src/")).toEqual(["src/.gitignore", "src/a/", "src/cart.ts", "src/a/Cart.test.ts"]);
  expect(await find("../other")).toEqual([]);
});
