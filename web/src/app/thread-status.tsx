import type { ReactElement } from "react";
import type { Thread } from "../../../src/client/index.js";
import { usePendingApprovals } from "../api/queries.js";
import { Status } from "../components/status.js";

/** A thread that waits with no approval pending waits for a program, and needs nobody. */
export function ThreadStatus({ thread: { threadId, status } }: { thread: Thread }): ReactElement {
  const { data, hasNextPage } = usePendingApprovals();
  const isWithClient = status === "waiting" && !hasNextPage && data?.every((each) => each.threadId !== threadId);
  return isWithClient ? <Status status="queued" label="Waiting" /> : <Status status={status} />;
}
