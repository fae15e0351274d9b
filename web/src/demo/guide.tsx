import { useQuery } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import type { Info, Thread } from "../../../src/client/index.js";
import { isFinished } from "../../../src/protocol/endings.js";
import { client } from "../api/client.js";
import { useBranch, usePorts, useThread } from "../api/queries.js";
import { readStored, useStored } from "../lib/stored.js";
import { ADVICE } from "./advice.js";
import { type Mark, positionOf, STEPS } from "./steps.js";
import "./guide.css";

export interface GuideProps {
  demo: NonNullable<Info["demo"]>;
  sandbox: Info["sandbox"];
  isOffline: boolean;
  threadId: string;
  tab: string;
}

function BranchGuide({ thread, demo, ...props }: GuideProps & { thread: Thread }): ReactNode {
  const { threadId, isOffline } = props;
  const branch = useBranch(threadId).data;
  const port = usePorts(threadId).data?.[0]?.port;
  const approvals = useQuery({
    queryKey: ["thread", threadId, "approvals"],
    queryFn: async () => (await client.approvals.list({ threadId })).items,
  }).data;
  const waiting = approvals?.find(({ status }) => status === "pending");
  const key = `demo.${threadId}`;
  const [, store] = useStored(key);
  const has = (mark: Mark): boolean => readStored(key).split(" ").includes(mark);
  const mark = (each: Mark): void => void (has(each) || store(`${readStored(key)} ${each}`));
  const hasChanges = Boolean(branch?.changedFiles);
  useEffect(() => {
    if (approvals?.length) mark("Branch");
    if (waiting && waiting.createdAt < demo.startedAt) mark("Restart");
    if (approvals?.some(({ status }) => status === "approved")) mark("Approve");
    if (hasChanges && branch?.applied) mark("Review");
  });
  if (!branch || !approvals) return null;

  const isAtWork = thread.status !== "idle" && !isFinished(thread.status);
  const { canUndoApply } = branch;
  const progress = { isAtWork, isWaiting: waiting !== undefined, isOffline, hasChanges, canUndoApply, has };
  const position = positionOf(progress);
  const { text, action } = ADVICE[position]({ ...props, ...progress, port, mark });
  return (
    <section className="demo-guide" aria-label="Demo guide">
      <ol>
        {STEPS.map((step, index) => (
          <li key={step} aria-current={step === position ? "step" : undefined}>
            <span>
              {(step === "Undo" ? position === "done" : step !== position && has(step)) ? <Check /> : index + 1}
            </span>{" "}
            <span>{step}</span>
          </li>
        ))}
      </ol>
      <p aria-live="polite">{text}</p>
      {action}
    </section>
  );
}

/** Leads a visitor through a thread that works on a branch of the sample. */
export function Guide(props: GuideProps): ReactNode {
  const thread = useThread(props.threadId).data;
  const isOfSample = thread?.branch && thread.workingDirectory === props.demo.workingDirectory;
  return isOfSample && <BranchGuide {...props} thread={thread} />;
}
