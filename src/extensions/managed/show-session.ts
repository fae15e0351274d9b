import type { BetaManagedAgentsSession } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import type { Metadata } from "../../protocol/metadata.js";
import { now } from "../../store/schema.js";
import type { Spent } from "../../util/spent.js";
import { activeMsAt } from "./events/progress.js";
import { progressOf } from "./events/session-log.js";
import { sessionUsage } from "./events/usage.js";
import { sessionIdOf } from "./ids.js";
import { setupOf } from "./store/sessions.js";
import type { SessionRow } from "./store/tables.js";

export function showSession(row: SessionRow, metadata: Metadata, spent: Spent): BetaManagedAgentsSession {
  const { agent, environmentId, title, budget, resources, vaultIds } = setupOf(row);
  const { status, created_at, updated_at, archived_at, deployment_id } = row;
  const until = archived_at ?? now();
  const usage = sessionUsage(spent, activeMsAt(progressOf(row), until));
  return {
    id: sessionIdOf(row.thread_id),
    type: "session",
    status,
    agent,
    environment_id: environmentId,
    title,
    metadata,
    budget,
    resources,
    vault_ids: vaultIds,
    deployment_id,
    async_tools: { type: "disabled" },
    outcome_evaluations: [],
    usage,
    stats: {
      active_seconds: usage.active_seconds,
      duration_seconds: (Date.parse(until) - Date.parse(created_at)) / 1000,
    },
    created_at,
    updated_at,
    archived_at,
  };
}
