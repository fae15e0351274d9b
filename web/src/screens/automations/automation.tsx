import { useMutation, useQuery } from "@tanstack/react-query";
import { Pause, Pencil, Play, Trash2, Zap } from "lucide-react";
import { Fragment, type ReactElement, type ReactNode, useEffect, useState } from "react";
import type { Automation } from "../../../../src/client/index.js";
import { budgetInWords, triggerInWords } from "../../../../src/util/automations.js";
import { client, refresh } from "../../api/client.js";
import { useInfo, usePages } from "../../api/queries.js";
import { useMay } from "../../api/rights.js";
import { sendOnce } from "../../api/send-once.js";
import { Button, CopyButton, IconButton } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { Choice } from "../../components/fields.js";
import { Page } from "../../components/page.js";
import { Loaded, MoreButton, Notice } from "../../components/states.js";
import { toastError } from "../../components/toasts.js";
import { baseName, formatCost, formatMoment } from "../../lib/format.js";
import { href, navigate, type ScreenProps } from "../../lib/router.js";
import { useStore } from "../../lib/store.js";
import { EditDialog, newSecret } from "./edit-dialog.js";
import { FiringRow, RECHECK_MS } from "./firing.js";
import "./automations.css";

interface Props {
  automation: Automation;
}

function DeleteDialog({ automation, onClose }: Props & { onClose(): void }): ReactElement {
  const remove = useMutation({
    mutationFn: () => client.automations.delete(automation.automationId),
    onSuccess: () => navigate(href(["automations"])),
  });
  return (
    <FormDialog
      danger
      title={`Delete ${automation.name}?`}
      submitLabel="Delete"
      action={remove}
      onSubmit={remove.mutate}
      onClose={onClose}
    >
      <p>It stops firing, and its list of runs goes. Its threads stay.</p>
    </FormDialog>
  );
}

function Actions({ automation }: Props): ReactNode {
  const { automationId: id, paused, pullRequest, source, createdBy } = automation;
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const [mayRun, mayApprove, isAdmin] = [useMay("run"), useMay("approve"), useMay("admin")];
  const mayChange = (useInfo().data?.caller.name === createdBy || isAdmin) && source !== "file";
  const mayFire = mayApprove || !pullRequest;
  const afterwards = { onSuccess: (): Promise<void> => refresh("automations"), onError: toastError };
  const run = useMutation({
    mutationFn: () => sendOnce(`automation.${id}`, (idempotencyKey) => client.automations.run(id, { idempotencyKey })),
    ...afterwards,
  });
  const toggle = useMutation({ mutationFn: () => client.automations[paused ? "resume" : "pause"](id), ...afterwards });
  if (!mayRun) return null;
  return (
    <>
      {mayChange && <IconButton label="Delete" icon={Trash2} onClick={() => setDialog("delete")} />}
      {mayChange && source === "api" && <IconButton label="Edit" icon={Pencil} onClick={() => setDialog("edit")} />}
      {(mayFire || !paused) && (
        <Button icon={paused ? Play : Pause} busy={toggle.isPending} onClick={() => toggle.mutate()}>
          {paused ? "Resume" : "Pause"}
        </Button>
      )}
      {mayFire && (
        <Button tone="primary" icon={Zap} busy={run.isPending} onClick={() => run.mutate()}>
          Run now
        </Button>
      )}
      {dialog === "edit" && <EditDialog automation={automation} onClose={() => setDialog(undefined)} />}
      {dialog === "delete" && <DeleteDialog automation={automation} onClose={() => setDialog(undefined)} />}
    </>
  );
}

function Copyable({ text, label }: { text: string; label: string }): ReactElement {
  return (
    <span className="automation-copy">
      <code>{text}</code>
      <CopyButton text={text} label={label} />
    </span>
  );
}

function Facts({ automation }: Props): ReactElement {
  const {
    workingDirectory,
    agent = "default",
    prompt,
    flow,
    isolation,
    pullRequest,
    nextTimes,
    triggerPath,
    budget,
    createdBy,
  } = automation;
  const place = pullRequest ? "on a branch, with a pull request" : isolation === "branch" && "on a branch";
  const facts: Record<string, ReactNode> = {
    About: automation.description,
    "Next times": nextTimes.length > 0 && (
      <ul className="plain-list">
        {nextTimes.map((time) => (
          <li key={time}>
            <time dateTime={time}>{formatMoment(time)}</time>
          </li>
        ))}
        <li className="muted">In your time zone, {Intl.DateTimeFormat().resolvedOptions().timeZone}</li>
      </ul>
    ),
    Deliveries: triggerPath && (
      <Copyable text={new URL(`..${triggerPath}`, location.href).href} label="Copy the address" />
    ),
    Prompt: prompt && <span className="verbatim">{prompt}</span>,
    Flow: flow,
    Where: [workingDirectory ? baseName(workingDirectory) : "A new, empty folder", place].filter(Boolean).join(", "),
    Agent: agent,
    Budget: budgetInWords(budget, formatCost),
    From: createdBy === null ? "The settings file" : `${createdBy}, whose rights it has`,
  };
  return (
    <dl className="card padded facts">
      {Object.entries(facts).map(
        ([label, value]) =>
          value && (
            <Fragment key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

function Firings({ automation: { automationId, on } }: Props): ReactElement {
  const [only, setOnly] = useState<"ignored">();
  const firings = usePages(
    ["automations", automationId, "runs", only],
    (cursor) => client.automations.runs(automationId, { cursor, only }),
    { recheckMs: RECHECK_MS },
  );
  return (
    <section className="stack tight" aria-label="Past runs">
      <h2>Past runs</h2>
      {on.forge && (
        <Choice
          label="Show the events that were turned down"
          checked={only !== undefined}
          onChange={(checked) => setOnly(checked ? "ignored" : undefined)}
        />
      )}
      <Loaded query={firings}>
        {(items) =>
          items.length === 0 ? (
            <p className="muted">None yet.</p>
          ) : (
            <ul className="card rows plain-list">
              {items.map((firing) => (
                <FiringRow key={firing.firingId} firing={firing} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <MoreButton query={firings}>Show more</MoreButton>
    </section>
  );
}

export default function AutomationScreen({ params: { name = "" } }: ScreenProps): ReactElement {
  const query = useQuery({
    queryKey: ["automations", name],
    queryFn: () => client.automations.get(name),
    refetchInterval: RECHECK_MS,
  });
  const made = useStore(newSecret);
  useEffect(() => () => newSecret.set(undefined), []);
  return (
    <Loaded query={query}>
      {(automation) => (
        <Page
          title={automation.name}
          description={triggerInWords(automation.on)}
          back={{ href: href(["automations"]), label: "Automations" }}
          actions={<Actions automation={automation} />}
        >
          {made?.automationId === automation.automationId && (
            <Notice tone="warning" role="status">
              <strong className="block">Keep its signing secret now. It is not shown again.</strong>
              <Copyable text={made.secret} label="Copy the secret" />
            </Notice>
          )}
          {automation.paused && (
            <Notice tone={automation.paused.code === "manual" ? "neutral" : "danger"}>
              {automation.paused.message}
            </Notice>
          )}
          <Facts automation={automation} />
          <Firings automation={automation} />
        </Page>
      )}
    </Loaded>
  );
}
