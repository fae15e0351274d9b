import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { cleanEnv, hasSandbox } from "../support/engine.js";
import { compiledExample } from "../support/examples.js";

const PRINTS = {
  "quick-start": /^2 \+ 2 is 4\.$/m,
  "streaming-client": /is Paris\.\nThe Seine runs/,
  "mcp-calculator": /0\.25.*< .*"42".*< .*Cannot divide by zero/s,
  hooks: /\[UserPromptSubmit\].*\[PostToolUse\].*No deploys on Fridays.*\[Stop\]/s,
  "tool-permissions": /Only Write is allowed.*Files: draft-notes\.txt\.\n/s,
  "continued-conversation": /Your number is 17\./,
  "model-and-fallback": /Answered by claude-haiku/,
  "custom-transport": /Hello from the other side/,
  "structured-output": /Kyoto is in Japan/,
  "error-handling": /No engine at.*Could not connect.*no-such-folder.*Exit code 1.*no-such-flag/s,
  cancellation: /Stopped: error_during_execution\nHello\./,
  progress: /Started with.*Writing thinking\nCalling Bash\nWriting text\n2 turns/s,
  "file-operations": /Edited: Hello, world\nRewound: Helo, world/,
  "sandboxed-bash": /inside: true, outside: false/,
};

describe("the SDK examples, with no key", () => {
  it("are all listed here", () => {
    const names = readdirSync("examples/sdk").map((file) => file.replace(/\.ts$/, ""));
    expect(names.sort()).toEqual([...Object.keys(PRINTS), "setup"].sort());
  });

  it.for(Object.entries(PRINTS))("%s", async ([name, expected], { skip }) => {
    skip(name === "sandboxed-bash" && !hasSandbox());
    // One is run from its source, as the manual says to.
    const args =
      name === "quick-start" ? ["--import", "tsx", `examples/sdk/${name}.ts`] : [compiledExample(`sdk/${name}`)];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env: cleanEnv() });
    expect(stdout).toMatch(expected);
    expect(stderr).toBe("");
  });
});
