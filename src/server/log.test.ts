import { expect, it } from "vitest";
import { scratchFolder } from "../../test/support/scratch.js";
import { loadSettings } from "../runtime/settings/index.js";
import { createLog, faultReporter } from "./log.js";

function logWith(env: Record<string, string>, isTTY = false) {
  const lines: string[] = [];
  const folder = scratchFolder();
  const log = createLog(loadSettings({ home: folder, cwd: folder, env }), { isTTY, write: (line) => lines.push(line) });
  return { log, lines };
}

it("takes keys, tokens and passwords out of a fault, and logs none of its other members", () => {
  const { log, lines } = logWith({ ANTHROPIC_API_KEY: "sk-0123456789abcdef" });
  const cause = new Error(`sk-0123456789abcdef, lr_${"x".repeat(43)}, postgres://app:p@ss@db/app`);
  faultReporter(log)(Object.assign(new Error("It is 100%s broken.", { cause }), { query: "private" }), { runId: "r1" });

  expect(JSON.parse(lines.join())).toMatchObject({
    level: "error",
    runId: "r1",
    msg: "It is 100%s broken.",
    cause: "[redacted], [redacted], postgres://app:[redacted]@db/app",
  });
  expect(lines.join()).not.toMatch(/sk-0|lr_x|p@ss|private/);
});

it("writes text to a terminal, without control characters, unless JSON is asked for", () => {
  const [text, json] = [logWith({}, true), logWith({ LONGREIN_LOG_FORMAT: "json" }, true)];
  for (const { log } of [text, json]) log.warn({ runId: "r1" }, "run\u001b[2J failed");
  expect(text.lines).toEqual([expect.stringMatching(/^\d\d:\d\d:\d\d warn {2}run \[2J failed runId=r1\n$/)]);
  expect(JSON.parse(json.lines.join()).runId).toBe("r1");
});

it("keeps to its level, and refuses one that it does not know", () => {
  const { log, lines } = logWith({ LONGREIN_LOG_LEVEL: "Warn" });
  log.info("hidden");
  log.warn("shown");
  expect(lines).toEqual([expect.stringContaining("shown")]);
  expect(() => logWith({ LONGREIN_LOG_LEVEL: "loud" })).toThrow(/one of debug, info, warn, error, silent/);
});
