import { Check, Flag, X } from "lucide-react";
import { type ReactElement, type ReactNode, useMemo } from "react";
import type { ToolItem } from "../../../src/client/index.js";
import { PLAN_TOOL, TODO_TOOL } from "../../../src/protocol/controls.js";
import { answersIn } from "../approvals/questions.js";
import { Badge } from "../components/badge.js";
import { Spinner } from "../components/button.js";
import { Fold } from "../components/fold.js";
import { Elapsed } from "../components/time.js";
import { Diff, DiffStat } from "../content/diff.js";
import { formatSpan, plural } from "../lib/format.js";
import { Checklist, todosIn } from "./todos.js";
import { Answers, Decision, editOf, inputBeforeEdit, Refusal, ToolInputView, ToolOutput } from "./tool-body.js";
import { subjectOf, textOf, toolIcon, toolLabel } from "./tools.js";

/** A longer edit begins folded. */
const MAX_OPEN_EDIT_LINES = 40;

function Outcome({ tool: { status, approval, inClient } }: { tool: ToolItem }): ReactElement {
  switch (status) {
    case "requested":
    case "running":
      return inClient ? <Badge tone="info">With the client</Badge> : <Spinner label="Running" />;
    case "succeeded":
      return <Check className="text-success" role="img" aria-label="Succeeded" />;
    case "failed":
      return <X className="text-danger" role="img" aria-label="Failed" />;
    case "waiting":
      return <Badge tone="warning">Waiting</Badge>;
    case "unknown":
      return <Badge tone="warning">Outcome unknown</Badge>;
    case "blocked":
      if (approval?.decision === "cancelled") return <Badge>Cancelled</Badge>;
      if (approval?.decision === "expired") return <Badge tone="warning">Expired</Badge>;
      return <Badge tone="danger">{approval?.decision === "deny" ? "Denied" : "Refused"}</Badge>;
  }
}

interface ToolCardProps {
  tool: ToolItem;
  folder: string;
  /** What its subagent said and did. */
  nested: ReactNode;
}

export function ToolCard({ tool, folder, nested }: ToolCardProps): ReactElement {
  const { toolName, input, diff, status, startedAt, durationMs, children } = tool;
  const edit = useMemo(() => editOf({ toolName, input, diff }), [toolName, input, diff]);
  const edited = useMemo(() => inputBeforeEdit(tool) !== undefined, [tool]);
  const count = (kind: string): number => edit?.filter((line) => line.kind === kind).length ?? 0;
  const Icon = toolIcon(toolName);
  const running = status === "running";
  const live = (running || status === "waiting") && (tool.output !== "" || children.length > 0);
  const shortEdit = edit !== undefined && edit.length <= MAX_OPEN_EDIT_LINES;

  const summary = (
    <>
      <Icon />
      <span className="tool-name truncate">{toolLabel(toolName)}</span>
      <code className="tool-subject truncate">{subjectOf(input, folder)}</code>
      {tool.tier === "notify" && <Flag role="img" aria-label="Flagged by the policy" />}
      {edited && <Badge tone="info">Edited</Badge>}
      {tool.rememberedFrom && <Badge>Remembered</Badge>}
      {children.length > 0 && <span className="figure wide-only">{plural(children.length, "step")}</span>}
      {edit && status === "succeeded" && <DiffStat additions={count("added")} deletions={count("removed")} />}
      {running && startedAt && <Elapsed since={startedAt} />}
      {!running && durationMs !== undefined && (
        <span className={`figure ${edited || tool.rememberedFrom ? "wide-only" : ""}`}>{formatSpan(durationMs)}</span>
      )}
      <span className="tool-state">
        <Outcome tool={tool} />
      </span>
    </>
  );
  return (
    <Fold
      className="tool strip"
      summary={summary}
      openByDefault={
        live ||
        shortEdit ||
        Boolean(tool.approval?.remark) ||
        toolName === "AskUserQuestion" ||
        (toolName === PLAN_TOOL && status === "succeeded") ||
        status === "blocked" ||
        status === "unknown"
      }
    >
      <Refusal blocked={tool.blocked} />
      {edit ? (
        <Diff lines={edit} path={textOf(input.file_path)} />
      ) : (
        <InputAndResult tool={tool} folder={folder} nested={nested} />
      )}
      {edit && status !== "succeeded" && <ToolOutput tool={tool} />}
      <Decision tool={tool} />
    </Fold>
  );
}

/** An input this short is whole in the card's heading, even on a phone. */
const SHORT_INPUT = /^.{1,24}$/;

function InputAndResult({ tool, folder, nested }: ToolCardProps): ReactElement {
  const { toolName, input, children } = tool;
  const answers = toolName === "AskUserQuestion" ? answersIn(input) : [];
  if (answers.length > 0 && tool.status !== "failed") return <Answers answers={answers} />;
  if (toolName === PLAN_TOOL) return <ToolInputView toolName={toolName} input={input} />;
  if (toolName === TODO_TOOL && tool.status === "succeeded") return <Checklist todos={todosIn(input)} />;
  const inHeading =
    (toolName === "Bash" || Object.keys(input).length === 1) && SHORT_INPUT.test(subjectOf(input, folder));
  const last = children.at(-1);
  const answered = tool.status === "succeeded" && last?.kind === "assistant";
  return (
    <>
      {children.length > 0 && <p className="muted verbatim">{textOf(input.prompt)}</p>}
      {children.length > 0 ? nested : !inHeading && <ToolInputView toolName={toolName} input={input} />}
      {!answered && <ToolOutput tool={tool} />}
    </>
  );
}
