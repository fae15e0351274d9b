import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { scratchFolder } from "../../test/support/scratch.js";
import { exportFlowRun } from "./export.js";

it("replaces an earlier export, and keeps the folder's other files", async () => {
  const folder = scratchFolder({ "003-notes/mine.txt": "" });
  const passed = (stepId: string) => ({ stepId, handoff: { status: "VERIFIED" }, receipt: {} });
  await exportFlowRun({ steps: [passed("review"), passed("ship")] }, folder);
  await exportFlowRun({ steps: [{ stepId: "review", handoff: null, receipt: {} }] }, folder);
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual([
    "001-review",
    "001-review/receipt.json",
    "003-notes",
    "003-notes/mine.txt",
    "flow-run.json",
  ]);
});
