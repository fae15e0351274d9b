import type { FinalEventType } from "../protocol/endings.js";
import type { RunEvent } from "../protocol/events.js";
import type { Run, RunRequest } from "../protocol/runs.js";
import type { Thread } from "../protocol/threads.js";
import { type BranchOptions, isolationOf } from "./branch-options.js";
import type { WorkRuntime } from "./connect.js";
import { usageError } from "./exit.js";
import { type FollowOptions, followRun } from "./terminal/follow-run.js";
import { describeEnding, explainUnattended } from "./terminal/outcome.js";
import { note } from "./terminal/output.js";

export interface ThreadOptions extends BranchOptions {
  thread?: string | undefined;
  agent?: string | undefined;
  user?: string | undefined;
}

export async function openThread(
  { api, folder }: WorkRuntime,
  { thread, agent, user, ...place }: ThreadOptions,
): Promise<Thread> {
  if (thread === undefined)
    return api.threads.create({ workingDirectory: folder, agent, userId: user, ...isolationOf(place) });
  const found = await api.threads.get(thread);
  const { isolation = found.isolation, base = found.base } = isolationOf(place);
  if (isolation !== found.isolation || base !== found.base) {
    const where = found.branch ? `on ${found.branch}` : "in the folder itself";
    throw usageError(`Thread ${thread} works ${where}. Leave out --branch and --base, or start a new thread.`);
  }
  if (agent === undefined || agent === found.agent) return found;
  throw usageError(`Thread ${thread} belongs to agent "${found.agent}". Leave out --agent, or start a new thread.`);
}

export type Message = Omit<RunRequest, "threadId" | "unattended">;

interface ConverseOptions extends FollowOptions {
  /** A run that completes gets no closing line. */
  quiet?: boolean | undefined;
  /** With no keyboard, approvals wait for an answer from elsewhere. */
  wait?: boolean | undefined;
}

/** Sends one prompt and follows its run to the end. */
export function converse(
  { api }: WorkRuntime,
  { threadId }: Thread,
  message: Message,
  options: ConverseOptions,
): Promise<RunEvent<FinalEventType> | undefined> {
  const unattended = options.keyboard || options.wait ? undefined : true;
  return seeThrough(api, api.runs.create({ ...message, threadId, unattended }), options);
}

/** Follows a run that is being started, and says how it ended. */
export async function seeThrough(
  api: WorkRuntime["api"],
  starting: Promise<Run>,
  options: ConverseOptions,
): Promise<RunEvent<FinalEventType> | undefined> {
  try {
    const { runId } = await starting;
    const ending = await followRun(api, runId, options);
    if (ending && !options.keyboard) await explainUnattended(api, runId);
    if (ending && !(options.quiet && ending.type === "run.completed")) note(describeEnding(ending));
    return ending;
  } finally {
    options.view.rest();
  }
}
