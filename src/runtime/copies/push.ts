// What a pull request needs of a thread's copy.

import type { ThreadRow } from "../../store/threads.js";
import { commitWork } from "../../workspaces/copies/commit.js";
import type { Remote } from "../../workspaces/copies/source.js";
import type { Context } from "../context.js";
import { authorOfThread } from "../people/authors.js";
import { withCopy } from "./threads.js";

export interface CommittedBranch {
  /** Has all of the thread's files as they are now, and descends from whatever was recorded as pushed. */
  commit: string;
  branch: string;
  /** The base's name on the remote. Null if the copy began at a tag or a bare commit, or in no repository. */
  baseBranch: string | null;
  baseCommit: string;
  /** Its files are the base's. */
  isEmpty: boolean;
  /** From the workspace's own settings, never the task's. Any login is left out of the URL. */
  remote: Remote | null;
  /**
   * A bare repository that the task cannot write, with `refs/heads/<branch>` at `commit`, and the LFS objects. It has no
   * remote and runs no hook, so large files need a `git lfs push` of their own.
   */
  gitDir: string;
}

export function commitMessageOf({ title, branch }: ThreadRow): string {
  return title ?? `Work on ${branch}`;
}

/** Commits what the thread has left uncommitted. It throws `no_branch` for a thread that works in the workspace itself. */
export function commitBranch(
  context: Context,
  thread: ThreadRow,
  message = commitMessageOf(thread),
): Promise<CommittedBranch> {
  return withCopy(context, thread, async (copy) => {
    const { branch, base } = copy.state;
    const upstream = await copy.source?.upstreamOf(base);
    const where = { branch, baseBranch: upstream?.branch ?? null, remote: upstream?.remote ?? null };
    const author = await authorOfThread(context.store.db, thread);
    return { ...(await commitWork(copy, message, author)), ...where, gitDir: copy.store.folder };
  });
}

/** Once a commit of `commitBranch` is on the remote. For as long as the files stay as in it, the thread may be deleted. */
export async function recordPush(context: Context, thread: ThreadRow, commit: string): Promise<void> {
  await withCopy(context, thread, async (copy) =>
    copy.remember({ pushed: { commit, tree: await copy.filesOf(commit) } }),
  );
  context.store.signals.publish({ kind: "thread", threadId: thread.id });
}
