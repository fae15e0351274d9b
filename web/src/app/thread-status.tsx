import type { ReactElement } from "react";
import type { Thread } from "../../../src/client/index.js";
import { usePendingApprovals } from "../api/queries.js";
import { Status } from "../components/status.js";

/** A thread that waits with no approval pending waits for a program, and needs nobody. */
export function useIsWithClient({ threadId, status }: Thread): boolean {
  const { data, hasNextPage } = usePendingApprovals();
  return status === "waiting" && !hasNextPage && data?.every((each) => each.threadId !== threadId) === true;
}

export function ThreadStatus({ thread }: { thread: Thread }): ReactElement {
  return useIsWithClient(thread) ? <Status status="queued" label="Waiting" /> : <Status status={thread.status} />;
}
