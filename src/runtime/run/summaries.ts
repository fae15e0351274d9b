import type { Engine } from "../../engine/engine.js";
import { saidIn } from "../../engine/transcript.js";
import { Transcripts, transcriptKey } from "../../store/transcripts.js";
import type { Plan } from "../plan/types.js";
import type { Ending, Job } from "./job.js";

/** What the conversation had taken in before its summary, and must still have word for word: skills, and the to-do list. */
export async function lastingNotes({ context, thread }: Job, plan: Plan, engine: Engine): Promise<string[]> {
  await engine.mirror.caughtUp();
  await engine.mirror.flush();
  const entries = await new Transcripts(context.store.db).load(transcriptKey(thread.id, engine.sessionId));
  return plan.notesAfterSummary(saidIn(entries ?? []));
}

/** How a run ends that was only to summarise. The engine reports a failure of that as a success, with its reason as text. */
export function endingOfCompaction(wasSummarised: boolean, text: string): Ending {
  if (wasSummarised) return { kind: "completed", text: "" };
  const reason = text.replace(/^Error: /, "") || "The engine gave no reason";
  return { kind: "failed", code: "compact_failed", message: `The conversation stays as it was. ${reason}` };
}
