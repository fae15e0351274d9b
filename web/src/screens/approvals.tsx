import { useQuery } from "@tanstack/react-query";
import { Inbox, MessageSquare } from "lucide-react";
import type { ReactElement } from "react";
import type { Approval } from "../../../src/client/index.js";
import { client, isKind } from "../api/client.js";
import { usePendingApprovals, useThread } from "../api/queries.js";
import { ApprovalCard } from "../approvals/approval-card.js";
import { NotifyButton } from "../approvals/notify-button.js";
import { Page } from "../components/page.js";
import { EmptyState, Loaded, MoreButton } from "../components/states.js";
import { placeName, titleOf } from "../lib/format.js";
import { href, type ScreenProps, threadHref } from "../lib/router.js";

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

/** Where a notification leads. */
function One({ approvalId }: { approvalId: string }): ReactElement {
  const query = useQuery({ queryKey: ["approvals", approvalId], queryFn: () => client.approvals.get(approvalId) });
  const all = (
    <a className="button" href={href(["approvals"])}>
      See all that is waiting
    </a>
  );
  if (isKind(query.error, "not_found")) {
    return (
      <EmptyState icon={Inbox} title="This no longer needs you" action={all}>
        It has been answered, or its thread is not yours to see.
      </EmptyState>
    );
  }
  return (
    <Page title="Approval" actions={all}>
      <Loaded query={query}>
        {(approval) =>
          approval.status === "pending" ? (
            <Entry approval={approval} />
          ) : (
            <EmptyState icon={Inbox} title="This no longer needs you">
              It was {approval.status}
              {approval.resolvedBy && approval.status !== "expired" && ` by ${approval.resolvedBy}`}.{" "}
              <a href={threadHref(approval.threadId)}>Open the thread</a>.
            </EmptyState>
          )
        }
      </Loaded>
    </Page>
  );
}

function Waiting(): ReactElement {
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

export default function Approvals({ params: { approvalId } }: ScreenProps): ReactElement {
  return approvalId ? <One approvalId={approvalId} /> : <Waiting />;
}
