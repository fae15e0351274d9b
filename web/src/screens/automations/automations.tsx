import { CalendarClock, ChevronRight, Plus } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { Automation } from "../../../../src/client/index.js";
import { triggerInWords } from "../../../../src/util/automations.js";
import { client } from "../../api/client.js";
import { usePages } from "../../api/queries.js";
import { Allowed } from "../../components/allowed.js";
import { Badge } from "../../components/badge.js";
import { Button } from "../../components/button.js";
import { Page } from "../../components/page.js";
import { EmptyState, Loaded, MoreButton } from "../../components/states.js";
import { formatMoment } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { EditDialog } from "./edit-dialog.js";
import { FiringStatus, RECHECK_MS } from "./firing.js";
import "./automations.css";

function Row({ automation }: { automation: Automation }): ReactElement {
  const { automationId, name, tenant, on, paused, nextTimes, lastRun } = automation;
  const facts = [
    tenant,
    automation.description,
    triggerInWords(on),
    nextTimes[0] && `next ${formatMoment(nextTimes[0])}`,
  ];
  return (
    <a className="list-row" href={href(["automations", automationId])}>
      <div className="grow automation-row">
        <div>
          <strong className="block truncate">{name}</strong>
          <small>{facts.filter(Boolean).join(" · ")}</small>
        </div>
        {paused && <Badge tone={paused.code === "manual" ? "neutral" : "danger"}>Paused</Badge>}
        {lastRun && <FiringStatus status={lastRun.status} />}
      </div>
      <ChevronRight />
    </a>
  );
}

export default function Automations(): ReactElement {
  const automations = usePages(["automations"], (cursor) => client.automations.list({ cursor }), {
    recheckMs: RECHECK_MS,
  });
  const [adding, setAdding] = useState(false);
  const actions = (
    <Allowed to="run">
      <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
        New automation
      </Button>
    </Allowed>
  );
  return (
    <Page title="Automations" description="Work that starts by itself." actions={actions}>
      <Loaded query={automations}>
        {(items) =>
          items.length === 0 ? (
            <EmptyState icon={CalendarClock} title="No automations yet">
              One runs a prompt or a flow on a schedule, on a webhook, or when an issue is labelled.
            </EmptyState>
          ) : (
            <div className="card rows">
              {items.map((automation) => (
                <Row key={automation.automationId} automation={automation} />
              ))}
            </div>
          )
        }
      </Loaded>
      <MoreButton query={automations}>Show more</MoreButton>
      {adding && <EditDialog onClose={() => setAdding(false)} />}
    </Page>
  );
}
