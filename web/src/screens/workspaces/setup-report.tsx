import { useQuery } from "@tanstack/react-query";
import type { ReactElement } from "react";
import { client } from "../../api/client.js";
import { Badge } from "../../components/badge.js";

const STATUSES = {
  skipped: { tone: "warning", label: "Not used" },
  used: { tone: "success", label: "In use" },
  on_demand: { tone: "neutral", label: "On demand" },
} as const;

function placeOf({ plugin, file, line }: { plugin?: string; file: string; line?: number }): string {
  const place = line ? `${file}:${line}` : file;
  if (plugin === undefined) return place;
  return file === "." ? `Plugin ${plugin}` : `${plugin}: ${place}`;
}

/** What Longrein makes of the workspace's Claude Code files, and of the operator's plugins. With neither, nothing is shown. */
export function SetupReport({ workspace }: { workspace: string }): ReactElement | null {
  const { data } = useQuery({
    queryKey: ["workspaces", "setup", workspace],
    queryFn: () => client.workspaces.setup(workspace),
  });
  if (!data?.items.length) return null;
  const skipped = data.items.filter(({ status }) => status === "skipped");
  const others = data.items.filter(({ status }) => status !== "skipped");
  return (
    <details className="card rows">
      <summary className="list-row">
        <strong className="grow">Claude Code set-up</strong>
        <Badge>{data.trusted ? "Trusted" : "Not trusted"}</Badge>
        <Badge tone="success">{others.length} in use</Badge>
        {skipped.length > 0 && <Badge tone="warning">{skipped.length} not used</Badge>}
      </summary>
      {[...skipped, ...others].map(({ plugin, file, line, status, detail }) => (
        <div className="list-row" key={`${plugin}:${file}:${line}:${detail}`}>
          <div className="grow">
            <code className="block truncate">{placeOf({ plugin, file, line })}</code>
            <small className="block">{detail}</small>
          </div>
          <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>
        </div>
      ))}
    </details>
  );
}
