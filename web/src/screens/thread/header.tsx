import { Bot, Building2, Folder, GitBranch, GitBranchPlus, GitFork, Pencil, Trash2, UserRound } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { Thread } from "../../../../src/client/index.js";
import type { ContextUse } from "../../../../src/protocol/events.js";
import { client } from "../../api/client.js";
import { useInfo } from "../../api/queries.js";
import { ThreadStatus } from "../../app/thread-status.js";
import { PullRequestBadge } from "../../branch/pull-request-state.js";
import { useFork } from "../../branch/use-fork.js";
import { Allowed } from "../../components/allowed.js";
import { IconButton } from "../../components/button.js";
import { usePageTitle } from "../../components/page.js";
import { Sharing } from "../../components/sharing.js";
import { formatCount, formatSpent, placeName, titleOf } from "../../lib/format.js";
import { threadHref } from "../../lib/router.js";
import { CompactButton } from "./compact.js";
import { DeleteDialog, RenameDialog } from "./dialogs.js";
import { Ports } from "./ports.js";

const TABS = [
  { name: "", label: "Conversation" },
  { name: "review", label: "Review" },
  { name: "changes", label: "Changes" },
  { name: "files", label: "Files" },
];

function ContextMeter({ usedTokens, windowTokens }: ContextUse): ReactElement {
  const percent = Math.min(100, Math.ceil((100 * usedTokens) / Math.max(1, windowTokens)));
  return (
    <span title={`${formatCount(usedTokens)} of ${formatCount(windowTokens)} tokens of the model's context are in use`}>
      <svg className="ring" viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength={100} strokeDasharray={`${percent} 100`} />
      </svg>
      {percent}% context
    </span>
  );
}

export function ThreadHeader({ thread, tab }: { thread: Thread; tab: string }): ReactElement {
  const [dialog, setDialog] = useState<"rename" | "delete">();
  const close = (): void => setDialog(undefined);
  const fork = useFork(thread.threadId, { isolation: "branch" });
  const isOperator = !useInfo().data?.caller.tenant;
  usePageTitle(titleOf(thread));
  return (
    <header className="thread-header">
      <div className="thread-title">
        <h1 className="truncate">{titleOf(thread)}</h1>
        {thread.forkedFrom && (
          <a className="badge tone-neutral" href={threadHref(thread.forkedFrom)} title="Open the original thread">
            <GitFork /> Forked
          </a>
        )}
        {thread.branch && <PullRequestBadge thread={thread} />}
        <Sharing of={thread} share={(shared) => client.threads.update(thread.threadId, { shared })} />
        <div className="thread-actions">
          <Allowed to="run">
            <IconButton
              small
              label="Fork with its own copy"
              icon={GitBranchPlus}
              busy={fork.isPending}
              onClick={() => fork.mutate()}
            />
            {thread.status !== "idle" && <CompactButton threadId={thread.threadId} />}
            <IconButton small label="Rename thread" icon={Pencil} onClick={() => setDialog("rename")} />
            <IconButton small label="Delete thread" icon={Trash2} onClick={() => setDialog("delete")} />
          </Allowed>
        </div>
      </div>
      <Ports threadId={thread.threadId} />
      <div className="thread-bar">
        <nav className="tabs" aria-label="Thread">
          {TABS.map(({ name, label }) => (
            <a
              key={name}
              href={`${threadHref(thread.threadId)}${name && `/${name}`}`}
              aria-current={name === tab ? "page" : undefined}
            >
              {label}
              {name === "" && tab !== "" && thread.status === "waiting" && <ThreadStatus thread={thread} />}
            </a>
          ))}
        </nav>
        <div className="thread-facts">
          <span
            title={
              thread.branch ? `A copy of ${thread.workingDirectory}, on ${thread.branch}` : thread.workingDirectory
            }
          >
            {thread.branch ? <GitBranch role="img" aria-label="On its own branch of" /> : <Folder />}
            <span className="truncate">{placeName(thread)}</span>
          </span>
          <span title="Agent">
            <Bot />
            <span className="truncate">
              {thread.agent}
              {thread.agentVersion && `, version ${thread.agentVersion}`}
              {thread.overrides && ", with overrides"}
            </span>
          </span>
          {thread.tenant && isOperator && (
            <span title="Tenant">
              <Building2 />
              <span className="truncate">{thread.tenant}</span>
            </span>
          )}
          {thread.userId && !(thread.ownerId && thread.userId === thread.owner) && (
            <span title="The user whose memories it has">
              <UserRound />
              <span className="truncate">{thread.userId}</span>
            </span>
          )}
          {thread.context && <ContextMeter {...thread.context} />}
          <span title="What this thread has cost">{formatSpent(thread)}</span>
        </div>
      </div>
      {dialog === "rename" && <RenameDialog thread={thread} onClose={close} />}
      {dialog === "delete" && <DeleteDialog thread={thread} onClose={close} />}
    </header>
  );
}
