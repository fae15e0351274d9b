import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactElement } from "react";
import type { Automation } from "../../../../src/client/index.js";
import type { AutomationFields } from "../../../../src/protocol/automations.js";
import { fieldsOf } from "../../../../src/util/automations.js";
import { client, refresh } from "../../api/client.js";
import { useDefaultAgent, useDefaultFolder } from "../../api/defaults.js";
import { useMay } from "../../api/rights.js";
import { FormDialog } from "../../components/dialog.js";
import { Choice, type Option, Select, TextField } from "../../components/fields.js";
import { AgentPicker, WorkspacePicker } from "../../components/pickers.js";
import { labelOf } from "../../lib/format.js";
import { type Kept, useKept } from "../../lib/kept.js";
import { href, navigate } from "../../lib/router.js";
import { createStore } from "../../lib/store.js";
import { type Draft, draftOf, fieldsFrom } from "./draft.js";

/** Only in memory, and only until its automation's screen is left. */
export const newSecret = createStore<{ automationId: string; secret: string } | undefined>(undefined);

const TRIGGERS: Option<Draft["trigger"]>[] = [
  { value: "cron", label: "On a schedule" },
  { value: "webhook", label: "On a signed webhook" },
  { value: "forge", label: "On a repository's issues and reviews" },
];
const PLACES: Option<Draft["place"]>[] = [
  { value: "none", label: "In the workspace itself" },
  { value: "branch", label: "On its own branch" },
  { value: "pullRequest", label: "On its own branch, with a pull request" },
];

function TriggerFields({ kept }: { kept: Kept<Draft> }): ReactElement {
  const { trigger } = kept.values;
  const mayUseForge = useMay("admin", { everywhere: true });
  const options = TRIGGERS.filter(({ value }) => value !== "forge" || mayUseForge || value === trigger);
  return (
    <>
      <Select label="Starts" options={options} {...kept.field("trigger")} />
      {trigger === "cron" && (
        <div className="automation-pair">
          <TextField
            required
            mono
            label="Schedule"
            placeholder="0 3 * * *"
            hint="Minute, hour, day, month, weekday."
            {...kept.field("on.cron")}
          />
          <TextField label="Time zone" placeholder="UTC" {...kept.field("on.timezone")} />
        </div>
      )}
      {trigger === "forge" && (
        <div className="automation-pair">
          <TextField
            required
            label="Repository"
            placeholder="https://github.com/team/shop"
            {...kept.field("on.forge")}
          />
          <TextField label="Label" hint="Adding it to an issue starts work." {...kept.field("on.label")} />
        </div>
      )}
    </>
  );
}

function WorkFields({ kept }: { kept: Kept<Draft> }): ReactElement {
  const { workingDirectory, flow, inputs, trigger } = kept.values;
  const listed = useQuery({
    queryKey: ["flows", workingDirectory],
    queryFn: () => client.flows.list({ workingDirectory: workingDirectory || undefined }),
  });
  const flows = listed.data?.items ?? [];
  const chosen = flows.find(({ key }) => key === flow);
  const options = [
    { value: "", label: "A prompt" },
    ...(flow && !chosen ? [{ value: flow, label: `Flow: ${flow}` }] : []),
    ...flows.map(({ key, title }) => ({ value: key, label: `Flow: ${title}` })),
  ];
  const delivered =
    trigger !== "cron" && Object.entries(chosen?.inputs ?? {}).find(([, input]) => input.default === undefined)?.[0];
  return (
    <>
      <Select label="Runs" options={options} value={flow} onChange={(key) => kept.change({ flow: key, inputs: {} })} />
      {!flow && <TextField required label="Prompt" rows={4} {...kept.field("prompt")} />}
      {Object.entries(chosen?.inputs ?? {}).map(([name, input]) => (
        <TextField
          key={name}
          name={`inputs.${name}`}
          label={labelOf(name)}
          hint={name === delivered ? "If you leave it blank, it gets what is delivered." : input.description}
          placeholder={input.default}
          rows={2}
          value={inputs[name] ?? ""}
          onChange={(value) => kept.change({ inputs: { ...inputs, [name]: value } })}
        />
      ))}
    </>
  );
}

/** With no `automation`, it makes one. */
export function EditDialog({ automation, onClose }: { automation?: Automation; onClose(): void }): ReactElement {
  const blank: AutomationFields = {
    on: {},
    workingDirectory: useDefaultFolder(),
    agent: useDefaultAgent(),
    isolation: "branch",
  };
  const before = automation ? fieldsOf(automation) : blank;
  const kept = useKept(`automation.${automation?.automationId ?? "new"}`, draftOf(automation?.name ?? "", before));
  const mayPropose = useMay("approve");
  const save = useMutation({
    async mutationFn() {
      const fields = fieldsFrom(kept.values, before);
      return automation
        ? client.automations.update(automation.automationId, fields)
        : client.automations.create({ name: kept.values.name.trim(), ...fields });
    },
    onSuccess({ automationId, secret }) {
      kept.forget();
      if (secret) newSecret.set({ automationId, secret });
      void refresh("automations");
      navigate(href(["automations", automationId]));
      onClose();
    },
  });
  const places = PLACES.filter(({ value }) => value !== "pullRequest" || mayPropose || value === kept.values.place);
  return (
    <FormDialog
      title={automation ? `Edit ${automation.name}` : "New automation"}
      submitLabel="Save"
      action={save}
      kept={kept}
      fieldOf={{ automation_exists: "name", no_forge: "on.forge" }}
      onSubmit={() => save.mutate()}
      onClose={onClose}
    >
      {!automation && <TextField required label="Name" maxLength={64} {...kept.field("name")} />}
      <TriggerFields kept={kept} />
      <div className="automation-pair">
        <WorkspacePicker none="No workspace" {...kept.field("workingDirectory")} />
        <AgentPicker {...kept.field("agent")} />
      </div>
      <WorkFields kept={kept} />
      {kept.values.workingDirectory && <Select label="Works" options={places} {...kept.field("place")} />}
      <div className="automation-pair">
        <TextField label="Dollars for a firing" placeholder="5" inputMode="decimal" {...kept.field("maxBudgetUsd")} />
        <TextField
          label="Dollars for a day"
          placeholder="Ten times that"
          inputMode="decimal"
          {...kept.field("dailyBudgetUsd")}
        />
      </div>
      <Choice
        label="Deny what needs a person, and do not wait"
        checked={kept.values.unattended}
        onChange={(unattended) => kept.change({ unattended })}
      />
    </FormDialog>
  );
}
