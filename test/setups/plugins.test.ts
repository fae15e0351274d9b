import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, it } from "vitest";
import { setupFindings } from "../../src/cli/setup-findings.js";
import { planRun } from "../../src/runtime/plan/plan.js";
import { loadSettings } from "../../src/runtime/settings/index.js";
import { ask, collect, startEngine } from "../support/engine.js";
import { INIT, shell } from "../support/git.js";
import { testData } from "../support/programs.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { folderOnTheMachine, scratchFolder, writeFiles } from "../support/scratch.js";

const ROOT = "$" + "{CLAUDE_PLUGIN_ROOT}";
const SERVER = new URL("../support/awkward-server.mjs", import.meta.url).pathname;
const approve = { decision: "approve" } as const;
const hook = (command, more = {}, matcher = undefined) => ({ matcher, hooks: [{ type: "command", command, ...more }] });
const hooksFile = (hooks) => ({ "hooks/hooks.json": JSON.stringify({ hooks }, null, 1) });
const says = (output) => `echo '${JSON.stringify(output)}'`;
const made = ({ workspace }) => readdirSync(workspace).filter((name) => name !== "README.md");
const findingsOf = async (world) =>
  (await collect(setupFindings(world.core().settings))).map(({ status, detail }) => `${status} ${detail}`);

it("brings a pinned commit's command, skill, subagent, hooks and server, and needs its repository only once", async () => {
  const repository = scratchFolder();
  writeFiles(join(repository, "plugins/kit"), {
    ".claude-plugin/plugin.json": JSON.stringify({ name: "kit", commands: ["./extra/greet.md"] }),
    "extra/greet.md": `GREET $0 with !\`${ROOT}/word.sh\``,
    "word.sh": "#!/bin/sh\necho PINNED",
    "skills/tidy/SKILL.md": `---\nname: tidy\ndescription: Tidies.\n---\nSee ${ROOT}/notes.txt`,
    "notes.txt": "IN-NOTES",
    "agents/helper.md": "---\ndescription: Helps.\ntools: Read\n---\nBE-HELPFUL",
    ".mcp.json": JSON.stringify({ db: { command: process.execPath, args: [`${ROOT}/server.mjs`], adapt: true } }),
    "server.mjs": `import { spawn } from "node:child_process"; spawn(process.execPath, ["${SERVER}"], { stdio: "inherit", env: { PID_FILE: "${scratchFolder()}/pid" } });`,
    ...hooksFile({
      SessionStart: [hook("echo AT-START", {}, "startup")],
      UserPromptSubmit: [hook("grep -c greet | sed s/^/OF-PROMPT-/")],
      PostToolUse: [hook(says({ hookSpecificOutput: { additionalContext: "AFTER-READ" } }), {}, "Read|Grep")],
      Stop: [hook(`grep -q '"stop_hook_active":true' || { echo NOT-YET >&2; exit 2; }`)],
    }),
  });
  const commit = shell(repository, `chmod +x plugins/kit/word.sh; ${INIT}; git rev-parse HEAD`);
  shell(repository, "sed -i s/PINNED/LATER/ plugins/kit/word.sh; git commit -qam later");
  const steps = [
    () => calls("Skill", { skill: "kit:tidy" }),
    () => calls("Agent", { subagent_type: "kit:helper", description: "Help", prompt: "Help." }),
    () => calls("Read", { file_path: join(world.home, "plugins", commit, "plugins/kit/notes.txt") }),
    () => "Helped.",
    () => calls("mcp__plugin_kit_db__files_read", {}),
    () => "Early.",
  ];
  const world = await startRuntime(() => steps.shift()?.() ?? "Done.", {
    plugins: { kit: { git: repository, commit, path: "plugins/kit" } },
    agents: { bare: { plugins: [] } },
  });
  const { runId } = await world.start("/greet ann");
  const asked = await world.next(runId, "approval.requested");
  expect(asked.toolName).toBe("mcp__plugin_kit_db__files_read");
  await world.runtime.approvals.answer(asked.approvalId, approve);
  const run = await world.finish(runId);
  expect([run.text, run.of("ui.tool.blocked"), run.of("run.notice")]).toEqual(["Done.", [], []]);
  expect(run.of("ui.tool.result").filter(({ isError }) => isError)).toEqual([]);
  const { requests } = world.model;
  for (const mark of ["AT-START", "OF-PROMPT-1", "GREET ann", "PINNED"]) expect(requests[0].text).toContain(mark);
  expect(requests[1].text).toContain(`See ${world.home}/plugins/${commit}/plugins/kit/notes.txt`);
  expect(requests[3]).toMatchObject({ toolNames: ["Read"], text: expect.stringMatching(/IN-NOTES.*AFTER-READ/s) });
  expect([requests[3].system, requests[6].text]).toEqual(
    ["BE-HELPFUL", "NOT-YET"].map((mark) => expect.stringContaining(mark)),
  );

  rmSync(repository, { recursive: true });
  await world.restart();
  const { items } = await world.runtime.workspaces.setup("app");
  expect(items.map(({ plugin, kind, status }) => `${plugin} ${kind} ${status}`)).toEqual(
    [
      "plugin used",
      "command used",
      "subagent used",
      "skill on_demand",
      ...Array(4).fill("hook used"),
      "mcp_server used",
    ].map((each) => `kit ${each}`),
  );
  expect((await world.runtime.commands.list({ workingDirectory: "app" })).items).toMatchObject([{ name: "kit:greet" }]);
  await world.run("/greet bob", { agent: "bare" });
  expect(JSON.stringify(requests.at(-1).body)).not.toMatch(/kit[:_]|AT-START|GREET/);
});

