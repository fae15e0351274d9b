import type { ReactElement, ReactNode } from "react";
import type { Run, RunState, RunStatus } from "../../../src/client/index.js";
import { percentCached, tokensIn } from "../../../src/protocol/cache-share.js";
import { useMayAnswer } from "../api/rights.js";
import { Status } from "../components/status.js";
import { formatCount, formatMoment, formatSpan, formatSpent } from "../lib/format.js";

const LABELS: Partial<Record<RunStatus, string>> = { running: "Working…", waiting: "Waiting for you" };

interface RunStatusLineProps {
  run: Run;
  state: RunState | undefined;
  status: RunStatus;
  actions: ReactNode;
}

export function RunStatusLine({ run, state, status, actions }: RunStatusLineProps): ReactElement {
  const spent = state?.usage ? { ...state, usage: state.usage } : run;
  const { usage } = spent;
  const startedAt = state?.items[0]?.at;
  const isForOthers = !useMayAnswer(state?.pendingApprovals[0] ?? {}) && status === "waiting";
  const isWithClient = status === "waiting" && state?.pendingApprovals.length === 0;
  return (
    <div className="run-status">
      <span role="status" title={`Sent by ${run.startedBy}, ${formatMoment(run.createdAt)}`}>
        {isWithClient ? (
          <Status status="queued" label="Waiting for the client" />
        ) : (
          <Status status={status} label={isForOthers ? "Waiting for approval" : LABELS[status]} />
        )}
      </span>
      {state?.iteration && (
        <span className="figure">
          Iteration {state.iteration.current}
          {state.iteration.max < Number.MAX_SAFE_INTEGER && ` of ${state.iteration.max}`}
        </span>
      )}
      {startedAt && run.endedAt && (
        <span className="figure">{formatSpan(Date.parse(run.endedAt) - Date.parse(startedAt))}</span>
      )}
      {tokensIn(usage) > 0 && (
        <span
          className="figure"
          title={`${formatCount(tokensIn(usage))} tokens in, ${formatCount(usage.outputTokens)} out`}
        >
          {formatSpent(spent)}
        </span>
      )}
      {tokensIn(usage) > 0 && <span className="figure">{percentCached(usage)} from cache</span>}
      <div className="run-actions">{actions}</div>
    </div>
  );
}
