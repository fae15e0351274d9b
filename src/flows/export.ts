import { existsSync } from "node:fs";
import { mkdir, readdir, rm, rmdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { FlowRun } from "../protocol/flows.js";

const FLOW_RUN_FILE = "flow-run.json";
const STEP_PARTS = ["handoff", "routing", "receipt", "verification"] as const;
const STEP_FOLDER = /^\d{3,4}-/;

function writeJson(file: string, value: unknown): Promise<void> {
  return writeFile(file, `${JSON.stringify(value, null, 2)}\n`);
}

/** An earlier export's handoff must not pass for this flow run's. Whatever else is there stays. */
async function removeEarlierExport(folder: string): Promise<void> {
  if (!existsSync(join(folder, FLOW_RUN_FILE))) return;
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (!entry.isDirectory() || !STEP_FOLDER.test(entry.name)) continue;
    const stepFolder = join(folder, entry.name);
    for (const part of STEP_PARTS) await rm(join(stepFolder, `${part}.json`), { force: true });
    if ((await readdir(stepFolder)).length === 0) await rmdir(stepFolder);
  }
}

/** Writes `flow-run.json`, and a numbered folder for each pass through a step. */
export async function exportFlowRun(flowRun: FlowRun, folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  await removeEarlierExport(folder);
  await writeJson(join(folder, FLOW_RUN_FILE), flowRun);
  for (const [index, visit] of flowRun.steps.entries()) {
    const stepFolder = join(folder, `${String(index + 1).padStart(3, "0")}-${visit.stepId}`);
    await mkdir(stepFolder, { recursive: true });
    for (const part of STEP_PARTS) if (visit[part]) await writeJson(join(stepFolder, `${part}.json`), visit[part]);
  }
}
