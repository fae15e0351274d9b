import type { LongreinApi } from "../protocol/api.js";
import { codeOf, LongreinError } from "../protocol/errors.js";
import { pullRequestsIn } from "../util/pull-requests.js";
import type { BranchOptions } from "./branch-options.js";
import { flagsOf } from "./control-options.js";
import { note, print, printJson, warn } from "./terminal/output.js";
import { visible } from "./terminal/text.js";

/** Opens or updates the pull request of a run that has completed. Having changed nothing is no failure. */
export async function proposeWork(
  api: LongreinApi,
  threadId: string,
  { draft, json, server }: BranchOptions & { json?: boolean; server?: string | undefined },
): Promise<void> {
  try {
    const pullRequest = await pullRequestsIn(api).open(threadId, { draft });
    if (json) printJson({ type: "pull_request", threadId, pullRequest });
    else print(visible(pullRequest.url));
  } catch (error) {
    if (codeOf(error) === "no_changes") return warn("No file was changed, so there is no pull request.");
    if (error instanceof LongreinError)
      note(`The work is kept. To try again: longrein pull-request open ${threadId}${flagsOf({ server })}`);
    throw error;
  }
}
