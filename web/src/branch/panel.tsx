import { ArrowDownToLine, GitBranch, GitPullRequest, RefreshCw, Undo2 } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import type { Thread } from "../../../src/client/index.js";
import { isFinished } from "../../../src/protocol/endings.js";
import { useBranch } from "../api/queries.js";
import { Allowed } from "../components/allowed.js";
import { Badge } from "../components/badge.js";
import { Button } from "../components/button.js";
import { Failure } from "../components/states.js";
import { plural } from "../lib/format.js";
import { ApplyDialog, baseNameOf, UndoApplyDialog, UpdateDialog } from "./dialogs.js";
import { PullRequestCard, PullRequestDialog } from "./pull-request.js";
import { usePullRequest } from "./pull-request-state.js";

/** How a thread's branch stands, and the ways out. `children` are more of those. */
export function BranchPanel({ thread, children }: { thread: Thread; children: ReactNode }): ReactElement {
  const { threadId } = thread;
  const { data: status, error } = useBranch(threadId);
  const { pullRequest, unavailable } = usePullRequest(threadId).data ?? {};
  const [dialog, setDialog] = useState<"apply" | "undo" | "update" | "pull-request">();
  const busy = thread.status !== "idle" && !isFinished(thread.status);
  const hasWork = Boolean(status?.changedFiles);
  const shared = status && { thread, status, onClose: (): void => setDialog(undefined) };
  return (
    <section className="card rows branch-panel" aria-label="Branch">
      <div className="row">
        <div className="row branch-name">
          <span>
            <GitBranch />
            <code>{thread.branch}</code> {status && <span className="muted">from {baseNameOf(status)}</span>}
          </span>
          {status && status.behind > 0 && <Badge tone="warning">{plural(status.behind, "commit")} behind</Badge>}
          {hasWork && status?.applied && <Badge tone="success">Applied</Badge>}
          {hasWork && status?.pushed && <Badge tone="success">Pushed</Badge>}
        </div>
        <div className="row">
          {children}
          {busy && <small>The agent is at work, so more may change.</small>}
          {status && !busy && (
            <>
              <Allowed to="run">
                {(status.behind > 0 || !status.repository) && (
                  <Button small icon={RefreshCw} onClick={() => setDialog("update")}>
                    Update
                  </Button>
                )}
                {status.canUndoApply && (
                  <Button small icon={Undo2} onClick={() => setDialog("undo")}>
                    Undo apply
                  </Button>
                )}
                {hasWork && (
                  <Button small icon={ArrowDownToLine} onClick={() => setDialog("apply")}>
                    {status.applied ? "Apply again" : "Apply"}
                  </Button>
                )}
              </Allowed>
              {hasWork && pullRequest === null && !unavailable && (
                <Allowed to="approve">
                  <Button small tone="primary" icon={GitPullRequest} onClick={() => setDialog("pull-request")}>
                    Open pull request
                  </Button>
                </Allowed>
              )}
            </>
          )}
        </div>
      </div>
      {error && (
        <div>
          <Failure error={error} />
        </div>
      )}
      {hasWork && !pullRequest && unavailable?.code === "no_forge" && (
        <small className="block verbatim">No pull request can be opened: {unavailable.message}</small>
      )}
      {pullRequest && (
        <PullRequestCard threadId={threadId} pullRequest={pullRequest} pushed={status?.pushed ?? true} busy={busy} />
      )}
      {shared && dialog === "apply" && <ApplyDialog {...shared} onUpdate={() => setDialog("update")} />}
      {shared && dialog === "undo" && <UndoApplyDialog {...shared} />}
      {shared && dialog === "update" && <UpdateDialog {...shared} />}
      {shared && dialog === "pull-request" && <PullRequestDialog {...shared} />}
    </section>
  );
}
