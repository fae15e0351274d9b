import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { enginesOf } from "../../bench/chaos/processes.js";
import { promptBlocksOf } from "../../src/testing/strict/prompt.js";
import { hasSandbox } from "../support/engine.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { writeFiles } from "../support/scratch.js";

const outputSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
const write = (file_path: string) => calls("Write", { file_path, content: "x" });
const read = calls("Read", { file_path: "README.md" });
const skill = (name: string) => `---\nname: ${name}\ndescription: About ${name}.\n---\nDo ${name}.\n`;
const thoughtsIn = ({ body }) => promptBlocksOf(body).flatMap(({ block }) => block.thinking ?? []);

/** Every reply thinks, so the strict model refuses any request whose prefix has moved under it. */
async function startThread({ agent = "careful", ...options } = {}) {
  const world = await startRuntime([], { modelOptions: {}, engines: { parkAfterSeconds: 0 }, ...options });
  const threadId = await world.thread({ agent });
  const thoughts = [];
  const start = (replies, request = {}) => {
    for (const reply of replies) {
      thoughts.push(randomUUID());
      world.model.push({ thinking: thoughts.at(-1), ...(typeof reply === "string" ? { text: reply } : reply) });
    }
    return world.start("Go on.", { threadId, ...request });
  };
  return {
    world,
    threadId,
    thoughts,
    start,
    run: async (replies, request = {}) => world.finish((await start(replies, request)).runId),
    last: () => world.model.requests.at(-1),
    /** A restart parks it. */
    async park(replies, meanwhile = () => {}) {
      const { runId } = await start(replies);
      const { approvalId } = await world.next(runId, "approval.requested");
      await expect.poll(() => world.core().engineCounts().busy, { timeout: 30_000 }).toBe(0);
      await meanwhile();
      await world.runtime.approvals.answer(approvalId, { decision: "approve" });
      return world.finish(runId);
    },
  };
}

function expectOnlyAdditions(requests) {
  const prompts = requests.map(({ body }) => promptBlocksOf(body));
  for (const [at, before] of prompts.slice(0, -1).entries()) {
    const moved = before.findIndex(({ identity }, index) => identity !== prompts[at + 1][index]?.identity);
    expect(prompts[at + 1][moved]?.block, `request ${at + 2}`).toEqual(before[moved]?.block);
    const { cache_read_input_tokens, cache_creation_input_tokens } = requests[at].billed;
    expect(requests[at + 1].billed.cache_read_input_tokens).toBeGreaterThanOrEqual(
      cache_read_input_tokens + cache_creation_input_tokens,
    );
  }
}

