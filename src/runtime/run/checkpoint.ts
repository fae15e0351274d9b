import { messageOf } from "../../protocol/errors.js";
import type { Job } from "./job.js";

const CHANGES_NO_FILE =
  /^(Read|Grep|Glob|ListDir|Skill|Agent|StructuredOutput|AskUserQuestion|Web\w+|Sandbox\w+|mcp__(memory|healthcare|reachy)__.*)$/;

export function mayChangeFiles(toolName: string): boolean {
  return !CHANGES_NO_FILE.test(toolName);
}

/** A run's `checkpoint_before` when either checkpoint failed. Null would say that the run changed nothing. */
export const UNSAVED = "unsaved";

const MOMENTS = ["before", "after", "rewinding", "rewound", "now"] as const;

export function checkpointLabel(runId: string, moment: (typeof MOMENTS)[number]): string {
  return `${runId}-${moment}`;
}

export function checkpointLabels(runId: string): string[] {
  return MOMENTS.map((moment) => checkpointLabel(runId, moment));
}

/** Saves the workspace for this run, unless `abandoned` aborts meanwhile. A failure costs the undo, not the run. */
export async function saveCheckpoint(job: Job, moment: "before" | "after", abandoned?: AbortSignal): Promise<void> {
  const { context, thread, run, journal } = job;
  try {
    const id = await context.checkpoints.snapshot(thread.workspace, checkpointLabel(run.id, moment));
    if (!abandoned?.aborted) journal.update(moment === "before" ? { checkpoint_before: id } : { checkpoint_after: id });
  } catch (error) {
    if (abandoned?.aborted) return;
    journal.notice(`This run's changes cannot be shown or undone: ${messageOf(error)}`);
    journal.update({ checkpoint_before: UNSAVED });
  }
}
