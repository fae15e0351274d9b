/** What a webhook gets unless it lists its own. */
export const USUAL_WEBHOOK_EVENTS = [
  "approval.requested",
  "approval.resolved",
  "run.completed",
  "run.failed",
  "run.cancelled",
] as const;

export const WEBHOOK_EVENTS = [...USUAL_WEBHOOK_EVENTS, "tool.requested"] as const;