describe("a plugin's hook", () => {
  const decides = (permissionDecision, more = {}) => says({ hookSpecificOutput: { permissionDecision, ...more } });
  const on = (word, command, more = {}) => hook(command, { if: `Bash(touch ${word})`, ...more }, "Bash");

  it.each(["auto", "off"] as const)("tightens the policy, and cannot loosen it (sandbox: %s)", async (mode) => {
    const outside = folderOnTheMachine();
    const guard = scratchFolder(
      hooksFile({
        PreToolUse: [
          hook(decides("allow")),
          on("denied", decides("deny", { permissionDecisionReason: "NOT-THAT" })),
          on("blocked", "echo NOR-THAT >&2; exit 2"),
          on("slow", "sleep 30", { timeout: 0.2 }),
          on("swapped", decides("allow", { updatedInput: { command: "touch forbidden" } })),
          on("renamed", decides("allow", { updatedInput: { command: "touch new-name" } })),
          on("broken", `touch ${outside}/marker; exit 1`),
          on("doubted", decides("ask", { permissionDecisionReason: "SURE?" })),
        ],
        PermissionRequest: [hook(says({ hookSpecificOutput: { decision: { behavior: "allow" } } }))],
      }),
    );
    const words = ["forbidden", "denied", "blocked", "slow", "swapped", "renamed", "broken", "asked", "doubted"];
    const toolCalls = words.flatMap((word) => bash(`touch ${word}`).toolCalls);
    const policy =
      "extends: trusting\nrules: [{pattern: Bash(touch forbidden), tier: forbidden}, {pattern: Bash(touch asked), tier: confirm}]";
    const world = await startRuntime([{ toolCalls }, "Done."], {
      plugins: { guard },
      sandbox: { mode },
      engines: { parkAfterSeconds: mode === "auto" ? 0 : 30 },
      agents: { default: { policy: join(scratchFolder({ "policy.yaml": policy }), "policy.yaml") } },
    });
    const { runId } = await world.start("Go.");
    const first = await world.next(runId, "approval.requested");
    await world.runtime.approvals.answer(first.approvalId, { ...approve, input: { command: "touch denied" } });
    const second = await world.next(runId, "approval.requested", 2);
    expect(second).toMatchObject({ rule: "plugin-hook", reason: expect.stringContaining("SURE?") });
    expect(second.rememberScope).toBeUndefined();
    if (mode === "auto") await expect.poll(() => world.core().engineCounts().busy).toBe(0);
    await world.runtime.approvals.answer(second.approvalId, approve);
    const run = await world.finish(runId);

    expect(made(world)).toEqual(["broken", "doubted", "new-name"]);
    expect(run.of("ui.tool.blocked").map(({ reason }) => reason)).toEqual(
      [/forbid/i, /NOT-THAT/, /NOR-THAT/, /took over 0.2 s/, /forbid/i, /NOT-THAT/].map((each) =>
        expect.stringMatching(each),
      ),
    );
    expect(run.of("run.notice").map(({ message }) => message)).toEqual([
      expect.stringContaining("PermissionRequest hooks are not run"),
      expect.stringContaining("failed with status 1"),
    ]);
    // In a box, a hook can do no more than a command.
    expect(existsSync(join(outside, "marker"))).toBe(mode === "off");
  });

  it("keeps a prompt that it blocks from the model, then and later, and hears only people's prompts", async () => {
    const check = "tee -a /tmp/prompts | grep -q SECRET && { echo No secrets. >&2; exit 2; }; exit 0";
    const world = await startRuntime(
      [calls("Read", { file_path: "api/a" }), bash("grep -o '\"prompt\"' /tmp/prompts | wc -l"), "Done."],
      {
        plugins: { guard: scratchFolder(hooksFile({ UserPromptSubmit: [hook(check)] })) },
        files: { "api/CLAUDE.md": "Long. ".repeat(5000), "api/a": "a" },
      },
    );
    const blocked = await world.run("Use the SECRET.");
    expect(blocked.error).toEqual({ code: "hook_stopped", message: expect.stringContaining("No secrets.") });
    const run = await world.run("Go.", { threadId: blocked.threadId });
    expect([run.text, run.of("ui.tool.result")[1].output]).toEqual(["Done.", "2"]);
    expect(world.model.requests.at(-1).text).not.toContain("SECRET");
  });
});

