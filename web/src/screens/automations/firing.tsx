import type { ReactElement } from "react";
import type { Firing } from "../../../../src/client/index.js";
import { Status } from "../../components/status.js";
import { formatCost, formatMoment } from "../../lib/format.js";
import { href } from "../../lib/router.js";

/** The server announces no firing that has yet to get a thread. */
export const RECHECK_MS = 3000;

const CAUSES: Record<Firing["cause"], string> = {
  schedule: "On schedule",
  manual: "Run by hand",
  webhook: "Webhook",
  label: "Label",
  mention: "Mention",
  review: "Review",
  check: "Failed check",
};

export function FiringStatus({ status }: Pick<Firing, "status">): ReactElement {
  if (status === "pending") return <Status status="queued" label="Pending" />;
  if (status === "skipped") return <Status status="idle" label="Skipped" />;
  if (status === "missed") return <Status status="idle" label="Missed" />;
  return status === "ignored" ? <Status status="idle" label="Ignored" /> : <Status status={status} />;
}

function OutsideLink({ url, children }: { url: string; children: string }): ReactElement {
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

export function FiringRow({ firing }: { firing: Firing }): ReactElement {
  const { firedAt, cause, by, url, status, threadId, flowRunId, pullRequestUrl, costUsd, problem } = firing;
  const facts = [CAUSES[cause], by, costUsd > 0 && formatCost(costUsd)];
  return (
    <li className="list-row automation-row">
      <div>
        <strong className="block">
          <time dateTime={firedAt}>{formatMoment(firedAt)}</time>
        </strong>
        <small className="block">{facts.filter(Boolean).join(" · ")}</small>
        {problem && <small className={`block ${status === "failed" ? "text-danger" : ""}`}>{problem.message}</small>}
      </div>
      {url && url !== pullRequestUrl && (
        <OutsideLink url={url}>{cause === "label" || cause === "mention" ? "Issue" : "Pull request"}</OutsideLink>
      )}
      {pullRequestUrl && <OutsideLink url={pullRequestUrl}>Pull request</OutsideLink>}
      {flowRunId && <a href={href(["flows", "runs", flowRunId])}>Flow</a>}
      {threadId && <a href={href(["threads", threadId])}>Thread</a>}
      <FiringStatus status={status} />
    </li>
  );
}
