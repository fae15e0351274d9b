import { useMutation, useQuery } from "@tanstack/react-query";
import { Download, FileDiff, GitPullRequest, Play, Square } from "lucide-react";
import { Fragment, type ReactElement, type ReactNode, useState } from "react";
import type { FlowRun } from "../../../../src/client/index.js";
import { client, refresh } from "../../api/client.js";
import { ApprovalCard } from "../../approvals/approval-card.js";
import { Allowed } from "../../components/allowed.js";
import { Button } from "../../components/button.js";
import { Page } from "../../components/page.js";
import { Scroller } from "../../components/scroller.js";
import { Sharing } from "../../components/sharing.js";
import { Loaded, Notice } from "../../components/states.js";
import { toastError } from "../../components/toasts.js";
import { baseName, formatCost, formatMoment, formatSpent, labelOf } from "../../lib/format.js";
import { href, type ScreenProps } from "../../lib/router.js";
import { BudgetDialog } from "./budget-dialog.js";
import { Graph } from "./graph.js";
import { FlowStatus, VisitStatus } from "./status.js";
import { Visit } from "./visit.js";
import "./flows.css";

const onSuccess = (): void => void refresh("flow-runs");

function Actions({ flowRun }: { flowRun: FlowRun }): ReactElement {
  const { flowRunId, status, endedAt, error, threadId, pullRequest, steps } = flowRun;
  const hasRewoundStep = [...new Map(steps.map((step) => [step.stepId, step])).values()].some((step) => step.rewound);
  const [raising, setRaising] = useState(false);
  const cancel = useMutation({ mutationFn: () => client.flows.cancel(flowRunId), onSuccess, onError: toastError });
  const resume = useMutation({
    mutationFn: () => client.flows.resume(flowRunId, { unattended: false }),
    onSuccess,
    onError: toastError,
  });
  return (
    <>
      {threadId && (
        <a className="button plain" href={href(["threads", threadId, "review"])}>
          <FileDiff /> Review
        </a>
      )}
      {pullRequest?.url && (
        <a className="button plain" href={pullRequest.url} target="_blank" rel="noreferrer">
          <GitPullRequest /> Pull request
        </a>
      )}
      <a className="button plain" href={`../flow-runs/${flowRunId}`} download={`flow-run-${flowRunId}.json`}>
        <Download /> Export
      </a>
      <Allowed to="run">
        {endedAt === null && (
          <Button icon={Square} busy={cancel.isPending} onClick={() => cancel.mutate()}>
            Stop
          </Button>
        )}
        {(status === "failed" || status === "cancelled" || (status === "completed" && hasRewoundStep)) && (
          <Button
            tone="primary"
            icon={Play}
            busy={resume.isPending}
            onClick={() => (error?.code === "budget_exceeded" ? setRaising(true) : resume.mutate())}
          >
            Resume
          </Button>
        )}
      </Allowed>
      {raising && <BudgetDialog flowRun={flowRun} onClose={() => setRaising(false)} />}
    </>
  );
}

function Approvals({ runId, folder }: { runId: string; folder: string }): ReactElement[] {
  const { data } = useQuery({
    queryKey: ["approvals", runId],
    queryFn: () => client.approvals.list({ runId, status: "pending" }),
  });
  return (data?.items ?? []).map((approval) => (
    <ApprovalCard key={approval.approvalId} approval={approval} folder={folder} />
  ));
}

function Inputs({ inputs }: Pick<FlowRun, "inputs">): ReactNode {
  const given = Object.entries(inputs).filter(([, value]) => value.trim() !== "");
  if (given.length === 0) return null;
  return (
    <Scroller className="flow-inputs">
      <dl className="facts">
        {given.map(([name, value]) => (
          <Fragment key={name}>
            <dt>{labelOf(name)}</dt>
            <dd className="verbatim">{value}</dd>
          </Fragment>
        ))}
      </dl>
    </Scroller>
  );
}

function StepDetail({ flowRun, stepId, pass }: { flowRun: FlowRun; stepId: string; pass: number }): ReactElement {
  const visits = flowRun.steps.filter((visit) => visit.stepId === stepId);
  const visit = visits[pass - 1] ?? visits.at(-1);
  const step = flowRun.flow.steps.find(({ id }) => id === stepId);
  return (
    <section className="card padded stack" aria-label={`Step ${stepId}`}>
      <div className="row">
        <h2 className="grow truncate">{stepId}</h2>
        {visit && <VisitStatus visit={visit} />}
      </div>
      {visits.length > 1 && (
        <nav className="tabs flow-tabs" aria-label="Passes">
          {visits.map((each, index) => (
            <a
              key={each.receipt.startedAt}
              aria-current={each === visit ? "page" : undefined}
              href={href(["flows", "runs", flowRun.flowRunId], { step: stepId, pass: `${index + 1}` })}
            >
              Pass {index + 1}
            </a>
          ))}
        </nav>
      )}
      {visit ? (
        <Visit visit={visit} folder={flowRun.cwd ?? flowRun.workingDirectory} />
      ) : (
        <dl className="facts">
          <dt>Role</dt>
          <dd className="flow-role">{step?.role}</dd>
          <dt>Tools</dt>
          <dd>{step?.tools ? step.tools.join(", ") || "None" : "All of the agent's"}</dd>
        </dl>
      )}
    </section>
  );
}

export default function FlowRunScreen({ params: { flowRunId = "" }, query }: ScreenProps): ReactElement {
  const found = useQuery({ queryKey: ["flow-runs", flowRunId], queryFn: () => client.flows.getRun(flowRunId) });
  const { data } = found;
  const description = data && (
    <span className="row">
      <FlowStatus flowRun={data} />
      <Sharing of={{ ...data, owner: data.startedBy }} share={(shared) => client.flows.update(flowRunId, { shared })} />
      {baseName(data.workingDirectory)} · Started by {data.startedBy}, {formatMoment(data.createdAt)} ·{" "}
      {formatSpent(data)}
      {data.maxBudgetUsd !== null && ` of ${formatCost(data.maxBudgetUsd)}`}
    </span>
  );
  return (
    <Page
      title={data?.title ?? "Flow run"}
      description={description}
      back={{ href: href(["flows"]), label: "Flows" }}
      actions={data && <Actions flowRun={data} />}
    >
      <Loaded query={found}>
        {(flowRun) => {
          const stepId = flowRun.flow.steps.find(({ id }) => id === query.step)?.id ?? flowRun.stepId;
          const waiting = flowRun.status === "waiting" && flowRun.steps.at(-1)?.runs.at(-1);
          return (
            <>
              {flowRun.error && <Notice tone="danger">{flowRun.error.message}</Notice>}
              {flowRun.pullRequest?.problem && <Notice tone="warning">{flowRun.pullRequest.problem.message}</Notice>}
              {waiting && <Approvals runId={waiting.runId} folder={flowRun.cwd ?? flowRun.workingDirectory} />}
              <Inputs inputs={flowRun.inputs} />
              <div className="flow-run">
                <Graph flowRun={flowRun} selected={stepId} />
                <StepDetail flowRun={flowRun} stepId={stepId} pass={Number(query.pass)} />
              </div>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