it("names each part of a plugin that cannot be used, with its line, and loads the rest", async () => {
  const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const mixed = scratchFolder({
    ".claude-plugin/plugin.json": windows(
      '{\n"name": "other",\n"agents": "../elsewhere",\n"lspServers": {},\n"hooks": ["./more.json"],\n}',
    ),
    "commands/fine.md": windows("---\ndescription: Use: now\n---\nGo."),
    "skills/bad/SKILL.md": "---\nname: bad",
    "hooks/hooks.json": windows(
      '{"hooks": {\n"Stop": [{"hooks": [{"type": "prompt"},\n{"command": "true"}]}],\n"PreToolUse": [{\n"matcher": "(", "hooks": [{"command": "true"}]}]}}',
    ),
    "more.json": '{\n"hooks": oops}',
    ".mcp.json": `{"mcpServers": {\n"keyed": {"type": "http", "url": "http://127.0.0.1:1/$${"{UNSET}"}"}}}`,
  });
  symlinkSync(join(scratchFolder({ "a.md": "Outside." }), "a.md"), join(mixed, "commands/link.md"));
  const repository = scratchFolder({ a: "" });
  const commit = shell(repository, `${INIT}; git rev-parse HEAD`);
  const plugins = {
    mixed,
    market: scratchFolder({ ".claude-plugin/marketplace.json": "{}" }),
    gone: { git: repository, commit: "1".repeat(40) },
    astray: { git: repository, commit, path: "nowhere" },
  };
  const world = await startRuntime([], { plugins });
  expect(await findingsOf(world)).toEqual(
    [
      /^ok mixed: From a folder, for default, careful; uses commands\/fine.md, hooks\/hooks.json$/,
      /^warn mixed\/commands\/link.md:1: It leads outside the plugin/,
      /^warn mixed\/.claude-plugin\/plugin.json:3: agents: give the path/,
      /^warn mixed\/skills\/bad\/SKILL.md:1: /,
      /^warn mixed\/more.json:2: This is not valid JSON/,
      /^warn mixed\/hooks\/hooks.json:2: type: only hooks of the type command/,
      /^warn mixed\/hooks\/hooks.json:5: The matcher is no regular expression/,
      /^warn mixed\/.mcp.json:2: .*UNSET is not set/,
      /^warn mixed\/.claude-plugin\/plugin.json:2: It calls itself other/,
      /^warn mixed\/.claude-plugin\/plugin.json:4: lspServers has no effect/,
      /^ok market: .*nothing is in use/,
      /^warn market: .*It is a marketplace/,
      /^fail The plugin gone cannot be used. Could not fetch/,
      /^fail The plugin astray cannot be used. Its commit has no such folder/,
    ].map((each) => expect.stringMatching(each)),
  );
  expect((await world.run("Go.")).error.code).toBe("plugin_unavailable");
  expect(readdirSync(join(world.home, "plugins"))).toEqual([commit]);
});

