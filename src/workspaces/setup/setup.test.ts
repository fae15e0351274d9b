import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { scratchFolder } from "../../../test/support/scratch.js";
import { invocationIn, readCommands } from "./commands.js";
import { SetupFiles } from "./files.js";
import { Instructions } from "./instructions.js";
import { readPermissions } from "./settings.js";
import { readSubagents } from "./subagents.js";
import { survey } from "./survey.js";

const filesOf = (files) => new SetupFiles(scratchFolder(files));
const skipped = ({ items }) => items.filter(({ status }) => status === "skipped").map((it) => `${it.file}:${it.line}`);
const marks = (text) => String(text).match(/\b[A-Z]{2,}\b(?!\.md|\.local)/g) ?? [];

describe("instructions", () => {
  const repository = {
    "CLAUDE.md": "ABOVE",
    "repo/.git/HEAD": "",
    "repo/CLAUDE.md": "TOP",
    "repo/other/a.md": "OTHER",
  };

  it("come from the repository's folders above a workspace, but not from above it or the root", () => {
    const root = scratchFolder({ ...repository, "repo/apps/CLAUDE.md": "APPS", "repo/apps/web/CLAUDE.md": "WEB" });
    const under = (top) =>
      new Instructions(new SetupFiles(join(root, "repo/apps/web"), { root: join(root, top) })).text;
    expect(marks(under("."))).toEqual(["TOP", "APPS", "WEB"]);
    expect(marks(under("repo/apps"))).toEqual(["APPS", "WEB"]);
  });

  it("are left out where claudeMdExcludes says so, and the top's local rules hold in a subfolder", () => {
    const root = scratchFolder({
      ...repository,
      "repo/.claude/settings.local.json": '{ "permissions": { "deny": ["Bash(make *)"], "allow": ["Bash"] } }',
      "repo/web/.claude/settings.json": '{ "claudeMdExcludes": ["**/repo/CLAUDE.md", "**/rules/old/**"] }',
      "repo/web/.claude/rules/old/a.md": "OLD",
      "repo/web/CLAUDE.md": "WEB",
    });
    const files = new SetupFiles(join(root, "repo/web"), { root });
    expect(marks(new Instructions(files).text)).toEqual(["WEB"]);
    expect(skipped(files)).toEqual(["../CLAUDE.md:1", ".claude/rules/old/a.md:1"]);
    expect(readPermissions(files, true)).toMatchObject([{ effect: "deny", pattern: "Bash(make *)" }]);
  });

  it("give a workspace no way to read its neighbours", () => {
    const root = scratchFolder({
      ...repository,
      "repo/CLAUDE.md": "@web/b.md",
      "repo/web/CLAUDE.md": "@../other/a.md",
    });
    symlinkSync("../other/a.md", join(root, "repo/web/b.md"));
    symlinkSync("../other", join(root, "repo/web/.claude"));
    expect(marks(new Instructions(new SetupFiles(join(root, "repo/web"), { root })).text)).toEqual([]);
  });

  it.each([
    ["paths: ['**/*.{ts,tsx}']"],
    ["paths: docs/**, src/**/*.{ts,tsx}"],
    ["paths: **/*.tsx"],
    ["paths: [**/*.go, **/*.{ts,tsx}]"],
    ['Paths:\r\n  - "./src/"\r\n  - "!*.go"'],
  ])("in a rule with %j wait for such a file", (paths) => {
    const files = filesOf({ ".claude/rules/a.md": `\ufeff---\r\n${paths}\r\n---\r\nRULE\r\n<!-- NOTE -->\r\n` });
    const instructions = new Instructions(files);
    expect(instructions.text).toBeUndefined();
    expect(marks(instructions.forFile(join(files.workspace, "src/ui/a.tsx")))).toEqual(["RULE"]);
    expect(instructions.forFile(join(files.workspace, "a.py"))).toEqual([]);
  });

  it("are taken from AGENTS.md only where the project has no CLAUDE.md, and the report says so", async () => {
    const agents = { "AGENTS.md": "ROOT", "a/AGENTS.md": "NESTED" };
    const given = (files) => {
      const instructions = new Instructions(files);
      return marks([instructions.text, instructions.forFile(join(files.workspace, "a/b/c"))]);
    };
    expect(given(filesOf(agents))).toEqual(["ROOT", "NESTED"]);
    const both = filesOf({ ...agents, "CLAUDE.md": "OWN" });
    expect(given(both)).toEqual(["OWN"]);
    await survey(both, false);
    expect(skipped(both)).toEqual(["AGENTS.md:1", "a/AGENTS.md:1"]);
  });
});

