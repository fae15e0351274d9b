import type { ThreadsApi } from "../protocol/api.js";
import { LongreinError } from "../protocol/errors.js";
import type { Flow, FlowRunRequest } from "../protocol/flows.js";
import { titleFrom } from "../runtime/dispatch/enqueue.js";
import type { Agent } from "../runtime/settings/types.js";
import type { FlowCopy } from "../store/flows.js";

/** Makes the copy that all the steps will work in, if the flow run is to have one. */
export async function copyFor(
  threads: ThreadsApi,
  agent: Agent,
  flow: Flow,
  {
    workingDirectory,
    pullRequest,
    isolation = pullRequest ? "branch" : agent.isolation,
    base,
    userId,
    metadata,
    inputs = {},
  }: FlowRunRequest,
): Promise<FlowCopy | undefined> {
  if (isolation === "none" && pullRequest)
    throw new LongreinError(
      "invalid",
      "no_branch",
      "A pull request needs a branch. Leave out isolation, or pullRequest.",
    );
  // A base with no branch is left for the thread to refuse.
  if (isolation === "none" && base === undefined) return undefined;
  const title = titleFrom([flow.title, Object.values(inputs)[0]].filter(Boolean).join(": "));
  const thread = await threads.create({
    workingDirectory,
    agent: agent.name,
    title,
    isolation,
    base,
    userId,
    metadata,
  });
  const { threadId, cwd, branch } = thread;
  return branch === null ? undefined : { threadId, cwd, branch, base: thread.base };
}
