import type { ReactNode } from "react";
import type { ToolItem } from "../../../src/client/index.js";
import { planIn } from "../../../src/protocol/controls.js";
import type { ToolInput } from "../../../src/protocol/events.js";
import { shorten } from "../../../src/util/text.js";
import { isSameInput } from "../approvals/draft.js";
import { PlanView } from "../approvals/plan-form.js";
import { Scroller } from "../components/scroller.js";
import { Sentence } from "../components/sentence.js";
import { Notice } from "../components/states.js";
import { CodeBlock, JsonBlock } from "../content/code.js";
import { compareTexts, type DiffLine, readPatch } from "../content/patch.js";
import { plainOutput } from "../content/terminal.js";
import { textOf } from "./tools.js";

const MAX_OUTPUT_LENGTH = 200_000;

/** For Write and Edit: the change that was made, or until that is known, the one that the input asks for. */
export function editOf({
  toolName,
  input,
  diff,
}: Pick<ToolItem, "toolName" | "input" | "diff">): DiffLine[] | undefined {
  if (diff && (toolName === "Write" || toolName === "Edit")) return readPatch(diff);
  if (toolName === "Write") return compareTexts("", textOf(input.content));
  if (toolName === "Edit") return compareTexts(textOf(input.old_string), textOf(input.new_string));
  return undefined;
}

export function ToolInputView({ toolName, input }: Pick<ToolItem, "toolName" | "input">): ReactNode {
  const plan = planIn({ toolName, input });
  if (plan) return <PlanView plan={plan} />;
  if (toolName === "Bash") return <CodeBlock wrap language="bash" code={textOf(input.command)} />;
  return Object.keys(input).length > 0 && <JsonBlock value={input} />;
}

export function ToolOutput({ tool: { status, output } }: { tool: ToolItem }): ReactNode {
  const text = plainOutput(shorten(output, MAX_OUTPUT_LENGTH));
  if (status === "unknown") return <Notice tone="warning">{text}</Notice>;
  if (!text) return status === "succeeded" && <p className="muted">No output.</p>;
  if (status !== "running") return <CodeBlock wrap code={text} />;
  return (
    <Scroller className="live-output">
      <pre className="verbatim">{text}</pre>
    </Scroller>
  );
}

export function Answers({ answers }: { answers: [question: string, answer: string][] }): ReactNode {
  return answers.map(([question, answer]) => (
    <p key={question} className="verbatim">
      <span className="muted block">{question}</span>
      {answer}
    </p>
  ));
}

export function Refusal({ blocked }: Pick<ToolItem, "blocked">): ReactNode {
  return (
    blocked && (
      <Notice tone="danger">
        <Sentence text={blocked.reason} />
        {blocked.rule && (
          <small className="block">
            Rule: <code>{blocked.rule}</code>
          </small>
        )}
      </Notice>
    )
  );
}

/** What the agent had asked for, if a person changed it before it ran. */
export function inputBeforeEdit({ toolName, input, approval }: ToolItem): ToolInput | undefined {
  // A question's answers are added to its input, and a running command may have asked about something else.
  if (toolName === "AskUserQuestion" || approval?.toolName !== toolName) return undefined;
  return isSameInput(approval.input, input) ? undefined : approval.input;
}

export function Decision({ tool }: { tool: ToolItem }): ReactNode {
  const { toolName, approval, rememberedFrom } = tool;
  if (rememberedFrom)
    return <p className="muted">Nobody was asked: an earlier approval by {rememberedFrom} covers it.</p>;
  if (approval?.decision === "deny") return <p className="muted">Denied by {approval.by}.</p>;
  if (approval?.decision !== "approve") return null;
  const original = inputBeforeEdit(tool);
  const verb = toolName === "AskUserQuestion" ? "Answered" : original ? "Edited and approved" : "Approved";
  return (
    <>
      <p className="muted verbatim">
        {verb} by {approval.by}
        {approval.remark ? `: ${approval.remark}` : "."}
        {original && <span className="block">The agent had asked for this instead:</span>}
      </p>
      {original && <ToolInputView toolName={toolName} input={original} />}
    </>
  );
}
