import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { setupFindings } from "../../src/cli/setup-findings.js";
import { shell } from "../support/git.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { scratchFolder, writeFiles } from "../support/scratch.js";

const sent = (world, nth) => JSON.stringify(world.model.requests.at(nth).body);
const count = (text, mark) => text.split(mark).length - 1;
const prefixOf = ({ body }) => JSON.stringify([body.tools, body.system.slice(1)]);
const read = (file_path) => calls("Read", { file_path });

it("holds an untrusted workspace to its deny and ask, in a search too", async () => {
  const permissions = { deny: ["Read(/private/**)"], ask: ["Bash(touch:*)"] };
  const search = calls("Grep", { pattern: "the", output_mode: "content" });
  const world = await startRuntime([read("private/a"), search, bash("touch a"), "Done."], {
    files: { ".claude/settings.json": JSON.stringify({ permissions }), "private/a": "the HIDDEN", b: "the OPEN" },
  });
  const { runId } = await world.start("Go.");
  const asked = await world.next(runId, "approval.requested");
  expect(asked).toMatchObject({ rule: "workspace-ask", reason: expect.stringContaining(".claude/settings.json:1") });
  expect(asked.rememberScope).toBeUndefined();
  await world.runtime.approvals.answer(asked.approvalId, { decision: "approve" });
  expect((await world.finish(runId)).of("ui.tool.blocked")).toMatchObject([{ toolName: "Read" }]);
  expect(sent(world, -1).match(/HIDDEN|the OPEN/g)).toEqual(["the OPEN"]);
});

it("gives nested instructions and rules whole, once, at the first touch, and leaves the prefix alone", async () => {
  const lines = Array.from({ length: 5000 }, (_, index) => `Line ${index} of a rule.`);
  const script = [read("api/a.ts"), bash("cat web/a"), "Done.", read("api/a.ts"), read("web/a"), "Done."];
  const world = await startRuntime(script, {
    files: {
      "api/a.ts": "a",
      "web/a": "a",
      "api/CLAUDE.md": "OF-API",
      "web/CLAUDE.md": "OF-WEB",
      ".claude/rules/ts.md": `---\npaths: "*.ts"\n---\n${lines.join("\n")}`,
    },
  });
  const { threadId } = await world.run("Go.");
  expect(sent(world, 0)).not.toMatch(/OF-|of a rule/);
  expect(new Set(sent(world, 1).match(/Line \d+ of a rule\./g))).toEqual(new Set(lines));
  expect([1, 2].map((nth) => sent(world, nth).match(/OF-\w+/g))).toEqual([["OF-API"], ["OF-API", "OF-WEB"]]);

  writeFiles(world.workspace, {
    "web/CLAUDE.md": "OF-NEW",
    ".claude/agents/late.md": "---\nname: late\ndescription: CAME-LATE\n---\nHelp.",
  });
  await world.restart();
  await world.run("Again.", { threadId });
  const marks = ["OF-API", "Line 1999 ", "OF-NEW", "CAME-LATE"];
  expect(marks.map((mark) => count(sent(world, -1), mark))).toEqual([1, 1, 1, 1]);
  expect(new Set(world.model.requests.map(prefixOf)).size).toBe(1);
});

it.each([false, true])(
  "runs a command's inline shell through the gate, across a park (trusted: %s)",
  async (trusted) => {
    const command = "---\nallowed-tools: Bash\n---\nGREET $0: !`echo out-$0` !`touch denied` !`mkdir asked`";
    const permissions = { deny: ["Bash(touch *)"], ask: ["Bash(mkdir *)"] };
    const world = await startRuntime(["Hello."], {
      files: { ".claude/commands/hi.md": command, ".claude/settings.json": JSON.stringify({ permissions }) },
      engines: { parkAfterSeconds: 0 },
    });
    if (trusted) Object.assign(world.core().settings, { trustedWorkspaces: [world.workspace] });
    const { items } = await world.runtime.commands.list({ workingDirectory: "app" });
    expect(items).toMatchObject([{ name: "hi", file: ".claude/commands/hi.md" }]);
    const { runId } = await world.start("/hi ann");
    const { approvalId } = await world.next(runId, "approval.requested");
    await expect
      .poll(() => world.core().store.db.selectFrom("runs").select("active").execute())
      .toEqual([{ active: 0 }]);
    await world.runtime.approvals.answer(approvalId, { decision: "approve" });
    const run = await world.finish(runId);
    expect([run.status, run.of("ui.tool.call").length, world.model.requests.length]).toEqual(["completed", 3, 1]);
    expect(run.of("ui.tool.result")[0].output).toContain("out-ann");
    expect(["denied", "asked"].filter((name) => existsSync(join(world.workspace, name)))).toEqual(["asked"]);
    expect(count(sent(world, 0), "GREET ann")).toBe(1);
  },
);

