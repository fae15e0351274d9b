import { messageOf } from "../../../protocol/errors.js";
import { shorten } from "../../../util/text.js";
import type { Preparation } from "../../plan/hooks.js";
import type { Job } from "../job.js";
import type { BoxTraffic } from "./traffic.js";

const NO_BOX = "That takes a box, and this server has none.";

/** Runs those that have not succeeded yet. The run goes on without one that fails, and these are the notes for the model. */
export async function prepareThread(
  { journal }: Job,
  preparations: readonly Preparation[],
  boxed: BoxTraffic | undefined,
  over: AbortSignal,
): Promise<string[]> {
  const notes: string[] = [];
  for (const preparation of preparations) {
    const fault = boxed ? await boxed.runOnce(preparation).catch(messageOf) : NO_BOX;
    if (over.aborted) break;
    if (fault === undefined) continue;
    const message = `${preparation.subject} could not be made ready. ${shorten(fault, 2000)}`;
    journal.emit({ type: "run.notice", payload: { message, unprepared: preparation.subject } });
    notes.push(message);
  }
  return notes;
}
