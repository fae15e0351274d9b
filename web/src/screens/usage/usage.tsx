import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { CalendarDays, ChartColumn } from "lucide-react";
import type { ReactElement } from "react";
import type { UsageRow } from "../../../../src/client/index.js";
import { percentCached, tokensIn } from "../../../../src/protocol/cache-share.js";
import type { UsageQuery } from "../../../../src/protocol/overview.js";
import { addSpent, NOTHING_SPENT } from "../../../../src/util/spent.js";
import { client } from "../../api/client.js";
import { useInfo } from "../../api/queries.js";
import { Select } from "../../components/fields.js";
import { useChoiceFilter } from "../../components/filters.js";
import { Page } from "../../components/page.js";
import { Scroller } from "../../components/scroller.js";
import { StartThreadLink } from "../../components/start-thread-link.js";
import { EmptyState, Loaded } from "../../components/states.js";
import { formatCount, formatSpent } from "../../lib/format.js";
import type { ScreenProps } from "../../lib/router.js";
import { CostChart } from "./chart.js";

const DAY_MS = 86_400_000;
const PERIODS = ["7", "30", "90"].map((value) => ({ value, label: `Last ${value} days` }));

type Figures = Pick<UsageRow, "runs" | "usage" | "costUsd" | "unpricedTokens">;

const MEASURES = [
  { name: "Cost", of: formatSpent },
  { name: "Runs", of: ({ runs }: Figures): string => formatCount(runs) },
  { name: "Tokens in", of: ({ usage }: Figures): string => formatCount(tokensIn(usage)) },
  { name: "From cache", of: ({ usage }: Figures): string => percentCached(usage) },
  { name: "Tokens out", of: ({ usage }: Figures): string => formatCount(usage.outputTokens) },
];

function totalOf(rows: readonly Figures[]): Figures {
  return { ...rows.reduce(addSpent, NOTHING_SPENT), runs: rows.reduce((sum, { runs }) => sum + runs, 0) };
}

function lastDays(count: number): string[] {
  const first = Date.now() - (count - 1) * DAY_MS;
  return Array.from({ length: count }, (_, index) => new Date(first + index * DAY_MS).toISOString().slice(0, 10));
}

function useUsage(query: UsageQuery): UseQueryResult<UsageRow[]> {
  return useQuery({ queryKey: ["usage", query], queryFn: async () => (await client.usage(query)).items });
}

function GroupTable({ heading, rows }: { heading: string; rows: UsageRow[] }): ReactElement {
  return (
    <Scroller className="card">
      <table className="table">
        <thead>
          <tr>
            <th>{heading}</th>
            {MEASURES.map(({ name }) => (
              <th key={name} className="figure">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.key}>
              <td>{row.key || <span className="muted">None</span>}</td>
              {MEASURES.map(({ name, of }) => (
                <td key={name} className="figure">
                  {of(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export default function Usage({ query }: ScreenProps): ReactElement {
  const period = useChoiceFilter("days", PERIODS, "30");
  const days = lastDays(Number(period.value));
  const { tenant } = query;
  const byDay = useUsage({ groupBy: "day", from: days[0], tenant });
  const byAgent = useUsage({ groupBy: "agent", from: days[0], tenant });
  const byUser = useUsage({ groupBy: "user", from: days[0], tenant }).data;
  const byTenant = useUsage({ groupBy: "tenant", from: days[0], tenant }).data;
  const isOfAll = !useInfo().data?.caller.tenant && !tenant;

  function report(rows: UsageRow[]): ReactElement {
    if (rows.length === 0) {
      return (
        <EmptyState icon={ChartColumn} title="No runs in this period" action={<StartThreadLink />}>
          A run's cost is counted when it ends.
        </EmptyState>
      );
    }
    return (
      <>
        <dl className="stats">
          {MEASURES.map(({ name, of }) => (
            <div key={name} className="card padded">
              <dt>{name}</dt>
              <dd>{of(totalOf(rows))}</dd>
            </div>
          ))}
        </dl>
        <section className="card padded stack">
          <h2>Cost by day</h2>
          <CostChart days={days} rows={rows} />
        </section>
        <Loaded query={byAgent}>{(agents) => <GroupTable heading="Agent" rows={agents} />}</Loaded>
        {isOfAll && byTenant?.some(({ key }) => key) && <GroupTable heading="Tenant" rows={byTenant} />}
        {byUser?.some(({ key }) => key) && <GroupTable heading="User" rows={byUser} />}
      </>
    );
  }

  return (
    <Page
      title={tenant ? `Usage of ${tenant}` : "Usage"}
      description="What runs cost, as the engine estimates it. Days are in UTC."
      actions={<Select label="Period" icon={CalendarDays} {...period} />}
    >
      <Loaded query={byDay}>{report}</Loaded>
    </Page>
  );
}
