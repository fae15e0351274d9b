import type { ReactElement } from "react";
import { formatAge, formatDuration, formatMoment } from "../lib/format.js";
import { useNow } from "../lib/hooks.js";

export function Age({ at }: { at: string }): ReactElement {
  return (
    <time dateTime={at} title={formatMoment(at)}>
      {formatAge(at, useNow(30_000))}
    </time>
  );
}

export function Elapsed({ since }: { since: string }): ReactElement {
  return <span className="figure">{formatDuration(useNow(1000) - Date.parse(since))}</span>;
}

export function TimeLeft({ until }: { until: string }): ReactElement {
  return (
    <time className="figure" dateTime={until} title={`Denied if nobody answers by ${formatMoment(until)}`}>
      {formatDuration(Date.parse(until) - useNow(1000))} left
    </time>
  );
}