describe("a command", () => {
  const invoke = (text, prompt) => invocationIn(prompt, filesOf({ ".claude/commands/git/go.md": text }));

  it("takes its arguments as the engine would", () => {
    const text = "---\narguments: [who]\n---\n$0|$1|$5|$ARGUMENTS[2]|$ARGUMENTS|$who|\\$1|$HOME";
    expect(invoke(text, '/git:go a "b c" $0').text).toBe('a|b c|$5|$0|a "b c" $0|a|$1|$HOME');
    expect(invoke("Plain.", "/git:go x y").text).toBe("Plain.\n\nARGUMENTS: x y");
    expect(invoke("Plain.", "/etc/hosts is wrong")).toBeUndefined();
  });

  it("has only the shell that its file has", () => {
    const { shell, text } = invoke("Is: !`git log $0`\n```!\nls\npwd\n```\nWow!`no` $1", '/git:go main " !`date`"');
    expect(shell).toEqual(["git log main", "ls\npwd"]);
    expect(text).toMatch(/^Is: \[.* 1\]\n\[.* 2\]\nWow!`no` {2}!`date`$/);
  });
});

it("names each file that cannot be used, with its line, and loads the rest", async () => {
  const files = filesOf({
    ".claude/commands/ok.md": "---\r\nargument-hint: [a] [b]\r\nallowed-tools: Bash\r\n---\r\nDo: it.",
    ".claude/commands/open.md": "\n---\ndescription: x\n",
    ".claude/commands/binary.md": "a\0b",
    ".claude/agents/ok.md":
      "---\nname: ok\ndescription: Use it: now\ntools: Read, Grep\nhooks:\n  Stop: []\npermissionMode: bypassPermissions\nmcpServers: [x]\n---\nHelp.",
    ".claude/agents/tools.md": "---\nname: t\ndescription: d\ntools: [Read\n---\nHelp.",
    ".claude/rules/open.md": '---\npaths: "src\n---\nRule.',
  });
  symlinkSync("nowhere", join(files.workspace, "CLAUDE.md"));
  await survey(files, false);
  expect(skipped(files).map((each) => each.replace(".claude/", ""))).toEqual([
    "rules/open.md:2",
    "CLAUDE.md:1",
    "commands/binary.md:1",
    "commands/ok.md:3",
    "commands/open.md:2",
    "agents/ok.md:5",
    "agents/ok.md:7",
    "agents/ok.md:8",
    "agents/tools.md:4",
  ]);
  expect(readCommands(files)).toMatchObject([{ name: "ok", description: "Do: it.", argumentHint: "[a] [b]" }]);
  expect(readSubagents(files, false)).toEqual({
    ok: { description: "Use it: now", prompt: "Help.", tools: ["Read", "Grep"], path: expect.stringMatching(/ok.md$/) },
  });
});

it("keeps the rules of a settings file that has a slip", () => {
  const files = filesOf({
    ".claude/settings.json":
      '\ufeff{"permissions": {\r\n"deny": ["A",\r\n"B"\r\n"C", 4],\r\n"ask": "D", "allow": ["E"]}}',
  });
  const rules = readPermissions(files, false).map(({ effect, pattern, line }) => `${effect} ${pattern} ${line}`);
  expect(rules).toEqual(["deny A 2", "deny B 3", "deny C 4", "ask D 5"]);
  expect(skipped(files).map((each) => each.split(":")[1])).toEqual(["4", "4", "5"]);
});
