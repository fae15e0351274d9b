import fc from "fast-check";
import { expect, it } from "vitest";
import { parseDecision } from "./ask.js";
import { describeApproval } from "./calls.js";
import { oneLine, printable, visible } from "./text.js";

const hostile = fc.string({ unit: fc.constantFrom(..."\u001b\u009b\u0007\b\r\n\u007f\u202e[]2J;a ") });

it("lets no control character through, and keeps JSON the same", () => {
  const holds = fc.property(hostile, (text) => {
    for (const safe of [visible(text), printable(text), oneLine(text, 20)]) {
      expect(safe.replace(/[\n\t]/g, "")).not.toMatch(/[\p{Cc}\u202e]/u);
    }
    expect(JSON.parse(visible(JSON.stringify(text)))).toBe(text);
  });
  fc.assert(holds, { seed: 1 });
});

it("shows the whole of a command that waits for approval", () => {
  const command = `echo ${"x".repeat(5000)}\r\u001b[2Kecho hidden`;
  const request = { approvalId: "a", toolId: "t", toolName: "Bash", reason: "", rule: "", expiresAt: "" };
  expect(describeApproval({ ...request, input: { command } }, process.stderr)).toContain(visible(command));
});

it.each([
  ["Y", { decision: "approve" }],
  ["a", { decision: "approve", remember: "thread" }],
  ["", { decision: "deny" }],
  ["no, use the other file", { decision: "deny", reason: "use the other file" }],
  ["yes, but first tell me more", undefined],
  ["now fix the docs", undefined],
])("reads the answer %j", (line, answer) => {
  expect(parseDecision(line, true)).toEqual(answer);
});
