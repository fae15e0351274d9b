import { describe, expect, it } from "vitest";
import { runCli } from "../../../test/support/cli.js";
import { scratchFolder } from "../../../test/support/scratch.js";

function check(args, input = "", files = {}) {
  return runCli(["policy", "check", ...args], { input, cwd: scratchFolder(files), env: { HOME: scratchFolder() } });
}

const bash = (command) => JSON.stringify({ tool: "Bash", input: { command } });

describe("longrein policy check", () => {
  it("answers each line in order, and goes on after a malformed one", async () => {
    const lines = [
      `\uFEFF${bash("ls")}`,
      "",
      "{oops",
      "[]",
      bash("npm test"),
      bash("cat ~/.local/share/longrein/token"),
    ];
    const { code, stdout } = await check(["--json", "--sandbox", "off"], lines.join("\r\n"));

    expect(code).toBe(0);
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toEqual([
      { tier: "autonomous", reason: "`ls` only reads.", rule: "read-only-command" },
      { tier: "forbidden", reason: expect.stringContaining("Line 3 is not JSON"), rule: "invalid-call" },
      { tier: "forbidden", reason: expect.stringContaining("Line 4 names no tool"), rule: "invalid-call" },
      { tier: "confirm", reason: expect.stringContaining("no sandbox"), rule: "unsandboxed-command" },
      { tier: "forbidden", reason: expect.stringContaining("Longrein's home"), rule: "longrein-home" },
    ]);
  });

  it("explains one command as the manual shows", async () => {
    const { stdout } = await check(["npm test && git push"]);
    expect(stdout).toBe("confirm: waits for a person\n  why:  `git push` changes a remote repository.\n  rule: push\n");
  });

  it("exits with 2 and the line of a fault in the policy", async () => {
    const { code, stderr } = await check(["--policy", "p.yaml", "ls"], "", { "p.yaml": "\ndefault: maybe" });
    expect(code).toBe(2);
    expect(stderr).toContain('p.yaml:2: default: unknown tier "maybe"');
  });
});
