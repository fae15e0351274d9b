import { Inbox, MessageSquare } from "lucide-react";
import type { ReactElement } from "react";
import type { Approval } from "../../../src/client/index.js";
import { usePendingApprovals, useThread } from "../api/queries.js";
import { ApprovalCard } from "../approvals/approval-card.js";
import { NotifyButton } from "../approvals/notify-button.js";
import { Page } from "../components/page.js";
import { EmptyState, Loaded, MoreButton } from "../components/states.js";
import { placeName, titleOf } from "../lib/format.js";
import { threadHref } from "../lib/router.js";

function Entry({ approval }: { approval: Approval }): ReactElement {
  const thread = useThread(approval.threadId).data;
  return (
    <div className="stack tight">
      <a className="source" href={threadHref(approval.threadId)}>
        <MessageSquare />
        <strong className="truncate">{thread ? titleOf(thread) : "Open the thread"}</strong>
        {thread && <small className="truncate">{placeName(thread)}</small>}
      </a>
      <ApprovalCard approval={approval} folder={thread?.cwd ?? ""} />
    </div>
  );
}

/** The oldest first, so that a new arrival never moves a button from under the pointer. */
function byAge(approvals: Approval[]): Approval[] {
  return approvals.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt));
}

export default function Approvals(): ReactElement {
  const pending = usePendingApprovals();
  return (
    <Page
      title="Approvals"
      description="Everything that waits for a person, across all threads."
      actions={<NotifyButton />}
    >
      {pending.data?.length === 0 && (
        <EmptyState icon={Inbox} title="Nothing needs you">
          When an agent has a question, or wants to do something that its policy does not allow by itself, it waits
          here.
        </EmptyState>
      )}
      <Loaded query={pending}>
        {(all) => byAge(all).map((each) => <Entry key={each.approvalId} approval={each} />)}
      </Loaded>
      <MoreButton query={pending}>Show more</MoreButton>
    </Page>
  );
}
