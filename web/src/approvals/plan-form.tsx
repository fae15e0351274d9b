import { Pencil, Undo2 } from "lucide-react";
import type { ReactElement } from "react";
import { MAX_PLAN_LENGTH } from "../../../src/protocol/controls.js";
import { Button } from "../components/button.js";
import { TextField } from "../components/fields.js";
import { Failure } from "../components/states.js";
import { Markdown } from "../content/markdown.js";
import { revealed } from "../content/unseen.js";
import { useKept } from "../lib/kept.js";
import type { Answering } from "./use-answer.js";

interface PlanFormProps {
  approvalId: string;
  plan: string;
  answering: Answering;
}

export function PlanView({ plan }: { plan: string }): ReactElement {
  return <Markdown text={revealed(plan)} />;
}

function problemIn(plan: string): string | false {
  if (plan.trim() === "") return "The plan is empty.";
  return plan.length > MAX_PLAN_LENGTH && `A plan may have ${MAX_PLAN_LENGTH} characters, and this has ${plan.length}.`;
}

export function PlanForm({ approvalId, plan, answering }: PlanFormProps): ReactElement {
  const kept = useKept<{ edited?: string; reason: string }>(`approval.${approvalId}`, { reason: "" });
  const { edited } = kept.values;
  const reason = kept.values.reason.trim() || undefined;
  const editing = edited !== undefined;
  const problem = editing && problemIn(edited);
  return (
    <form className="stack" onChange={answering.dismissError} onSubmit={(event) => event.preventDefault()}>
      {editing ? (
        <TextField
          mono
          rows={12}
          label="The plan"
          value={edited}
          problem={problem}
          onChange={(text) => kept.change({ edited: text })}
        />
      ) : (
        <PlanView plan={plan} />
      )}
      <Failure error={answering.error} />
      <div className="approval-actions">
        <input
          className="input"
          aria-label="What to change"
          placeholder="What to change, or to keep in mind (optional)"
          maxLength={10_000}
          value={kept.values.reason}
          onChange={(event) => kept.change({ reason: event.target.value })}
        />
        <Button
          tone="quiet"
          icon={editing ? Undo2 : Pencil}
          onClick={() => kept.change({ edited: editing ? undefined : plan })}
        >
          {editing ? "Discard edit" : "Edit"}
        </Button>
        {/* A refusal carries no plan, so an edit would be lost with it. */}
        {!editing && (
          <Button busy={answering.sending === "deny"} onClick={() => answering.send({ decision: "deny", reason })}>
            Keep planning
          </Button>
        )}
        <Button
          tone="primary"
          disabled={problem !== false}
          busy={answering.sending === "approve"}
          onClick={() =>
            answering.send({
              decision: "approve",
              reason,
              input: editing && edited !== plan ? { plan: edited } : undefined,
            })
          }
        >
          Accept
        </Button>
      </div>
    </form>
  );
}
