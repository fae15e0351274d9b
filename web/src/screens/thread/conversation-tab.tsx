import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import { ArrowDown, CircleSlash, Hand, History, MessageSquare } from "lucide-react";
import { type ReactElement, useCallback, useState } from "react";
import type { Run, Thread } from "../../../../src/client/index.js";
import { controlsAfter } from "../../../../src/protocol/controls.js";
import { isFinished } from "../../../../src/protocol/endings.js";
import { client, refreshThread } from "../../api/client.js";
import { latestControls } from "../../api/latest-controls.js";
import { useWaitsForOthers } from "../../app/thread-status.js";
import { RewindButton } from "../../changes/run-actions.js";
import { Allowed } from "../../components/allowed.js";
import { Button } from "../../components/button.js";
import { Fold } from "../../components/fold.js";
import { Scroller } from "../../components/scroller.js";
import { EmptyState, Loaded, MoreButton } from "../../components/states.js";
import { toast } from "../../components/toasts.js";
import { Composer } from "../../composer/composer.js";
import type { Message } from "../../composer/use-draft.js";
import { type Outline, RunConversation } from "../../conversation/run-conversation.js";
import { isShownWhole, neverBegan } from "../../conversation/runs.js";
import { LiveTodos } from "../../conversation/todos.js";
import { InheritedRuns } from "./inherited.js";
import { Queue, StopButton } from "./queue.js";
import { useFollowEnd } from "./use-follow-end.js";

/** It keeps the text, for whoever wants to send it after all. */
function UnsentRun({ run }: { run: Run }): ReactElement {
  const summary = (
    <>
      <CircleSlash /> <span className="figure">Cancelled before it began:</span>
      <span className="truncate">{run.prompt.slice(0, 200)}</span>
    </>
  );
  return (
    <Fold className="aside" summary={summary}>
      <p className="verbatim">{run.prompt}</p>
    </Fold>
  );
}

function RewoundRun({ run, folder, canUndo }: { run: Run; folder: string; canUndo: boolean }): ReactElement {
  const summary = (
    <>
      <History /> Rewound: <s className="truncate">{run.prompt.slice(0, 200)}</s>
    </>
  );
  return (
    <div className="rewound">
      <Fold className="aside grow" summary={summary}>
        <RunConversation run={run} folder={folder} />
      </Fold>
      {canUndo && <RewindButton run={run} />}
    </div>
  );
}

function NoRuns(): ReactElement {
  return (
    <EmptyState icon={MessageSquare} title="Nothing here yet">
      <Allowed to="run">Say what the agent should do.</Allowed>
    </EmptyState>
  );
}

interface ConversationTabProps {
  thread: Thread;
  runs: UseInfiniteQueryResult<Run[]>;
}

export function ConversationTab({ thread, runs }: ConversationTabProps): ReactElement {
  const { threadId, cwd: folder } = thread;
  const oldestFirst = runs.data?.toReversed() ?? [];
  const [current, ...queued] = oldestFirst.filter(({ status }) => !isFinished(status));
  const inOrder = oldestFirst.filter((run) => !queued.includes(run));
  const { box, away, toEnd } = useFollowEnd();
  const waitsForOthers = useWaitsForOthers(thread);
  const waiting = current?.status === "waiting" && !waitsForOthers;
  // A rewind can be undone only while nothing has followed it.
  const undoable = inOrder.slice(inOrder.findLastIndex(({ rewound }) => !rewound) + 1);
  // A thread opens at its end, so the runs above that wait their turn.
  const lastEnded = inOrder.findLast(isShownWhole);
  const [endShown, setEndShown] = useState(false);
  const onEndShown = useCallback(() => setEndShown(true), []);
  const [told, setTold] = useState<Outline>();
  const outline = told?.runId === current?.runId ? told : undefined;
  // A run that was just sent is the latest before the list has it.
  const [sent, setSent] = useState<Run>();
  const latest =
    sent &&
    !oldestFirst.some(({ runId }) => runId === sent.runId) &&
    sent.createdAt >= (oldestFirst.at(-1)?.createdAt ?? "")
      ? sent
      : oldestFirst.at(-1);
  const plan = latest?.plan ?? (told?.runId === latest?.runId ? told?.plan : undefined);

  async function compact(instructions: string | undefined): Promise<void> {
    await client.threads.compact(threadId, { instructions });
    refreshThread(threadId);
    toEnd();
  }

  async function send(message: Message, idempotencyKey: string): Promise<void> {
    // A message that is sent before the list has loaded must not drop plan mode.
    const controls = runs.data ? {} : await latestControls(threadId, message);
    const run = await client.runs.create({ ...message, ...controls, threadId }, { idempotencyKey });
    setSent(run);
    if (message.whenBusy === "steer") {
      toast(
        run.runId === current?.runId
          ? "It joins the run at its next step."
          : "It could not join this run, and is queued.",
      );
    }
    refreshThread(threadId);
    toEnd();
  }

  function show(run: Run): ReactElement {
    if (run.rewound) return <RewoundRun key={run.runId} run={run} folder={folder} canUndo={undoable.includes(run)} />;
    if (neverBegan(run)) return <UnsentRun key={run.runId} run={run} />;
    const turn = run === lastEnded ? { onShown: onEndShown } : { held: !endShown && isFinished(run.status) };
    return (
      <RunConversation
        key={run.runId}
        run={run}
        folder={folder}
        onOutline={run === current ? setTold : undefined}
        {...turn}
      />
    );
  }

  return (
    <>
      <Scroller ref={box} className="page-scroll" role="region" aria-label="Conversation">
        <div className="column">
          <MoreButton query={runs}>Show earlier runs</MoreButton>
          {thread.forkedFrom && runs.data && !runs.hasNextPage && <InheritedRuns thread={thread} />}
          <Loaded query={runs}>
            {() => (inOrder.length > 0 || thread.forkedFrom ? inOrder.map(show) : <NoRuns />)}
          </Loaded>
        </div>
      </Scroller>
      <div className="dock">
        {away && (
          <Button
            small
            className={`to-latest ${waiting ? "needs-you" : ""}`}
            icon={waiting ? Hand : ArrowDown}
            onClick={toEnd}
          >
            {waiting ? "The agent needs you" : "Jump to latest"}
          </Button>
        )}
        <LiveTodos todos={outline?.todos} waiting={waiting} />
        <Queue runs={queued} />
        <Allowed to="run" otherwise={<p className="dock-note">You can follow this thread, but not write to it.</p>}>
          <Composer
            name={threadId}
            folder={thread.ownFolder ? undefined : thread.workingDirectory}
            placeholder="Reply, or give the next task…"
            onSend={send}
            agent={thread.agent}
            thread={{
              cwd: folder,
              controls: controlsAfter({ ...latest, plan }),
              stoppedRunId: latest?.error?.code === "max_turns" && !latest.rewound ? latest.runId : undefined,
              compact,
            }}
            busy={
              current && {
                runId: current.runId,
                queued: queued.length,
                waiting,
                stopButton: <StopButton key={current.runId} run={current} />,
              }
            }
          />
        </Allowed>
      </div>
    </>
  );
}
