import { MessageSquareOff } from "lucide-react";
import type { ReactElement } from "react";
import type { Thread } from "../../../../src/client/index.js";
import { isKind } from "../../api/client.js";
import { useRuns, useThread } from "../../api/queries.js";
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
  if (isKind(thread.error, "not_found")) {
    return (
      <EmptyState icon={MessageSquareOff} title="This thread does not exist">
        It may have been deleted. Choose another, or <a href="#/">start a new one</a>.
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
        <>
          <ThreadHeader thread={loaded} tab={tab} />
          <ErrorBoundary key={tab}>{body(loaded)}</ErrorBoundary>
        </>
      )}
    </Loaded>
  );
}
