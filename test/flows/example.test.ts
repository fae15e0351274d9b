import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { startProcess } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { compiledExample } from "../support/examples.js";

it("runs the example, whose flow is the one that the manual shows", async () => {
  const { done } = startProcess(process.execPath, [compiledExample("flows/run-flow")], {
    env: cleanEnv({}),
  });
  const { stdout, stderr } = await done;
  expect(stdout, stderr).toBe("write UNVERIFIED\nwrite VERIFIED CHANGELOG.md\nreview VERIFIED\ncompleted\n");
  expect(readFileSync("docs/flows.md", "utf8")).toContain(readFileSync("examples/flows/release-notes.yaml", "utf8"));
}, 120_000);
