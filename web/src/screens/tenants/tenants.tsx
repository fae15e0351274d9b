import { Building2, Plus } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { Tenant } from "../../../../src/protocol/tenants.js";
import { client } from "../../api/client.js";
import { usePages } from "../../api/queries.js";
import { useIsOperator } from "../../api/rights.js";
import { Button } from "../../components/button.js";
import { Page } from "../../components/page.js";
import { EmptyState, Loaded, MoreButton } from "../../components/states.js";
import { formatCost, plural } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { DeleteDialog, LimitsDialog, TokenDialog } from "./dialogs.js";

function spending({ limits, spent }: Tenant): string {
  const of = (cost: number, budget: number | null): string =>
    formatCost(cost) + (budget === null ? "" : ` of ${formatCost(budget)}`);
  return `${of(spent.todayUsd, limits.dailyBudgetUsd)} today · ${of(spent.thisMonthUsd, limits.monthlyBudgetUsd)} this month`;
}

function Card({ tenant }: { tenant: Tenant }): ReactElement {
  const [dialog, setDialog] = useState<"token" | "limits" | "delete">();
  const close = (): void => setDialog(undefined);
  const isOperator = useIsOperator();
  const { name, limits, deleting } = tenant;
  return (
    <li className="card padded stack tight">
      <h2 className="truncate">{name}</h2>
      <p>
        <a href={href(["usage"], { tenant: name })}>{spending(tenant)}</a>
      </p>
      <p className="muted">
        {deleting ? "Partly deleted. Delete it again to finish." : `Up to ${plural(limits.runsAtOnce, "run")} at once`}
      </p>
      {isOperator && (
        <div className="row">
          <Button small onClick={() => setDialog("token")}>
            New token
          </Button>
          <Button small onClick={() => setDialog("limits")}>
            Limits
          </Button>
          <Button small onClick={() => setDialog("delete")}>
            Delete
          </Button>
        </div>
      )}
      {dialog === "token" && <TokenDialog tenant={name} onClose={close} />}
      {dialog === "limits" && <LimitsDialog tenant={tenant} onClose={close} />}
      {dialog === "delete" && <DeleteDialog tenant={name} onClose={close} />}
    </li>
  );
}

export default function Tenants(): ReactElement {
  const tenants = usePages(["tenants"], (cursor) => client.tenants.list({ cursor }));
  const [adding, setAdding] = useState(false);
  const add = useIsOperator() && (
    <Button icon={Plus} onClick={() => setAdding(true)}>
      New tenant
    </Button>
  );
  return (
    <Page title="Tenants" description="Each has its own threads, files and budget, and sees no other's." actions={add}>
      <Loaded query={tenants}>
        {(all) =>
          all.length === 0 ? (
            <EmptyState icon={Building2} title="No tenants">
              A tenant exists from its first token.
            </EmptyState>
          ) : (
            <ul className="stack plain-list">
              {all.map((tenant) => (
                <Card key={tenant.name} tenant={tenant} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <MoreButton query={tenants}>Show more tenants</MoreButton>
      {adding && <TokenDialog onClose={() => setAdding(false)} />}
    </Page>
  );
}
