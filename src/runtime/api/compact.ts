import { controlsAfter } from "../../protocol/controls.js";
import { LongreinError } from "../../protocol/errors.js";
import { parseRequest } from "../../protocol/parse.js";
import type { Run } from "../../protocol/runs.js";
import { type CompactRequest, compactRequestSchema } from "../../protocol/threads.js";
import { listRuns } from "../../store/runs.js";
import type { Actor } from "../actor.js";
import { threadFor } from "./access.js";
import type { ApiContext } from "./context.js";
import { startRun } from "./start-run.js";

/** It is a run, so it takes its turn, is paid for, lasts through a crash, and can be cancelled and rewound. */
export async function compactThread(
  context: ApiContext,
  actor: Actor,
  threadId: string,
  input: CompactRequest,
): Promise<Run> {
  const thread = await threadFor(context, actor, "run", threadId);
  const { instructions = "" } = parseRequest(compactRequestSchema, input);
  const [last] = (await listRuns(context.store.db, threadId, { limit: 1 })).items;
  if (thread.session_id === null && last?.endedAt !== null)
    throw new LongreinError("conflict", "nothing_to_compact", "This thread has no conversation yet to compact.");
  // With the last run's model and effort, the conversation is read from the cache.
  const request = { threadId, prompt: `/compact ${instructions}`.trim(), ...(last && controlsAfter(last)) };
  return startRun(context, actor, request, { needs: { work: { kind: "compact" } } });
}
