import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { FlowRun } from "../protocol/flows.js";

async function writeJsonFiles(folder: string, files: Record<string, unknown>): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const [name, value] of Object.entries(files)) {
    if (value !== null) await writeFile(join(folder, `${name}.json`), `${JSON.stringify(value, null, 2)}\n`);
  }
}

/** Writes `flow-run.json`, and a numbered folder for each pass through a step. */
export async function exportFlowRun(flowRun: FlowRun, folder: string): Promise<void> {
  await writeJsonFiles(folder, { "flow-run": flowRun });
  for (const [index, { stepId, handoff, routing, receipt, verification }] of flowRun.steps.entries()) {
    const name = `${String(index + 1).padStart(3, "0")}-${stepId}`;
    await writeJsonFiles(join(folder, name), { handoff, routing, receipt, verification });
  }
}
