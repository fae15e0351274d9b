/** What a webhook gets unless it lists its own. */
export const USUAL_WEBHOOK_EVENTS = [
  "approval.requested",
  "approval.resolved",
  "run.completed",
  "run.failed",
  "run.cancelled",
] as const;

/** Those of the Managed Agents API, which have its names and its body. */
export const MANAGED_WEBHOOK_EVENTS = [
  "session.created",
  "session.updated",
  "session.archived",
  "session.deleted",
  "session.status_run_started",
  "session.status_idled",
  "session.status_rescheduled",
  "session.status_terminated",
  "session.requires_action",
  "session.budget_reached",
  "agent.created",
  "agent.updated",
  "agent.archived",
  "environment.created",
  "environment.updated",
  "environment.archived",
  "environment.deleted",
  "vault.created",
  "vault.archived",
  "vault.deleted",
  "vault_credential.created",
  "vault_credential.archived",
  "vault_credential.deleted",
] as const;

export const WEBHOOK_EVENTS = [...USUAL_WEBHOOK_EVENTS, "tool.requested", ...MANAGED_WEBHOOK_EVENTS] as const;
