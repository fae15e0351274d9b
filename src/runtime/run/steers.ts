import type { Steer } from "../../store/steers.js";
import type { Job } from "./job.js";

/** Logs a message that has joined the run. */
export function announceSteer({ run, brief, journal }: Pick<Job, "run" | "brief" | "journal">, steer: Steer): void {
  const { id, text, images } = steer;
  const by = brief.isFromPerson || steer.by !== run.started_by ? steer.by : undefined;
  journal.emit({ type: "ui.message.user", payload: { text, imageCount: images?.length, steerId: id, by } });
}
