import { Lock, MessageSquareOff } from "lucide-react";
import type { ReactElement } from "react";
import type { Thread } from "../../../../src/client/index.js";
import { isKind } from "../../api/client.js";
import { useInfo, useRuns, useThread } from "../../api/queries.js";
import { ShownThread } from "../../api/rights.js";
import { ErrorBoundary } from "../../components/error-boundary.js";
import { EmptyState, Loaded } from "../../components/states.js";
import type { ScreenProps } from "../../lib/router.js";
import { ReviewTab } from "../../review/review-tab.js";
import { ChangesTab } from "./changes-tab.js";
import { ConversationTab } from "./conversation-tab.js";
import { FilesTab } from "./files-tab.js";
import { ThreadHeader } from "./header.js";

export default function ThreadScreen({ params: { threadId = "", tab = "" }, query }: ScreenProps): ReactElement {
  const thread = useThread(threadId);
  const runs = useRuns(threadId);
  const me = useInfo().data?.caller.person?.personId;
  if (isKind(thread.error, "not_found") && me && thread.data?.ownerId && thread.data.ownerId !== me) {
    return (
      <EmptyState icon={Lock} title="This thread is no longer open to you">
        It is {thread.data.owner}'s. You can read it while it is shared, or waits for your answer.
      </EmptyState>
    );
  }
  if (isKind(thread.error, "not_found")) {
    return (
      <EmptyState icon={MessageSquareOff} title="This thread does not exist">
        It may have been deleted{me && ", or not be shared with you"}. Choose another, or{" "}
        <a href="#/">start a new one</a>.
      </EmptyState>
    );
  }

  function body(loaded: Thread): ReactElement {
    if (tab === "review") return <ReviewTab thread={loaded} />;
    if (tab === "changes") return <ChangesTab runs={runs} />;
    if (tab === "files") return <FilesTab thread={loaded} query={query} />;
    return <ConversationTab thread={loaded} runs={runs} />;
  }
  return (
    <Loaded query={thread}>
      {(loaded) => (
        <ShownThread value={loaded}>
          <ThreadHeader thread={loaded} tab={tab} />
          <ErrorBoundary key={tab}>{body(loaded)}</ErrorBoundary>
        </ShownThread>
      )}
    </Loaded>
  );
}
