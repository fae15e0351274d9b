import { Sparkles } from "lucide-react";
import { memo, type ReactElement, useEffect } from "react";
import type { Run, RunState } from "../../../src/client/index.js";
import { isFinished } from "../../../src/protocol/endings.js";
import { isKind, refreshThread } from "../api/client.js";
import { useRunState } from "../api/run-state.js";
import { ApprovalCard } from "../approvals/approval-card.js";
import { ChangesSummary } from "../changes/changes.js";
import { RunActions } from "../changes/run-actions.js";
import { Badge } from "../components/badge.js";
import { Sentence } from "../components/sentence.js";
import { Failure, Loading, Notice } from "../components/states.js";
import { JsonBlock } from "../content/code.js";
import { Markdown } from "../content/markdown.js";
import { Prompt } from "./prompt.js";
import { RunStatusLine } from "./run-status.js";
import { Steps } from "./steps.js";

/** A finished run's answer is shown while its events load, unless it is too long to be worth drawing twice. */
const MAX_PREVIEW_LENGTH = 5000;

/** What the rest of the thread's screen shows of a run. */
export type Outline = Pick<RunState, "runId" | "todos" | "plan">;

interface RunConversationProps {
  run: Run;
  /** The workspace, against which paths are shown. */
  folder: string;
  /** It is shown in a fork of its own thread. */
  inherited?: boolean;
  /** Its events are not to be read yet, because a run that is in view comes first. */
  held?: boolean;
  /** Called once its events are on screen, or could not be read. */
  onShown?(): void;
  onOutline?: ((outline: Outline) => void) | undefined;
}

/** One run, live, from its prompt to its changes. Give it the run's id as its key. */
export const RunConversation = memo(function RunConversation(props: RunConversationProps): ReactElement {
  const { run, folder, inherited = false, held = false, onShown, onOutline } = props;
  const { state, error } = useRunState(run, !held);
  const shown = state !== undefined || error !== null;
  useEffect(() => {
    if (shown) onShown?.();
  }, [shown, onShown]);
  const { todos, plan } = state ?? {};
  useEffect(() => onOutline?.({ runId: run.runId, todos, plan }), [onOutline, run.runId, todos, plan]);
  const status = state?.status ?? run.status;
  const finished = isFinished(status);
  // No event says what a run has cost so far, but the server counts it between turns.
  const turn = finished ? 0 : (state?.iteration?.current ?? 0);
  useEffect(() => {
    if (turn > 1) refreshThread(run.threadId);
  }, [turn, run.threadId]);
  const items = state?.items ?? [];
  const opening = items.find((item) => item.kind === "user" && !item.steered);
  // A fork can be seen by someone from whom the thread that it came from is hidden.
  const isHidden = inherited && isKind(error, "not_found");
  const loading = !shown && finished;

  return (
    <article className="run" aria-busy={loading}>
      <Prompt
        text={run.prompt}
        imageCount={opening?.kind === "user" ? opening.imageCount : 0}
        by={opening?.kind === "user" ? opening.by : undefined}
      />
      {state && state.activeSkills.length > 0 && (
        <div className="row">
          {state.activeSkills.map(({ skillName, description }) => (
            <Badge key={skillName} tone="success" icon={Sparkles} title={description}>
              Skill: {skillName}
            </Badge>
          ))}
        </div>
      )}
      {loading && (run.text && run.text.length <= MAX_PREVIEW_LENGTH ? <Markdown text={run.text} /> : <Loading />)}
      <Steps items={items.filter((item) => item !== opening)} folder={folder} />
      {state?.pendingApprovals.map((approval) => (
        <ApprovalCard key={approval.approvalId} approval={approval} folder={folder} />
      ))}
      {state?.output !== undefined && state.output !== null && <JsonBlock value={state.output} />}
      {state?.error && (
        <Notice tone="danger">
          <Sentence text={state.error.message} />
          <small className="block">
            Code: <code>{state.error.code}</code>
          </small>
        </Notice>
      )}
      {isHidden ? <Markdown text={run.text} /> : <Failure error={error} />}
      {finished && items.some(({ kind }) => kind === "tool") && <ChangesSummary runId={run.runId} />}
      <RunStatusLine
        run={run}
        state={state}
        status={status}
        actions={finished && !inherited && !run.rewound && <RunActions run={run} />}
      />
    </article>
  );
});
