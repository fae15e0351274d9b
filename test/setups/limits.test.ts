// No engine is started: these ask the plan and the report alone.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { setupFindings } from "../../src/cli/setup-findings.js";
import { planRun } from "../../src/runtime/plan/plan.js";
import { startRepository } from "../branches/support.js";
import { INIT } from "../support/git.js";
import { startRuntime } from "../support/runtime.js";
import { writeFiles } from "../support/scratch.js";

const many = (count, entryOf) => Object.fromEntries(Array.from({ length: count }, (_, index) => entryOf(index)));
const rules = (permissions) => JSON.stringify({ permissions });

it("skips a file or a folder's entries past their limits, says so, and loads what is just within them", async () => {
  const world = await startRuntime([], {
    files: {
      ".claude/commands/fits.md": "x".repeat(200_000),
      ".claude/commands/large.md": "x".repeat(200_001),
      ".claude/commands/fifty.md": "!`true` ".repeat(50),
      ".claude/commands/more.md": "!`true` ".repeat(51),
      ".claude/agents/large.md": `---\nname: a\ndescription: b\n---\n${"x".repeat(200_000)}`,
      ".claude/settings.json": rules({ deny: ["x".repeat(200_000)] }),
      ...many(1001, (index) => [`.claude/rules/${index}.md`, index === 0 ? "x".repeat(200_001) : ""]),
    },
  });
  const { items } = await world.runtime.workspaces.setup("app");
  const skipped = items.filter(({ status, detail }) => status === "skipped" && !/limits on instructions/.test(detail));
  expect(Object.fromEntries(skipped.map(({ file, detail }) => [file, detail]))).toEqual({
    ".claude/rules": "Only its first 1000 entries are looked at.",
    ".claude/rules/0.md": "The file is over 200000 bytes.",
    ".claude/commands/large.md": "The file is over 200000 bytes.",
    ".claude/commands/more.md": expect.stringContaining("over 50 inline shell commands"),
    ".claude/agents/large.md": "The file is over 200000 bytes.",
    ".claude/settings.json": "The file is over 200000 bytes.",
  });
  const commands = await world.runtime.commands.list({ workingDirectory: "app" });
  expect(commands.items.map(({ name }) => name)).toEqual(["fifty", "fits"]);
});

it("gives the instructions of a call's first 50 files, and of the others at a later touch", async () => {
  const files = { ...many(51, (at) => [`d${at}/CLAUDE.md`, `Of ${at}.`]), ...many(51, (at) => [`d${at}/a`, ""]) };
  const world = await startRuntime([], { files });
  const thread = { workspace: world.workspace, agent: "default", user_id: null, preamble: null };
  const plan = await planRun({ ...world.core(), hooks: [] }, thread, {});
  const notesFor = (command) => plan.instructionsFor({ tool: "Bash", input: { command } }, plan.place);
  expect(notesFor(`cat ${Object.keys(files).slice(51).join(" ")}`)).toHaveLength(50);
  expect(notesFor("cat d50/a")).toEqual([expect.stringContaining("Of 50.")]);
});

it("says where the report ended, in one workspace and in doctor", async () => {
  const world = await startRuntime([], { files: { "z/z/CLAUDE.md": "Deep." } });
  for (let index = 0; index < 5000; index++) mkdirSync(join(world.workspace, `d${index}`));
  const { items } = await world.runtime.workspaces.setup("app");
  expect(items.map(({ detail }) => detail)).toEqual([expect.stringContaining("ends at 5000 folders")]);

  writeFiles(
    world.root,
    many(101, (index) => [`w${index}/CLAUDE.md`, "Hello."]),
  );
  const details = [];
  for await (const { detail } of setupFindings(world.core().settings)) details.push(detail);
  expect([details.length, details.at(-1)]).toEqual([101, expect.stringContaining("Only the first 100 workspaces")]);
});

it("holds a branch's copy to its own rules and to the workspace's, which git left behind", async () => {
  const world = await startRepository([], {
    setUp: `echo .claude/settings.local.json >> .gitignore; ${INIT}`,
    files: {
      ".claude/settings.json": rules({ deny: ["Bash(make committed)"] }),
      ".claude/settings.local.json": rules({ deny: ["Read(/private/**)"], ask: ["Bash(make local)"] }),
    },
  });
  const thread = await world.branch();
  writeFiles(world.workspace, { ".claude/settings.json": rules({ deny: ["Bash(make later)"] }) });
  const plan = await planRun({ ...world.context(), hooks: [] }, await thread.row(), {});
  const tierOf = async (tool, input) => (await plan.judge({ tool, input }, plan.place)).tier;
  const ofCommands = ["committed", "later", "local", "other"].map((each) =>
    tierOf("Bash", { command: `make ${each}` }),
  );
  expect(await Promise.all(ofCommands)).toEqual(["forbidden", "forbidden", "confirm", "autonomous"]);
  expect(await tierOf("Read", { file_path: join(thread.cwd, "private/a") })).toBe("forbidden");
  expect(() => thread.read(".claude/settings.local.json")).toThrow("ENOENT");
});