describe("a thread's prefix", () => {
  it("stays through schemas, narrowed tools and skills, and edited instructions, on a live engine and a new one", async () => {
    const files = { "CLAUDE.md": "Say please.", ".claude/skills/greet/SKILL.md": skill("greet") };
    const { world, run, last, thoughts } = await startThread({ agent: "default", files });
    const unasked = await run([calls("StructuredOutput", { n: 1 }), "One."]);
    expect(unasked).toMatchObject({ text: "One.", cacheReadShare: expect.closeTo(0.5, 1) });
    expect(unasked.of("ui.tool.blocked")).toHaveLength(1);
    expect(last().toolNames).not.toContain("StructuredOutput");
    expect((await run([calls("StructuredOutput", { n: 2 })], { outputSchema })).output).toEqual({ n: 2 });
    expect(last().toolNames).toContain("StructuredOutput");
    await world.restart();

    const toolCalls = [write("a"), bash("touch b"), calls("ListDir", {}), read].flatMap((each) => each.toolCalls);
    const narrowed = await run([{ toolCalls }, "No."], { tools: ["Read"] });
    expect(narrowed.of("ui.tool.blocked").map(({ rule }) => rule)).toEqual(Array(3).fill("tool-not-offered"));
    expect(last().toolNames).toEqual(["Read"]);
    const oneSkill = await run([calls("Skill", { skill: "code-review" }), "No."], { skills: ["greet"] });
    expect(oneSkill.of("ui.tool.blocked")).toMatchObject([{ reason: expect.stringContaining("greet") }]);
    expect(last().toolNames).toContain("Write");

    writeFiles(world.workspace, { "CLAUDE.md": "Say thanks.", ".claude/skills/wave/SKILL.md": skill("wave") });
    expect((await run([calls("Skill", { skill: "wave" }), "Waved."])).of("ui.skill.activated")).toHaveLength(1);
    await world.restart();
    await run(["Fine."]);
    expect(last().text.match(/Say thanks\.|About wave\./g)).toEqual(["Say thanks.", "About wave."]);
    rmSync(`${world.workspace}/CLAUDE.md`);
    const { cacheReadShare } = await run(["Fine."]);
    expect(last().text).toMatch(/Say thanks\..*own instructions.*\nNothing that was said/s);
    expect(last().system).toContain("Say please.");
    expect(last().text).not.toContain("No response requested.");
    expect(thoughtsIn(last())).toEqual(thoughts.slice(0, -1));
    expectOnlyAdditions(world.model.requests);
    expect(cacheReadShare).toBeGreaterThan(0.98);
    expect((await world.runtime.usage()).items[0].cacheReadShare).toBeGreaterThan(0.85);
  });

  const places = [
    ["a box", {}],
    ["no sandbox", { sandbox: { mode: "off" } }],
    ["the engine's own sandbox", {}, true],
  ];
  it.for(hasSandbox() ? places : [places[1]])("stays through parks, with %s", async ([, options, withoutBox]) => {
    const { world, run, park, last, thoughts } = await startThread({ ...options, files: { "CLAUDE.md": "Old." } });
    if (withoutBox) world.core().sandbox.boxPrograms = undefined;
    await park([{ text: "Writing.", ...write("a") }, "Done."]);
    await park([read, bash("touch b"), "Done."], () => writeFiles(world.workspace, { "CLAUDE.md": "Newer." }));
    await park([{ toolCalls: [...read.toolCalls, ...write("c").toolCalls] }, "Done."]);
    await run(["Fine."]);
    expect(last().text).not.toMatch(/No response requested|no content|Paused/);
    expect(last().text).toContain("Newer.");
    expect(thoughtsIn(last())).toEqual(thoughts.slice(0, -1));
    expectOnlyAdditions(world.model.requests);
    const written = world.model.requests.slice(1).map(({ billed }) => billed.cache_creation_input_tokens);
    expect(Math.max(...written)).toBeLessThan(400);
  });

  it.runIf(process.platform === "linux")("stays through a crash, a cancel, a fork and a rewind", async () => {
    const { world, threadId, start, run, last } = await startThread({ agent: "default" });
    const crashed = await start([read, { text: "Half", hang: true }, "Whole."]);
    await world.next(crashed.runId, "ui.message.assistant.delta");
    // What a killed engine had not yet written is made anew from the log, which has no thinking.
    const stored = () => world.core().store.db.selectFrom("transcripts").selectAll().execute();
    await expect.poll(async () => JSON.stringify(await stored())).toContain("tool_result");
    for (const { pid } of enginesOf(process.pid)) process.kill(pid, "SIGKILL");
    await world.finish(crashed.runId);
    const cancelled = await start([bash("sleep 600")]);
    await world.next(cancelled.runId, "ui.tool.call.start");
    await world.runtime.runs.cancel(cancelled.runId);
    await world.finish(cancelled.runId);
    await world.restart();
    const narrowed = await run(["Fine."], { tools: ["Read"] });
    await run(["Forked."], { threadId: (await world.runtime.threads.fork(threadId)).threadId });
    expectOnlyAdditions(world.model.requests);

    await world.runtime.runs.rewind(narrowed.runId);
    await run(["Again."], { tools: ["Read"] });
    expect(last().toolNames).toEqual(["Read"]);
    expect(last().text).not.toContain("No response requested.");
    expectOnlyAdditions([...world.model.requests.slice(0, 4), last()]);
  });

  it("stays through an outage that is waited out with no engine", async () => {
    const { world, run, last, thoughts } = await startThread({ agent: "default" });
    await run([read, { error: { status: 529 } }, "Fine."]);
    expect(await world.core().store.db.selectFrom("runs").select("epoch").execute()).toEqual([{ epoch: 2 }]);
    expect(thoughtsIn(last())).toEqual([thoughts[0]]);
    expect(promptBlocksOf(last().body).map(({ identity }) => identity)).toEqual(
      promptBlocksOf(world.model.requests[1].body).map(({ identity }) => identity),
    );
  });

  it("moves with the agent, and earlier thinking is then left out for good", async () => {
    const agents = { careful: { systemPrompt: "Be brief." } };
    const { world, run, park, last, thoughts } = await startThread({ agents, files: { "CLAUDE.md": "Old." } });
    await run([read, "Fine."]);
    await park([write("a"), "Done."], () => {
      agents.careful.systemPrompt = "Be thorough.";
      writeFiles(world.workspace, { "CLAUDE.md": "Newer." });
      return world.restart();
    });
    expect(last().system).toMatch(/Be thorough\..*Newer\./s);
    await world.restart();
    await run(["Fine."]);
    expect(thoughtsIn(last())).toEqual([thoughts[3]]);
    expectOnlyAdditions(world.model.requests.slice(-2));
  });

  it("gives a parked response no thinking if the new engine has added to what it answered", async () => {
    const { world, park, last, thoughts } = await startThread();
    await park([read, write("a"), "Done."], () =>
      writeFiles(world.workspace, { ".claude/agents/a.md": "---\nname: a\ndescription: Newer.\n---\n" }),
    );
    expect(last().text).toContain("Newer.");
    expect(thoughtsIn(last())).toEqual([thoughts[0]]);
  });

  it("is followed by the schema and the topics again after a summary", async () => {
    const { world, run, last } = await startThread({ agent: "default" });
    await run(["Fine."]);
    const nearlyFull = { ...read, usage: { inputTokens: 975_000, outputTokens: 5 } };
    const summarised = await run([nearlyFull, calls("StructuredOutput", { n: 1 })], { outputSchema, tools: ["Read"] });
    expect(summarised.of("run.notice")).toContainEqual({ message: expect.stringContaining("summarised") });
    expect(last().text).toMatch(/Only these: \["Read"\].*"required":\["n"\]/s);
    await world.restart();
    await run(["Fine."]);
    expect(last().text).toMatch(/Tools that you may use.*\nNothing that was said/);
    expectOnlyAdditions(world.model.requests.slice(-2));
  });

  it("is followed by long instructions, whole and in order, after a summary", async () => {
    const { world, run, last } = await startThread({ agent: "default" });
    await run(["Fine."]);
    const rules = Array.from({ length: 900 }, (_, index) => `Rule ${index} is to be followed.`);
    writeFiles(world.workspace, { "CLAUDE.md": rules.join("\n") });
    await run([{ ...read, usage: { inputTokens: 975_000, outputTokens: 5 } }, "Fine."]);
    expect(last().text.match(/Rule \d+ is to be followed\./g)).toEqual(rules);
  });

  it("is kept for an hour, and gets an effort, if the engine's own variables say so", async () => {
    const env = { ENABLE_PROMPT_CACHING_1H: "1", CLAUDE_CODE_EFFORT_LEVEL: "low" };
    const { world, run, last } = await startThread({ env, agents: { brief: { promptCache: "5m" } } });
    await run(["Fine."]);
    expect(last().body.output_config.effort).toBe("low");
    expect(last().billed.cache_creation.ephemeral_1h_input_tokens).toBeGreaterThan(7000);
    world.model.push("Fine.");
    await world.run("Hello.", { agent: "brief" });
    expect(JSON.stringify(last().body)).not.toContain('"ttl":"1h"');
  });

  it("is shared by an agent's new threads, whatever each remembers or may use", async () => {
    const agents = { default: { memory: true, promptCache: "1h" } };
    const remember = calls("mcp__memory__store_memory", { content: "Ada keeps parrots." });
    const world = await startRuntime([remember, "Noted.", "Hello."], { modelOptions: {}, agents });
    await world.run("I keep parrots.");
    await world.run("Hello.", { tools: ["Read"] });
    const [first, , other] = world.model.requests;
    expect(other.body.system.at(-1).text).toMatch(/^What follows was remembered.*parrots/s);
    expect([other.body.tools, other.body.system.slice(1, -1)]).toEqual([first.body.tools, first.body.system.slice(1)]);
    expect(first.billed.cache_creation.ephemeral_5m_input_tokens).toBe(0);
    expect(other.billed.cache_read_input_tokens).toBeGreaterThan(7000);
  });
});
