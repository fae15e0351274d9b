import type { Automation, AutomationFields, Trigger } from "../protocol/automations.js";

/** What `update` takes, to leave an automation as it is. */
export function fieldsOf(automation: Automation): AutomationFields {
  const { name, automationId, source, tenant, createdBy, paused, nextTimes, triggerPath, budget, lastRun, ...fields } =
    automation;
  return fields;
}

export function triggerInWords({ cron, timezone = "UTC", forge, label }: Trigger): string {
  if (cron) return `${cron} (${timezone})`;
  return forge ? [forge.replace(/^https?:\/\//, ""), label && `label ${label}`].filter(Boolean).join(", ") : "Webhook";
}
