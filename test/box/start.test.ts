import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Layout } from "../../src/box/layout.js";
import { Namespace } from "../../src/box/namespace.js";
import { IN_BOX } from "../../src/box/paths.js";
import { findProgram } from "../support/programs.js";
import { bash, startRuntime } from "../support/runtime.js";
import { folderOnTheMachine, scratchFolder } from "../support/scratch.js";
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

  it.for(["box", "engine"])("is made again if a socket that it masks goes away: %s", async (whose) => {
    const world = await startRuntime([bash("touch ran"), "Done."]);
    const socket = join(folderOnTheMachine(), "s");
    const other = createServer().listen(socket);
    onTestFinished(() => void other.close());
    await once(other, "listening");
    // It is asked after the layout is made, and before bubblewrap starts.
    const { isInWritableMount } = Layout.prototype;
    const spy = vi.spyOn(Layout.prototype, "isInWritableMount").mockImplementation(function (path) {
      const layers = new Map(this.layers);
      if (layers.has(socket) && layers.has(`${IN_BOX.engine}/home`) === (whose === "engine"))
        rmSync(socket, { force: true });
      return isInWritableMount.call(this, path);
    });
    onTestFinished(() => spy.mockRestore());
    const run = await world.run("Go.");
    expect(existsSync(socket)).toBe(false);
    expect(run).toMatchObject({ status: "completed", text: "Done." });
    expect(existsSync(join(world.workspace, "ran"))).toBe(true);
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
