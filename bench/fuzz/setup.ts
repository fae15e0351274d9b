// A workspace's own files, which an agent can write. Their commands are only read: none is ever run.
import { equal, ok } from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { doubtsAbout } from "../../src/policy/rules/doubts.js";
import { workspaceRuleCompiler } from "../../src/policy/rules/workspace-rules.js";
import { ENGINE_TOOLS } from "../../src/policy/tool-names.js";
import { isRecord } from "../../src/protocol/errors.js";
import { answerOf } from "../../src/runtime/run/plugin-hooks/answer.js";
import { loadPolicy } from "../../src/runtime/tools/index.js";
import { Boundary } from "../../src/util/paths.js";
import { findFiles } from "../../src/workspaces/find-files.js";
import { invocationIn } from "../../src/workspaces/setup/commands.js";
import { SetupFiles } from "../../src/workspaces/setup/files.js";
import { Instructions } from "../../src/workspaces/setup/instructions.js";
import { Plugin } from "../../src/workspaces/setup/plugins/plugin.js";
import { readPermissions } from "../../src/workspaces/setup/settings.js";
import { readSubagents } from "../../src/workspaces/setup/subagents.js";
import { asJson, jsonIn, type Target, YAML_TOKENS } from "./target.js";

const GLOB_TOKENS = ["*a", "**/", "**/a/", "{a,b}", "[", ",", "!", "@(", "+(a|", "\\", " "];
/** On which a pattern with many stars tries every way before it fails. */
const LONG_NAME = `${"a".repeat(100)}.txt`;
const DEEP_NAME = `${"a/".repeat(40)}c`;

function filesWith(folder: string, files: Record<string, string>): SetupFiles {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return new SetupFiles(folder);
}

/** A file's fault is noted, not thrown, so a slip of ours would pass for one. */
function requireOwnWords({ items }: SetupFiles): void {
  for (const { detail } of items)
    ok(!/^(Maximum call stack|Cannot (read|convert)|Invalid (string|array) length)/.test(detail), detail);
}

