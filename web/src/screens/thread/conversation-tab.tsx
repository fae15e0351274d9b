import { type UseInfiniteQueryResult, useMutation } from "@tanstack/react-query";
import { ArrowDown, History, MessageSquare, Square } from "lucide-react";
import { type ReactElement, useCallback, useState } from "react";
import type { Run, Thread } from "../../../../src/client/index.js";
import { isFinished } from "../../../../src/protocol/endings.js";
import { client, refreshThread } from "../../api/client.js";
import { RewindButton } from "../../changes/run-actions.js";
import { Button } from "../../components/button.js";
import { Fold } from "../../components/fold.js";
import { Scroller } from "../../components/scroller.js";
import { EmptyState, Loaded, MoreButton } from "../../components/states.js";
import { toastError } from "../../components/toasts.js";
import { Composer } from "../../composer/composer.js";
import type { Message } from "../../composer/use-draft.js";
import { RunConversation } from "../../conversation/run-conversation.js";
import { useFollowEnd } from "./use-follow-end.js";

function StopButton({ run }: { run: Run }): ReactElement {
  const stop = useMutation({
    mutationFn: () => client.runs.cancel(run.runId),
    onSuccess: () => refreshThread(run.threadId),
    onError: toastError,
  });
  return (
    <Button small className="stop" icon={Square} busy={stop.isPending} onClick={() => stop.mutate()}>
      <span className="phone-hidden">Stop</span>
    </Button>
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

function NoRuns({ thread }: { thread: Thread }): ReactElement {
  return (
    <EmptyState icon={MessageSquare} title={thread.forkedFrom ? "Carry on from the fork" : "Nothing here yet"}>
      {thread.forkedFrom
        ? "The agent remembers the original conversation up to the fork. Say what to do next."
        : "Say what the agent should do."}
    </EmptyState>
  );
}

interface ConversationTabProps {
  thread: Thread;
  runs: UseInfiniteQueryResult<Run[]>;
}

export function ConversationTab({ thread, runs }: ConversationTabProps): ReactElement {
  const { threadId, workingDirectory: folder } = thread;
  const { box, away, toEnd } = useFollowEnd();
  const inOrder = runs.data?.toReversed() ?? [];
  const current =
    inOrder.find(({ status }) => status === "running" || status === "waiting") ??
    inOrder.find(({ status }) => !isFinished(status));
  // A rewind can be undone only while nothing has followed it.
  const undoable = inOrder[inOrder.findLastIndex(({ rewound }) => !rewound) + 1];
  // A thread opens at its end, so the runs above that wait their turn.
  const lastEnded = inOrder.findLast(({ status, rewound }) => isFinished(status) && !rewound);
  const [endShown, setEndShown] = useState(false);
  const onEndShown = useCallback(() => setEndShown(true), []);

  async function send(message: Message, idempotencyKey: string): Promise<void> {
    await client.runs.create({ ...message, threadId }, { idempotencyKey });
    refreshThread(threadId);
    toEnd();
  }

  function show(run: Run): ReactElement {
    if (run.rewound) return <RewoundRun key={run.runId} run={run} folder={folder} canUndo={run === undoable} />;
    const behind = run.status === "queued" && run !== current;
    const turn = run === lastEnded ? { onShown: onEndShown } : { held: !endShown && isFinished(run.status) };
    return <RunConversation key={run.runId} run={run} folder={folder} behind={behind} {...turn} />;
  }

  return (
    <>
      <Scroller ref={box} className="page-scroll" role="region" aria-label="Conversation">
        <div className="column">
          <MoreButton query={runs}>Show earlier runs</MoreButton>
          <Loaded query={runs}>{() => (inOrder.length > 0 ? inOrder.map(show) : <NoRuns thread={thread} />)}</Loaded>
        </div>
      </Scroller>
      <div className="dock">
        {away && (
          <Button small className="to-latest" icon={ArrowDown} onClick={toEnd}>
            Jump to latest
          </Button>
        )}
        <Composer
          name={threadId}
          folder={folder}
          placeholder="Reply, or give the next task…"
          onSend={send}
          stopButton={current && <StopButton key={current.runId} run={current} />}
        />
      </div>
    </>
  );
}