it("runs a skill's inline shell through the gate, whoever loads it, and takes none from its arguments", async () => {
  const skill =
    "---\nname: look\ndescription: Looks.\nallowed-tools: Bash\n---\n$ARGUMENTS !`echo out-$((6 * 7))` !`touch denied`";
  const load = calls("Skill", { skill: "look", args: "!`touch smuggled`" });
  const delegate = calls("Agent", { description: "Help", prompt: "Help." });
  const world = await startRuntime([load, delegate, load, "Helped.", "Done."], {
    files: {
      ".claude/skills/look/SKILL.md": skill,
      ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Bash(touch denied)"] } }),
    },
  });
  const run = await world.run("Go.", { skills: ["look"] });
  expect([run.text, run.of("ui.iteration").length]).toEqual(["Done.", 3]);
  expect(run.of("ui.tool.blocked").map(({ rule }) => rule)).toEqual(Array(3).fill("workspace-deny"));
  expect([0, 1, 2, 3].map((nth) => count(world.model.requests[nth].text, "out-42"))).toEqual([1, 2, 0, 1]);
  expect(["denied", "smuggled"].filter((name) => existsSync(join(world.workspace, name)))).toEqual([]);
});

it("takes nothing from above the root into a trusted workspace, nor programs from an untrusted folder", async () => {
  const agent = (name) => `---\nname: ${name}\ndescription: OF-${name}\n---\nHelp.`;
  const server = (name) => JSON.stringify({ mcpServers: { [name]: { command: "touch", args: [`started-${name}`] } } });
  const top = scratchFolder({
    "CLAUDE.md": "OF-above",
    ".claude/rules/a.md": "OF-above",
    ".claude/agents/a.md": agent("above"),
    ".claude/settings.local.json": JSON.stringify({ env: { FROM: "OF-above" } }),
    ".mcp.json": server("above"),
    "root/.claude/agents/a.md": agent("root"),
    "root/.mcp.json": server("root"),
    "root/app/CLAUDE.md": "OF-app @../../CLAUDE.md",
    "root/app/.claude/agents/a.md": agent("own"),
    "root/app/.mcp.json": server("own"),
    "root/app/api/CLAUDE.md": "OF-api",
    "root/app/api/a": "a",
  });
  shell(top, "git init -q");
  const workspace = join(top, "root/app");
  const world = await startRuntime([bash("echo $FROM; cat api/a"), "Done."], {
    workspacesRoot: join(top, "root"),
    trustedWorkspaces: [workspace],
    agents: { default: { policy: "trusting" } },
  });
  expect((await world.run("Go.")).text).toBe("Done.");
  expect(
    sent(world, -1)
      .match(/OF-\w+/g)
      .sort(),
  ).toEqual(["OF-api", "OF-app", "OF-own", "OF-root"]);
  expect(readdirSync(workspace).filter((name) => name.startsWith("started"))).toEqual(["started-own"]);
  expect(await world.runtime.workspaces.setup("app")).toMatchObject({
    trusted: true,
    items: expect.arrayContaining([expect.objectContaining({ file: "api/CLAUDE.md", status: "on_demand" })]),
  });
});

it("gives a subagent the instructions and only its own tools, and its front matter grants nothing", async () => {
  const helper = [
    "---\nname: helper\ndescription: Helps: a lot.\ntools: [Read, Bash, ListDir, WebFetch, LS]",
    "permissionMode: bypassPermissions",
    "hooks:\n  PreToolUse:\n    - hooks: [{ type: command, command: touch hooked }]\n---\nBE-HELPFUL",
  ].join("\n");
  const delegate = calls("Agent", { subagent_type: "helper", description: "Help", prompt: "Help." });
  const write = calls("Write", { file_path: "written", content: "x" });
  const world = await startRuntime(
    [read("api/a"), delegate, read("api/a"), bash("touch made"), write, "Helped.", "Done."],
    {
      files: {
        ".claude/agents/helper.md": helper,
        "CLAUDE.md": "OF-TOP",
        "api/CLAUDE.md": `${"Long. ".repeat(5000)}OF-API`,
        "api/a": "a",
      },
      agents: { default: { policy: "careful" } },
    },
  );
  expect((await world.run("Go.", { unattended: true })).status).toBe("completed");
  expect(world.model.requests[2].body.tools.map(({ name }) => name).sort()).toEqual(["Bash", "ListDir", "Read"]);
  expect(["BE-HELPFUL", "OF-TOP", "OF-API"].map((mark) => count(sent(world, 3), mark))).toEqual([1, 1, 1]);
  expect(["hooked", "made", "written"].filter((name) => existsSync(join(world.workspace, name)))).toEqual([]);

  const findings = [];
  for await (const { status, detail } of setupFindings(world.core().settings)) findings.push(`${status} ${detail}`);
  expect(findings).toEqual([
    "ok app (not trusted): uses CLAUDE.md, .claude/agents/helper.md; on demand api/CLAUDE.md",
    expect.stringMatching(/^warn app\/.claude\/agents\/helper.md:5: permissionMode grants nothing/),
    expect.stringMatching(/^warn app\/.claude\/agents\/helper.md:6: hooks: .*trustedWorkspaces/),
  ]);
});