export const SETUP: Target[] = [
  {
    name: "instructions",
    samples: ["# Rules\n<!-- note -->\nSee @docs/a\\ b.md, and `@not`.\n```\n@neither\n```\n"],
    tokens: ["@", " @CLAUDE.md", "@../", "<!--", "-->", "```", "\n", " ", "\\ ", "(@"],
    run(text, folder) {
      const files = filesWith(folder, { "CLAUDE.md": text, "docs/a b.md": "Imported." });
      ok((new Instructions(files).text ?? "").length < 210_000, "It is past the limit.");
      requireOwnWords(files);
    },
  },
  {
    name: "rule",
    samples: ['---\npaths: ["src/**/*.{ts,js}", "*a*b"]\n---\nBe brief.\n', "---\npaths: [*.md, *a*b]\n---\nA\n"],
    tokens: [...YAML_TOKENS, ...GLOB_TOKENS],
    deadlines: 1,
    run(text, folder) {
      const files = filesWith(folder, { ".claude/rules/a.md": text });
      const instructions = new Instructions(files);
      for (const name of [LONG_NAME, DEEP_NAME]) instructions.forFile(join(files.workspace, name));
      requireOwnWords(files);
    },
  },
  {
    name: "command",
    // The file, a form feed, and what is typed.
    samples: [
      "---\ndescription: Fix\narguments: [file]\nargument-hint: [file]\n---\nFix $file $0 $ARGUMENTS\n!`ls $1`\n```!\npwd\n```\n\f/fix 'a b' c",
    ],
    tokens: [...YAML_TOKENS, "$ARGUMENTS", "$0", " !`a`", "\n```!\n", '"', "'", "a ", "\\$"],
    run(text, folder) {
      const [file = "", typed = ""] = text.split("\f");
      const files = filesWith(folder, { ".claude/commands/fix.md": file });
      const [plain, filled] = [invocationIn("/fix", files), invocationIn(typed, files)];
      requireOwnWords(files);
      if (!filled) return;
      equal(filled.shell.length, plain?.shell.length, "An argument became a command.");
      ok([filled.text, ...filled.shell].join("").length < 3_000_000, "It is past the limit.");
    },
  },
  {
    name: "subagent",
    samples: [
      "---\nname: checker\ndescription: Checks\ntools: Read, Bash(git *)\nmaxTurns: 3\nhooks: {}\n---\nCheck.\n",
    ],
    tokens: [...YAML_TOKENS, "\nhooks: a", "(", "\nname: "],
    run(text, folder) {
      const files = filesWith(folder, { ".claude/agents/a.md": text });
      readSubagents(files, false);
      requireOwnWords(files);
    },
  },
  {
    name: "workspace-settings",
    samples: asJson({
      permissions: { deny: ["Read(*a*b)", "Bash(git push:*)"], ask: ["Edit|Write"], allow: ["Bash(ls *)"] },
      claudeMdExcludes: ["**/{a,b}/CLAUDE.md"],
    }),
    tokens: [...GLOB_TOKENS, '\n"a",', "(", "|", '{"a":', "/*"],
    tree: "json",
    deadlines: 2,
    run(text, folder) {
      const files = filesWith(folder, { ".claude/settings.json": text, "CLAUDE.md": "A" });
      new Instructions(files);
      const compile = workspaceRuleCompiler();
      const tighten = readPermissions(files, false).flatMap(({ effect, pattern }) => {
        ok(effect !== "allow", "An untrusted workspace allowed something.");
        const rule = files.attempt("permissions", folder, () => compile(effect, pattern, "a:1"));
        if (rule) doubtsAbout({ pattern, tier: rule.verdict.tier }, { tools: ENGINE_TOOLS });
        return rule ?? [];
      });
      const context = { workspace: files.workspace, sandbox: true, workspaceRules: { tighten, loosen: [], files: [] } };
      const { rule, reason } = loadPolicy("standard").judge({ tool: "Read", input: { file_path: LONG_NAME } }, context);
      ok(rule !== "invalid-call", reason);
      requireOwnWords(files);
    },
  },
  {
    name: "gitignore",
    samples: ["# built\n/dist/\n*a*b\n!keep.log\n**/[a-z]?.o\n"],
    tokens: [...GLOB_TOKENS, "\n", "[z-a]"],
    deadlines: 1,
    run(text, folder) {
      filesWith(folder, { ".gitignore": text, [LONG_NAME]: "", [DEEP_NAME]: "" });
      return findFiles(new Boundary(folder, []), "a");
    },
  },
  {
    name: "plugin",
    samples: asJson({
      name: "a",
      commands: ["./commands"],
      hooks: { PreToolUse: [{ matcher: "Edit | Write", hooks: [{ command: "a", args: ["b"], timeout: 5 }] }] },
      mcpServers: { a: { command: `\${CLAUDE_PLUGIN_ROOT}/a` } },
    }),
    tokens: ["../", "(", " ", "|", "Stop", '\n"a":1,', "[", "hooks"],
    tree: "json",
    run(text, folder) {
      filesWith(folder, { ".claude-plugin/plugin.json": text, "commands/a.md": "A" });
      const plugin = new Plugin("a", folder);
      plugin.hooks();
      plugin.servers();
      plugin.subagents();
      plugin.noteTheRest();
      for (const { file } of plugin.commands()) ok(!file.startsWith("../"), "It read outside the plugin.");
      requireOwnWords(plugin.files);
    },
  },
  {
    name: "hook-answer",
    samples: asJson({ continue: true, hookSpecificOutput: { permissionDecision: "deny", updatedInput: { a: 1 } } }),
    tokens: ["deny", "decision", "reason", "systemMessage", "additionalContext"],
    tree: "json",
    run(stdout) {
      const { objection } = answerOf("a", "PreToolUse", { status: 0, stdout, stderr: "" });
      const output = jsonIn(stdout);
      const own = isRecord(output) ? output.hookSpecificOutput : undefined;
      if (isRecord(own) && own.permissionDecision === "deny") ok(objection, "A refusal was lost.");
    },
  },
];
