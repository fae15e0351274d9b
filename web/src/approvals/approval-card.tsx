import { Hand, MessageCircleQuestionMark, Pencil, Undo2 } from "lucide-react";
import type { ReactElement } from "react";
import type { PendingApproval } from "../../../src/client/index.js";
import { describeApprovers, excludesStarter } from "../../../src/protocol/approvers.js";
import { BOX_TOOLS } from "../../../src/protocol/box-tools.js";
import { planIn } from "../../../src/protocol/controls.js";
import { useMayAnswer } from "../api/rights.js";
import { Badge } from "../components/badge.js";
import { Button } from "../components/button.js";
import { Choice } from "../components/fields.js";
import { Sentence } from "../components/sentence.js";
import { Failure, Notice } from "../components/states.js";
import { TimeLeft } from "../components/time.js";
import { toolLabel } from "../conversation/tools.js";
import { baseName, relativeTo } from "../lib/format.js";
import { useKept } from "../lib/kept.js";
import { type Draft, fromDraft, isSameInput, toDraft } from "./draft.js";
import { GitCredential } from "./git-credential.js";
import { InputEditor } from "./input-editor.js";
import { PlanForm } from "./plan-form.js";
import { QuestionForm } from "./question-form.js";
import { type Question, questionsIn } from "./questions.js";
import { Request } from "./request.js";
import { type Answering, useAnswer } from "./use-answer.js";

interface CardProps {
  approval: PendingApproval;
  /** The workspace, against which paths are shown. */
  folder: string;
}

/** The workspace's whole path would bury the part of a scope that matters. */
function spellOut(scope: string, folder: string): string {
  const ending = ` in \`${folder}\``;
  if (scope.endsWith(ending)) return `Covers ${scope.slice(0, -ending.length)} in ${baseName(folder)}.`;
  return `Covers ${withShortPaths(scope, folder)}.`;
}

/** Shortens each quoted path to a file in the workspace. */
function withShortPaths(sentence: string, folder: string): string {
  return sentence.replace(/`([^`\s]+)`/g, (_, quoted: string) => `\`${relativeTo(folder, quoted)}\``);
}

function Grounds({ approval, folder }: CardProps): ReactElement {
  return (
    <div className="row">
      <p className="approval-reason">
        <Sentence text={withShortPaths(approval.reason, folder)} />
      </p>
      <Badge>Rule: {approval.rule}</Badge>
    </div>
  );
}

interface Entered {
  draft?: Draft;
  remember: boolean;
  lend: boolean;
  reason: string;
}

function DecisionForm({ approval, folder, answering }: CardProps & { answering: Answering }): ReactElement {
  const kept = useKept<Entered>(`approval.${approval.approvalId}`, { remember: false, lend: false, reason: "" });
  const { draft, remember, lend, reason } = kept.values;
  const setDraft = (next: Draft | undefined): void => kept.change({ draft: next });
  const editing = draft !== undefined;
  const edited = draft && fromDraft(draft, approval.input);
  const unfinished = editing && !edited;
  // The remotes and the scope that are spelled out are those of the original input, so an edit can have neither.
  const lacking = editing ? undefined : approval.gitCredentialFor;
  const useGitCredential = (lacking && lend) || undefined;
  const scope = editing || useGitCredential ? undefined : approval.rememberScope;

  function approve(): void {
    answering.send({
      decision: "approve",
      input: edited && !isSameInput(edited, approval.input) ? edited : undefined,
      reason: reason.trim() || undefined,
      remember: scope && remember ? "thread" : undefined,
      useGitCredential,
    });
  }

  return (
    <form
      className="stack"
      onChange={answering.dismissError}
      // A reason goes with either answer, so Enter in its field gives neither.
      onSubmit={(event) => event.preventDefault()}
    >
      <Grounds approval={approval} folder={folder} />
      {editing ? (
        <InputEditor original={approval.input} draft={draft} onChange={setDraft} />
      ) : (
        <Request approval={approval} folder={folder} />
      )}
      {lacking && <GitCredential remotes={lacking} checked={lend} onChange={kept.field("lend").onChange} />}
      {scope && (
        <Choice
          label="Remember for this thread"
          hint={<Sentence text={spellOut(scope, folder)} />}
          checked={remember}
          onChange={kept.field("remember").onChange}
        />
      )}
      <Failure error={answering.error} />
      <div className="approval-actions">
        <input
          className="input"
          aria-label="Reason"
          placeholder="A reason for the agent (optional)"
          maxLength={10_000}
          value={reason}
          onChange={(event) => kept.change({ reason: event.target.value })}
        />
        {!BOX_TOOLS.has(approval.toolName) && !excludesStarter(approval.approvers) && (
          <Button
            tone="quiet"
            icon={editing ? Undo2 : Pencil}
            onClick={() => {
              answering.dismissError();
              setDraft(editing ? undefined : toDraft(approval.input));
            }}
          >
            {editing ? "Discard edit" : "Edit"}
          </Button>
        )}
        <Button
          busy={answering.sending === "deny"}
          onClick={() => answering.send({ decision: "deny", reason: reason.trim() || undefined })}
        >
          Deny
        </Button>
        <Button tone="primary" disabled={unfinished} busy={answering.sending === "approve"} onClick={approve}>
          Approve
        </Button>
      </div>
    </form>
  );
}

/** For someone who may not answer. */
function Onlooker({ approval, folder, questions }: CardProps & { questions: Question[] }): ReactElement {
  return (
    <div className="stack">
      {questions.map(({ question }) => (
        <strong key={question}>{question}</strong>
      ))}
      {questions.length === 0 && <Grounds approval={approval} folder={folder} />}
      {questions.length === 0 && <Request approval={approval} folder={folder} />}
      {!describeApprovers(approval) && (
        <small>
          Answering takes the <code>approve</code> scope.
        </small>
      )}
    </div>
  );
}

export function ApprovalCard({ approval, folder }: CardProps): ReactElement {
  const answering = useAnswer(approval.approvalId);
  const questions = approval.toolName === "AskUserQuestion" ? questionsIn(approval.input) : [];
  const mayAnswer = useMayAnswer(approval);
  const who = describeApprovers(approval);
  const asks = questions.length > 0;
  const plan = planIn(approval);
  const title =
    asks || plan
      ? `The agent has a ${asks ? "question" : "plan"}`
      : `${toolLabel(approval.toolName)} needs ${mayAnswer ? "your " : ""}approval`;
  return (
    <article className="approval" aria-label={title}>
      <header>
        {asks ? <MessageCircleQuestionMark /> : <Hand />}
        <h2>{title}</h2>
        <TimeLeft until={approval.expiresAt} />
      </header>
      {who && <Notice>{who}</Notice>}
      {!mayAnswer && <Onlooker approval={approval} folder={folder} questions={questions} />}
      {mayAnswer && asks && (
        <QuestionForm approvalId={approval.approvalId} questions={questions} answering={answering} />
      )}
      {mayAnswer && plan && <PlanForm approvalId={approval.approvalId} plan={plan} answering={answering} />}
      {mayAnswer && !asks && !plan && <DecisionForm approval={approval} folder={folder} answering={answering} />}
    </article>
  );
}
