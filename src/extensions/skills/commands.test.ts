import { join } from "node:path";
import { Command } from "commander";
import { afterEach, expect, it, vi } from "vitest";
import { scratchFolder } from "../../../test/support/scratch.js";
import { registerCommands } from "./commands.js";

async function skills(...args: string[]) {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  vi.spyOn(console, "error").mockImplementation(() => {});
  const program = new Command();
  registerCommands(program);
  await program.parseAsync(["skills", ...args], { from: "user" });
  return log.mock.calls.map(([line]) => line);
}

afterEach(() => {
  process.exitCode = undefined;
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

it("checks each skill under a folder, and fails if one does not load", async () => {
  const folder = scratchFolder({
    "a/SKILL.md": "---\nname: My Skill\ndescription: Use: now\n---\n!`date`",
    "b/SKILL.md": "---\n",
  });
  expect((await skills("check", folder, "--json")).map((line) => JSON.parse(line))).toMatchObject([
    {
      path: join(folder, "a/SKILL.md"),
      ok: true,
      name: "My Skill",
      description: "Use: now",
      problems: [{ line: 2 }, { line: 3 }],
    },
    { ok: false, name: null, problems: [{ line: 1, severity: "error" }] },
  ]);
  expect(process.exitCode).toBe(1);
});

it("refuses to check a folder without skills", async () => {
  await expect(skills("check", scratchFolder())).rejects.toMatchObject({ kind: "not_found" });
});

it("lists global, saved and workspace skills, with no control characters", async () => {
  vi.stubEnv("GLOBAL_SKILLS_PATH", scratchFolder({ "a/SKILL.md": "One." }));
  vi.stubEnv("LONGREIN_HOME", scratchFolder({ "skills/b/SKILL.md": "Two." }));
  const workspace = scratchFolder({ ".claude/skills/c/SKILL.md": "Three\x1b[2J." });
  expect(await skills("list", "--cwd", workspace)).toEqual([
    "a  global     One.",
    "b  global     Two.",
    "c  workspace  Three [2J.",
  ]);
});
