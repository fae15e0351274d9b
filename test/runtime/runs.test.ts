import { readdirSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { createSdkMcpServer, tool } from "../../src/sdk/index.js";
import { bash, calls, startRuntime } from "../support/runtime.js";

describe("a run", () => {
  it("reads, edits, runs a command and is refused a file outside, leaving no litter", async () => {
    const world = await startRuntime(
      [
        { thinking: "Look first.", text: ["Let me ", "look."], ...calls("Read", { file_path: "a.txt" }) },
        calls("Edit", { file_path: "a.txt", old_string: "one", new_string: "two" }),
        bash("cat a.txt"),
        calls("ListDir", {}),
        calls("Read", { file_path: "/etc/hostname" }),
        { text: ["All ", "done."], usage: { inputTokens: 1000, outputTokens: 20 } },
      ],
      { files: { "a.txt": "one\n", "CLAUDE.md": "Always say please." } },
    );
    const run = await world.run("Change one to two.");

    expect(run).toMatchObject({
      status: "completed",
      text: "All done.",
      usage: { inputTokens: 1050, outputTokens: 45 },
    });
    expect(run.context?.usedTokens).toBe(1020);
    expect(world.read("a.txt")).toBe("two\n");
    expect(run.events.slice(0, 10).map(({ type }) => type)).toEqual([
      "run.started",
      "ui.message.user",
      "ui.iteration",
      "ui.message.thinking.delta",
      "ui.message.assistant.delta",
      "ui.message.assistant.delta",
      "ui.message.assistant.final",
      "ui.tool.call",
      "ui.tool.call.start",
      "ui.tool.result",
    ]);
    expect(run.of("ui.iteration").map(({ current }) => current)).toEqual([1, 2, 3, 4, 5, 6]);
    expect(
      run
        .of("ui.tool.result")
        .slice(2)
        .map(({ output }) => output),
    ).toEqual(["two", expect.stringContaining("a.txt")]);
    expect(run.of("ui.tool.blocked")).toMatchObject([{ toolName: "Read" }]);
    expect(world.model.requests[0].system).toContain("Always say please.");
    expect(readdirSync(world.workspace).sort()).toEqual(["CLAUDE.md", "README.md", "a.txt"]);
  });

  it("remembers earlier runs, live and after a restart, and costs only its own share", async () => {
    const answer = (text: string, inputTokens: number) => ({ text, usage: { inputTokens, outputTokens: 0 } });
    const world = await startRuntime([
      answer("Noted: teal.", 2000),
      answer("Still teal.", 3000),
      answer("Teal.", 4000),
    ]);
    const first = await world.run("My colour is teal.");
    const second = await world.run("Again?", { threadId: first.threadId });
    await world.restart();
    const third = await world.run("Which colour?", { threadId: first.threadId });

    expect(world.model.requests[2].text).toMatch(/My colour is teal.*Noted: teal.*Again\?.*Still teal.*Which colour/s);
    expect([first, second, third].map(({ usage }) => usage.inputTokens)).toEqual([2000, 3000, 4000]);
    expect(second.costUsd).toBeCloseTo(first.costUsd * 1.5, 8);
    expect(third.costUsd).toBeCloseTo(first.costUsd * 2, 8);
    expect((await world.runtime.usage({ groupBy: "agent" })).items).toMatchObject([
      { key: "default", runs: 3, usage: { inputTokens: 9000 } },
    ]);
  });

  it("holds the last prompt and answer however soon its engine is released", async () => {
    const world = await startRuntime((request) => `answer to ${request.prompt}`, { engines: { idleSeconds: 0 } });
    const threadId = await world.thread();
    for (let round = 0; round < 6; round++) {
      await world.run(`prompt ${round}`, { threadId });
      if (round > 0) expect(world.model.requests.at(-1).text).toContain(`answer to prompt ${round - 1}`);
    }
  });

  it("says so when the transcript is gone, and carries on", async () => {
    const world = await startRuntime(["One.", "Two."]);
    const { threadId } = await world.run("First.");
    await world.restart();
    await world.core().store.db.deleteFrom("transcripts").execute();
    const run = await world.run("Second.", { threadId });
    expect(run.text).toBe("Two.");
    expect(run.of("run.notice")).toEqual([{ message: expect.stringContaining("context is lost") }]);
  });

  it("streams a long command's output before it ends, and shortens a huge one visibly", async () => {
    const world = await startRuntime([
      bash("echo early; until [ -e go ]; do sleep 0.1; done; head -c 12582912 /dev/zero | tr '\\0' x"),
      "Done.",
    ]);
    const { runId } = await world.start("Go.");
    expect((await world.next(runId, "ui.tool.call.progress")).progress.output).toContain("early");
    writeFileSync(`${world.workspace}/go`, "");
    const run = await world.finish(runId);
    expect(run.status).toBe("completed");
    expect(run.of("ui.tool.result")[0].output).toMatch(/too large|left out|truncated/i);
  });

  it("nests a subagent's events under its call, and waits for it unless told not to", async () => {
    const world = await startRuntime([
      calls("Agent", { description: "Look", prompt: "List the files." }),
      { text: "Listing.", ...calls("ListDir", {}) },
      "One file.",
      "It found one file.",
    ]);
    const run = await world.run("Delegate.");
    const [parent] = run.of("ui.tool.call");
    const nested = run.events.filter(({ parentToolId }) => parentToolId === parent.toolId).map(({ type }) => type);
    expect(nested).toEqual(
      expect.arrayContaining(["ui.message.assistant.final", "ui.tool.call", "ui.tool.call.start", "ui.tool.result"]),
    );
    expect(run.text).toBe("It found one file.");
  });

  it("keeps the engine for a background command, shows its end, and gives the next prompt its own answer", async () => {
    const command = "until [ -e go ]; do sleep 0.1; done";
    const world = await startRuntime(
      [calls("Bash", { command, run_in_background: true }), "Started.", "It has ended.", "Hello."],
      { engines: { idleSeconds: 0 } },
    );
    const { threadId } = await world.run("Start it.");
    const activity = world.runtime.activity()[Symbol.asyncIterator]();
    await activity.next();
    writeFileSync(`${world.workspace}/go`, "");
    let { value } = await activity.next();
    while (value.type !== "run.status") ({ value } = await activity.next());
    expect((await world.finish(value.runId)).text).toBe("It has ended.");
    await world.runtime.runs.rewind(value.runId);
    expect((await world.run("Hi.", { threadId })).text).toBe("Hello.");
    expect(world.model.requests.at(-1).text).toContain("Started.");
    expect(world.model.requests.at(-1).text).not.toContain("It has ended.");
  });

  it("passes images to the model", async () => {
    const data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
    const world = await startRuntime(["A dot."]);
    await world.run("What is this?", { images: [{ mediaType: "image/png", data }] });
    expect(JSON.stringify(world.model.requests[0].body)).toContain('"type":"image"');
  });
});

describe("MCP servers", () => {
  it("gives each of several runs its own result from one in-process tool", async () => {
    const double = tool("double", "Doubles a number.", { n: z.number() }, async ({ n }) => ({
      content: [{ type: "text", text: String(n * 2) }],
    }));
    const world = await startRuntime(
      (request) =>
        request.turn === 0 ? calls("mcp__calc__double", { n: Number(request.prompt) }) : request.toolResults[0].text,
      {
        agents: {
          calc: { policy: "trusting", mcpServers: { calc: createSdkMcpServer({ name: "calc", tools: [double] }) } },
        },
      },
    );
    const runs = await Promise.all([1, 2, 3, 4, 5].map((n) => world.run(String(n), { agent: "calc" })));
    expect(runs.map(({ text }) => text)).toEqual(["2", "4", "6", "8", "10"]);
  });

  it("waits for a slow server, and names one that fails", async () => {
    const main = new URL("../../dist/cli/main.js", import.meta.url).pathname;
    const slow = { command: "sh", args: ["-c", 'sleep 3; exec "$0" "$1" mcp healthcare', process.execPath, main] };
    const world = await startRuntime(["Ready."], {
      agents: { mixed: { mcpServers: { slow, broken: { command: "false" } } } },
    });
    const run = await world.run("Hi.", { agent: "mixed" });
    expect(world.model.requests[0].toolNames).toContain("mcp__slow__healthcare_validate");
    expect(run.of("run.notice")).toEqual([{ message: expect.stringContaining('"broken" is not ready') }]);
  });

  it("gives the default agent the healthcare tool", async () => {
    const world = await startRuntime([
      calls("mcp__healthcare__healthcare_validate", { data: "9434765919", format: "nhs-number" }),
      "Valid.",
    ]);
    expect(JSON.parse((await world.run("Check it.")).of("ui.tool.result")[0].output).valid).toBe(true);
  });
});

describe("skills", () => {
  const skill = (body: string) => `---\nname: greet\ndescription: Greets people.\nallowed-tools: Bash\n---\n${body}\n`;

  it("keeps a body out of the prompt until it is used, runs its shell only as a call, and sees a change on disk", async () => {
    const files = { ".claude/skills/greet/SKILL.md": skill("Say AHOY. !`touch ran`") };
    const world = await startRuntime([calls("Skill", { skill: "greet" }), "Ahoy.", "Hej."], { files });
    const run = await world.run("Greet me.");
    const [before, after] = world.model.requests.map(({ body }) => JSON.stringify(body));
    expect(before).toContain("Greets people.");
    expect(before).not.toContain("Say AHOY.");
    expect(before).not.toMatch(/plugin-authoring|statusline-setup/);
    expect(after).toContain("Say AHOY.");
    expect(run.of("ui.skill.activated")).toEqual([
      { skillName: "greet", description: "Greets people.", scope: "workspace" },
    ]);
    expect(run.of("ui.tool.call.start").map(({ toolName, input }) => input.command ?? toolName)).toEqual([
      "Skill",
      "touch ran",
    ]);

    writeFileSync(`${world.workspace}/.claude/skills/greet/SKILL.md`, skill("Say HEJ."));
    const named = await world.run("Again.", { threadId: run.threadId, skills: ["greet"] });
    expect(named.of("run.started")[0].skills).toEqual(["greet"]);
    expect(named.of("ui.skill.activated")).toHaveLength(1);
    expect(JSON.stringify(world.model.requests[2].body)).toContain("Say HEJ.");
    expect(world.model.requests[2].text).toContain("may load only these skills: greet.");
  });

  it("refuses an unknown skill with the known ones", async () => {
    const world = await startRuntime();
    const outside = { skills: ["code-review"], followSkills: ["api-design"] };
    await expect(world.start("Hi.", outside)).rejects.toThrow('no skill "api-design". Choose from: code-review.');
    await expect(world.start("Hi.", { skills: ["nope"] })).rejects.toThrow(/no skill "nope".*code-review/);
  });
});
