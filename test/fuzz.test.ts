import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { indexOf } from "../bench/fuzz/git.js";
import { seeded } from "../bench/fuzz/mutate.js";
import { closeShared } from "../bench/fuzz/target.js";
import { mutant, tryInput } from "../bench/fuzz/trial.js";
import { TARGETS } from "../bench/fuzz-targets.js";
import { Refusal } from "../src/box/egress/refusal.js";
import { readLayers } from "../src/policy/policy-file.js";
import { compileWorkspaceRule, workspaceRuleCompiler } from "../src/policy/rules/workspace-rules.js";
import { loadPolicy } from "../src/runtime/tools/index.js";
import { compileSchema } from "../src/runtime/tools/json-schema.js";
import { isOverTls } from "../src/server/cookies.js";
import { scratchFolder } from "./support/scratch.js";

const json = JSON.stringify;
/** So long that whatever takes quadratic time over it counts as hanging. */
const run = (text: string) => text.repeat(1_000_000);
const deep = `${"**/a/".repeat(14)}b`;
const braces = Array(1000).fill("{a,b}".repeat(10));

/** By target, the inputs that have shown a fault. */
const FOUND = {
  host: [`a${run(".")}a`],
  "credential-path": [`/a${run("/")}a/info/refs`],
  "git-index": [indexOf(4, ["a".repeat(100_000), ...Array(2000).fill("b")]).toString("latin1")],
  "git-config": [`${"\n".repeat(500_000)}worktree`],
  rule: [`---\npaths: ${braces.join(",")}\n---\nA`, `---\npaths: "${deep}"\n---\nA`],
  gitignore: ["a".repeat(60_000), deep],
  command: [`${"$ARGUMENTS".repeat(19_000)}\f/fix ${"a".repeat(400_000)}`],
  "workspace-settings": [`{"a":${"[".repeat(100_000)}`, json({ claudeMdExcludes: braces })],
  plugin: [json({ name: {}, commands: [{}], hooks: { Stop: [{ matcher: {}, command: "a" }] } })],
  claims: [json({ email: "a@example.org", email_verified: "False" }), json({ email: "a@b", email_verified: 0 })],
  automation: ["* * 2 * 3 0L", "0,30 2 * 3 0L"].map((cron) =>
    json({ on: { cron, timezone: "Europe/Oslo" }, prompt: "A" }),
  ),
  address: ["fe80::1%a:b:c:d:e:f:g:h"],
  "v1-skill": [
    `--b\r\nContent-Disposition: form-data; name="files[]"; filename="${"a".repeat(70_000)}"\r\n\r\nA\r\n--b--\r\n`,
  ],
  "preview-answer": ["http://localhost:3000/\\other.test"],
  "acp-prompt": ["file:///a%", "file:///a%2fb"].map((uri) => json([{ type: "resource_link", name: "a", uri }])),
};

it("keeps every parser's properties, on its samples, a few mutants and what has broken it before", async () => {
  const scratch = scratchFolder();
  const faults = [];
  for (const target of TARGETS) {
    const folder = join(scratch, target.name);
    mkdirSync(folder);
    const random = seeded(1);
    const mutants = Array.from({ length: 3 }, () => mutant(random, target)).filter(({ length }) => length < 5000);
    // One that runs into a deadline takes a second, and has a test of its own below.
    for (const text of [target.samples[0], ...(target.deadlines ? [] : mutants), ...(FOUND[target.name] ?? [])])
      await tryInput(target, text, folder).catch(({ message }) => faults.push(`${target.name}: ${message}`));
  }
  await closeShared();
  expect(faults).toEqual([]);
  expect(TARGETS.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(FOUND)));
});

it("looks for no slips in a rule whose path is too long to load", () => {
  const folder = scratchFolder();
  const path = "a,".padEnd(1025, "*");
  const known = {
    get tools() {
      throw new Error("It looked for slips.");
    },
  };
  for (const rule of [{ pattern: "Edit", path }, { pattern: `Edit(${path})` }]) {
    writeFileSync(join(folder, "policy.yaml"), json({ rules: [{ ...rule, tier: "confirm" }] }));
    expect(() => readLayers("policy.yaml", folder, known)).toThrow("a path is over 1024 characters");
  }
});

it("gives up on a caller's schema that would never finish, and says so", async () => {
  const slow = await compileSchema({ type: "string", pattern: "^(a+)+$" });
  expect(slow("aaa")).toBeUndefined();
  expect(slow(`${"a".repeat(32)}!`)).toContain("could not be checked within 1000 ms");
  expect((await compileSchema({ allOf: [{ $ref: "#" }] }))({})).toContain("refer to itself");
});

it("forbids a call that a workspace's rule cannot be matched against in time", () => {
  const tighten = [compileWorkspaceRule("deny", `Read(${"*a".repeat(7)}*b)`, "a:1")];
  const context = { workspace: scratchFolder(), sandbox: true, workspaceRules: { tighten, loosen: [], files: [] } };
  const judge = (file_path: string) => loadPolicy("standard").judge({ tool: "Read", input: { file_path } }, context);
  expect(judge("notes.txt").tier).toBe("autonomous");
  expect(judge("a".repeat(70))).toMatchObject({ tier: "forbidden", rule: "too-complex" });
});

it("takes no more of a workspace's rules than its limits", () => {
  const compile = workspaceRuleCompiler();
  expect(() => compile("deny", `Bash(${"a".repeat(4096)})`, "a:1")).toThrow("over 4096 characters");
  for (let count = 0; count < 5; count++) compile("deny", `Bash(${braces[0]})`, "a:1");
  expect(() => compile("deny", "Bash", "a:1")).toThrow("may have 5000 rules");
});

it("keeps a refusal short, whatever request it quotes", () => {
  expect(new Refusal(`The push of ${run("a")} was refused.`).message).toMatch(/^The push.{1900,2100}refused\.$/s);
});

it("knows of TLS behind a chain of proxies", () => {
  const given = ["https", "HTTPS, http", "http, https", undefined];
  expect(given.map((each) => isOverTls({ "x-forwarded-proto": each }))).toEqual([true, true, false, false]);
});