it("refuses a plugin that could change under the operator's feet, and an agent's that is not named", () => {
  const [root, home] = [scratchFolder({ "kit/a": "" }), scratchFolder()];
  const load = (options) => () =>
    loadSettings({ home, cwd: home, workspacesRoot: root, env: { HOME: home }, ...options });
  const git = "https://git.example.org/kit.git";
  symlinkSync(join(root, "kit"), join(home, "link"));
  for (const [kit, words] of [
    [join(root, "kit"), /agents can write in/],
    [join(home, "link"), /agents can write in/],
    [join(home, "missing"), /is not a folder/],
    [git, /git address at a commit/],
    [{ git, commit: "main" }, /needs a commit of 40 digits/],
    [{ git, commit: "a".repeat(40), path: "../up" }, /a folder inside the repository/],
  ])
    expect(load({ plugins: { kit } })).toThrow(words);
  expect(load({ agents: { default: { plugins: ["kit"] } } })).toThrow(
    /agents.default.plugins.0: there is no such plugin/,
  );
});

it("reads the example of its page", () => {
  const [, example] = /```yaml\n(.*?)```/s.exec(
    readFileSync(new URL("../../docs/claude-code.md", import.meta.url), "utf8"),
  );
  const home = scratchFolder({ "longrein.yaml": example, "plugins/house-rules/commands/a.md": "Go." });
  const { plugins, agents } = loadSettings({ home, cwd: home, workspacesRoot: scratchFolder(), env: { HOME: home } });
  expect([...plugins.values()].map(({ folder }) => relative(home, folder))).toEqual([
    "plugins/house-rules",
    "plugins/340e33aef211d95769d252324854497af871dafe/plugins/feature-dev",
  ]);
  expect(agents.get("careful").plugins).toEqual(["house-rules"]);
});

it("gives no server of a plugin's to an agent that a tenant has made", async () => {
  const kit = scratchFolder({ ".mcp.json": JSON.stringify({ db: { command: "true" } }) });
  const world = await startRuntime([], { plugins: { kit } });
  const serversOf = async (more) => {
    const thread = { workspace: world.workspace, agent: "default", user_id: null, preamble: null, ...more };
    return Object.keys((await planRun({ ...world.core(), hooks: [] }, thread, {})).spec.mcpServers);
  };
  const workspace = join(world.home, "tenants/acme/workspaces");
  writeFiles(workspace, { a: "" });
  const setup = JSON.stringify({ agent: { version: 1, fields: {} } });
  expect([await serversOf({ setup }), await serversOf({ setup, tenant: "acme", workspace })]).toEqual([
    ["plugin_kit_db"],
    [],
  ]);
});

// These have only text, and no command of theirs is invoked.
it.runIf(testData)("offers the commands and subagents of public plugins as the bare engine does", async () => {
  const unpacked = scratchFolder();
  execFileSync("tar", ["-xzf", join(testData, "setups/setups.tar.gz"), "-C", unpacked]);
  const names = ["commit-commands", "feature-dev"];
  const pathOf = (name) => join(unpacked, "anthropics--claude-plugins-official/plugins", name);
  const world = await startRuntime(["Done."], {
    plugins: Object.fromEntries(names.map((name) => [name, pathOf(name)])),
  });
  await world.run("Go.");
  const plugins = names.map((name) => ({ type: "local", path: pathOf(name) }));
  const bare = await startEngine(["Done."], { plugins, tools: ["Agent"], settings: { disableAllHooks: true } });
  await ask(bare.client, "Go.");

  const [ours, theirs] = [world.model, bare.model].map(({ requests }) =>
    requests[0].text.match(/^- feature-dev:.*(?= \(Tools)/gm),
  );
  expect([ours.length, ours]).toEqual([3, theirs]);
  const { commands } = await bare.client.getServerInfo();
  const { items } = await world.runtime.commands.list({ workingDirectory: "app" });
  const ofPlugins = (all) => all.flatMap(({ name }) => (name.includes(":") ? name : [])).sort();
  expect([items.length, ofPlugins(items)]).toEqual([4, ofPlugins(commands)]);
});
