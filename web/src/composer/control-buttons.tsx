import { ClipboardList, SlidersHorizontal } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { AgentSummary } from "../../../src/client/index.js";
import { EFFORTS, type Effort, MAX_TURNS, MODEL_NAME } from "../../../src/protocol/controls.js";
import { describeControls, turnsIn } from "../../../src/util/typed-controls.js";
import { useAgents } from "../api/queries.js";
import { Button } from "../components/button.js";
import { FormDialog } from "../components/dialog.js";
import { Select, TextField } from "../components/fields.js";
import type { Controls } from "./use-controls.js";

const TITLE = "Model, effort and turn limit";
const USUAL_MODELS = ["opus", "sonnet", "haiku"];
/** No model has such a name. */
const ANOTHER = "?";

interface ControlsDialogProps {
  controls: Controls;
  agent: AgentSummary | undefined;
  onClose(): void;
}

function ControlsDialog({ controls: { values, set }, agent, onClose }: ControlsDialogProps): ReactElement {
  const [model, setModel] = useState(values.model ?? "");
  const [typedModel, setTypedModel] = useState("");
  const [effort, setEffort] = useState<Effort | "">(values.effort ?? "");
  const [turns, setTurns] = useState(String(values.maxTurns ?? ""));
  const others = (agent?.models ?? USUAL_MODELS).filter((name) => name !== agent?.model);
  const agents = (own: string | undefined): string => (own ? `The agent's own (${own})` : "The agent's own");
  const models = [
    { value: "", label: agents(agent?.model) },
    ...[...new Set([...others, values.model ?? []].flat())].map((name) => ({ value: name, label: name })),
    ...(agent?.models ? [] : [{ value: ANOTHER, label: "Another…" }]),
  ];

  function save(): void {
    const name = model === ANOTHER ? typedModel.trim() : model;
    set({ ...values, model: name || undefined, effort: effort || undefined, maxTurns: turnsIn(turns) });
    onClose();
  }

  return (
    <FormDialog
      title={TITLE}
      submitLabel="Done"
      action={{ isPending: false, error: null }}
      onSubmit={save}
      onClose={onClose}
    >
      <p className="muted">
        They hold for this thread from the next message on. After a change of model or effort, the conversation is paid
        for once more, as it is not in the cache.
      </p>
      <Select label="Model" value={model} options={models} onChange={setModel} />
      {model === ANOTHER && (
        <TextField
          mono
          required
          label="Model id"
          value={typedModel}
          problem={typedModel.trim() !== "" && !MODEL_NAME.test(typedModel.trim()) && "This is not a model's name."}
          onChange={setTypedModel}
        />
      )}
      <Select<Effort | "">
        label="Effort"
        value={effort}
        options={[{ value: "", label: agents(agent?.effort) }, ...EFFORTS.map((value) => ({ value, label: value }))]}
        onChange={setEffort}
      />
      <TextField
        label="Turn limit"
        inputMode="numeric"
        placeholder={agents(agent && String(agent.maxTurns))}
        hint="How many times a run may call the model before it stops and offers to go on."
        value={turns}
        problem={turns.trim() !== "" && !turnsIn(turns) && `Give a whole number from 1 to ${MAX_TURNS}.`}
        onChange={setTurns}
      />
    </FormDialog>
  );
}

export function ControlButtons({ controls, agentName }: { controls: Controls; agentName?: string }): ReactElement {
  const [open, setOpen] = useState(false);
  const agent = useAgents().data?.find(({ name }) => name === agentName);
  const { mode, ...others } = controls.values;
  const chosen = describeControls(others).join(", ");
  return (
    <>
      <Button
        small
        tone="quiet"
        icon={ClipboardList}
        aria-label="Plan first"
        title="Change nothing until you have accepted the agent's plan"
        aria-pressed={mode !== undefined}
        onClick={() => controls.set({ ...others, mode: mode ? undefined : "plan" })}
      >
        <span className={mode ? "" : "phone-hidden"}>Plan first</span>
      </Button>
      <Button
        small
        tone="quiet"
        className="chosen-controls"
        icon={SlidersHorizontal}
        title={TITLE}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        <span className="visually-hidden">{TITLE}: </span>
        <span className={`truncate ${chosen ? "" : "phone-hidden"}`}>{chosen || agent?.model}</span>
      </Button>
      {open && <ControlsDialog controls={controls} agent={agent} onClose={() => setOpen(false)} />}
    </>
  );
}
