import { existsSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, it, onTestFinished, vi } from "vitest";
import { calls, startRuntime } from "../support/runtime.js";

it("starts no tool after a pause that came between the record of its start and the engine's answer", async () => {
  const world = await startRuntime([calls("Write", { file_path: "late.txt", content: "x" }), "Done."]);
  const { store } = world.core();
  const { transaction } = store;
  const { now } = Date;
  let paused = false;
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(store, "transaction").mockImplementation(async (work) => {
    const result = await transaction(work);
    const started = await sql`select 1 from events where type = 'ui.tool.call.start'`.execute(store.db);
    if (paused || started.rows.length === 0) return result;
    paused = true;
    vi.spyOn(Date, "now").mockImplementation(() => now() + 11_000);
    // What another worker's claim does.
    await sql`update runs set epoch = epoch + 1`.execute(store.db);
    return result;
  });
  const run = await world.run("Go.");

  expect(run.of("ui.tool.result")).toMatchObject([{ outcomeUnknown: true }]);
  expect(existsSync(join(world.workspace, "late.txt"))).toBe(false);
});
