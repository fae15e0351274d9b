import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { Namespace } from "../../src/box/namespace.js";
import { findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { hasBoxes, processesWith } from "./support.js";

const SOURCE = new URL("../../src/box/namespace.ts", import.meta.url).href;

/** Its program ends with its input, as a box's and an engine do. */
function sandboxWith(marker: string) {
  onTestFinished(() => {
    for (const pid of processesWith(marker)) process.kill(Number(pid), "SIGKILL");
  });
  return {
    bwrap: findProgram("bwrap"),
    layout: { layers: [["/", { kind: "show", from: "/.", writable: false }]] },
    flags: [],
    command: ["/bin/sh", "-c", "read line", marker],
    env: {},
    folder: scratchFolder(),
  };
}

describe.skipIf(!hasBoxes)("a sandbox that is still starting", () => {
  it("leaves no process when Longrein is killed", async () => {
    const marker = randomUUID();
    const program = `
      import { Namespace } from ${JSON.stringify(SOURCE)};
      const { child } = new Namespace(JSON.parse(process.env.OPTIONS));
      process.stdout.write(String(child.pid), () => process.kill(process.pid, "SIGKILL"));`;
    const env = { OPTIONS: JSON.stringify(sandboxWith(marker)) };
    const longrein = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", program], { env });
    const [printed, ending] = await Promise.all([longrein.stdout.toArray(), once(longrein, "exit")]);
    expect(Number(printed.join(""))).toBeGreaterThan(0);
    expect(ending).toEqual([null, "SIGKILL"]);
    await expect.poll(() => processesWith(marker)).toEqual([]);
  });

  it("leaves no process when it is ended at any moment", async () => {
    const marker = randomUUID();
    const options = sandboxWith(marker);
    for (let round = 0; round < 60; round++) {
      const { child } = new Namespace(options);
      const closed = once(child, "close");
      // Bubblewrap reads its options to their end, which is sent in the next turn.
      await sleep(0);
      for (const until = performance.now() + round / 20; performance.now() < until; );
      child.kill("SIGKILL");
      await closed;
    }
    expect(processesWith(marker)).toEqual([]);
  });
});
