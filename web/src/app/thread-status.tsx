import type { ReactElement } from "react";
import type { Thread } from "../../../src/client/index.js";
import { usePendingApprovals } from "../api/queries.js";
import { Status } from "../components/status.js";

/** Whether it waits for a program, or for an answer that is not this caller's to give. */
export function useWaitsForOthers({ threadId, status }: Thread): boolean {
  const { data, hasNextPage } = usePendingApprovals();
  const isForCaller = data?.some((each) => each.threadId === threadId && each.mayAnswer !== false);
  return status === "waiting" && !hasNextPage && isForCaller === false;
}

export function ThreadStatus({ thread }: { thread: Thread }): ReactElement {
  return useWaitsForOthers(thread) ? <Status status="queued" label="Waiting" /> : <Status status={thread.status} />;
}
