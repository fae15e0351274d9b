import type { BetaManagedAgentsAgentReference } from "@anthropic-ai/sdk/resources/beta/agents/agents";
import type { BetaManagedAgentsDeploymentRun } from "@anthropic-ai/sdk/resources/beta/deployment-runs";
import type {
  BetaManagedAgentsDeployment,
  BetaManagedAgentsDeploymentPausedReason,
} from "@anthropic-ai/sdk/resources/beta/deployments";
import { fromJson } from "../../store/schema.js";
import type { Schedule, Start } from "../schedules.js";
import { sessionIdOf } from "./ids.js";
import type { DeploymentCreate } from "./wire/deployments.js";

export const RUN_PREFIX = "drun_";

/** What a deployment's schedule stores for it. Its repositories' tokens are that schedule's secret instead. */
export interface Order extends Omit<DeploymentCreate, "agent"> {
  agent: BetaManagedAgentsAgentReference;
}

const LASTING = [
  ["agent_archived", "agent_archived_error"],
  ["environment_archived", "environment_archived_error"],
  ["environment_not_found", "environment_not_found_error"],
  ["vault_archived", "vault_archived_error"],
  ["vault_not_found", "vault_not_found_error"],
  ["file_not_found", "file_not_found_error"],
  ["skill_not_found", "skill_not_found_error"],
  ["skill_version_not_found", "skill_not_found_error"],
  ["mcp_server_blocked", "mcp_egress_blocked_error"],
] as const;

/** The API's names for the refusals that no later run would get past, by Longrein's codes. */
export const LASTING_ERRORS = new Map<string, (typeof LASTING)[number][1]>(LASTING);
export const RATE_LIMITED = "session_rate_limited";

function pausedReasonOf({ paused }: Schedule): BetaManagedAgentsDeploymentPausedReason | null {
  if (!paused) return null;
  if (paused.code === "manual") return { type: "manual" };
  return { type: "error", error: { type: LASTING_ERRORS.get(paused.code) ?? "unknown_error" } };
}

export function showDeployment(stored: Schedule): BetaManagedAgentsDeployment {
  const { schedule, description, metadata, resources, vault_ids, budget, ...order } = fromJson<Order>(stored.order);
  return {
    ...order,
    id: stored.name,
    type: "deployment",
    description: description || null,
    metadata: metadata ?? {},
    resources: resources ?? [],
    vault_ids: vault_ids ?? [],
    budget: budget ?? null,
    async_tools: { type: "disabled" },
    schedule: schedule ? { ...schedule, last_run_at: stored.lastStartedAt, upcoming_runs_at: stored.nextTimes } : null,
    status: stored.paused ? "paused" : "active",
    paused_reason: pausedReasonOf(stored),
    created_at: stored.createdAt,
    updated_at: stored.updatedAt,
    archived_at: stored.archivedAt,
  };
}

function errorOf({ problem }: Start): BetaManagedAgentsDeploymentRun["error"] {
  if (!problem) return null;
  const { code, message } = problem;
  if (code === RATE_LIMITED) return { type: "session_rate_limited_error", message };
  if (code === "internal_error") return { type: "unknown_error", message };
  return { type: LASTING_ERRORS.get(code) ?? "session_creation_rejected_error", message };
}

export function showDeploymentRun(start: Start): BetaManagedAgentsDeploymentRun {
  const { id, schedule, stamp, dueAt, threadId, createdAt } = start;
  return {
    id: RUN_PREFIX + id,
    type: "deployment_run",
    deployment_id: schedule,
    agent: fromJson(stamp),
    session_id: threadId && sessionIdOf(threadId),
    error: errorOf(start),
    trigger_context: dueAt ? { type: "schedule", scheduled_at: dueAt } : { type: "manual" },
    created_at: createdAt,
  };
}
