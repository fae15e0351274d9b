import { expect, it } from "vitest";
import { scratchFolder } from "../../test/support/scratch.js";
import { describeApprovers, isApprover } from "../protocol/approvers.js";
import { loadPolicy } from "./index.js";
import { compileWorkspaceRule } from "./rules/workspace-rules.js";

const BASE = `extends: standard
rules:
  - { pattern: Bash, command: "make release*", tier: confirm, approvers: [release] }
  - { pattern: Bash, command: "make migrate*", tier: confirm, approvers: { groups: dba, excludeStarter: yes } }
`;
const RELEASE = { groups: ["release"] };

function approversOf(command: string, outer = "extends: base.yaml", more = {}) {
  const baseDir = scratchFolder({ "base.yaml": BASE, "outer.yaml": outer });
  const place = { workspace: scratchFolder(), sandbox: true, ...more };
  return loadPolicy("outer.yaml", { baseDir }).judge({ tool: "Bash", input: { command } }, place).approvers;
}

it("keeps every matching rule's approvers, whichever rule explains the call", () => {
  expect(approversOf("make test")).toBeUndefined();
  for (const command of ["git push && make release", "timeout 5 make release", "/usr/bin/make release"]) {
    expect(approversOf(command), command).toEqual([RELEASE]);
  }
  expect(approversOf("make release; make migrate")).toEqual([RELEASE, { groups: ["dba"], excludeStarter: true }]);
  expect(approversOf("make release", "extends: base.yaml\nrules: [{ pattern: Bash, tier: confirm }]")).toEqual([
    RELEASE,
  ]);
  expect(approversOf("make release", "extends: base.yaml\nrules: [{ pattern: Bash, tier: notify }]")).toBeUndefined();
});

it("lets no workspace's own settings open an answer to everyone", () => {
  const rule = (effect: "ask" | "allow") => [compileWorkspaceRule(effect, "Bash(make *)", "settings.json:1")];
  for (const given of [{ tighten: rule("ask") }, { loosen: rule("allow") }]) {
    const workspaceRules = { tighten: [], loosen: [], files: [], ...given };
    expect(approversOf("make release", undefined, { workspaceRules })).toEqual([RELEASE]);
  }
});

it.each([
  ["tier: confirm\n    approvers:", /outer.yaml:4: .*expected groups/],
  ["tier: confirm\n    approvers: []", /outer.yaml:4: .*nobody could answer/],
  ["tier: confirm\n    approvers: {}", /outer.yaml:4: .*is empty/],
  ["tier: confirm\n    approvers: { group: [a] }", /outer.yaml:4: /],
  ["tier: confirm\n    approvers:\n      groups:\n      excludeStarter: true", /outer.yaml:\d: /],
  ["tier: notify\n    approvers: [a]", /outer.yaml:2: approvers: nobody is asked/],
])("refuses %j, which would let anyone answer or nobody", (rest, fault) => {
  expect(() => approversOf("ls", `rules:\n  - pattern: Bash\n    ${rest}\n`)).toThrow(fault);
});

it("tells people from tokens, and one tenant's tokens from another's", () => {
  const approval = { approvers: [{ groups: ["a", "b"], tokens: ["bot"], excludeStarter: true }], excluded: ["Ana"] };
  const admitted = [
    { name: "bo", groups: ["b"] },
    { name: "BOT" },
    { name: "ana", groups: ["a"] },
    { name: "ana@example.org", groups: ["a"] },
    { name: "a.berg@example.org", login: "ana", groups: ["a"] },
    { name: "bot", groups: [] },
    { name: "bot", tenant: "acme" },
    { name: "a" },
    { name: "admin" },
  ].map((who) => isApprover(approval, who));
  expect(admitted).toEqual([true, true, false, false, false, false, false, false, false]);
  expect(describeApprovers(approval)).toBe(
    "Only someone in a or b, or the token bot may answer, and not Ana, who asked for this work.",
  );
});
