import type { Automation, AutomationFields, Trigger } from "../protocol/automations.js";

/** What `update` takes, to leave an automation as it is. */
export function fieldsOf(automation: Automation): AutomationFields {
  const { name, automationId, source, tenant, createdBy, paused, nextTimes, triggerPath, budget, lastRun, ...fields } =
    automation;
  return fields;
}

export function triggerInWords({ cron, timezone = "UTC", webhook, forge, label }: Trigger): string {
  if (cron) return `${cron} (${timezone})`;
  if (!webhook && !forge) return "By hand";
  return forge ? [forge.replace(/^https?:\/\//, ""), label && `label ${label}`].filter(Boolean).join(", ") : "Webhook";
}

export function budgetInWords(
  { firingUsd, dailyUsd, spentTodayUsd }: Automation["budget"],
  money: (usd: number) => string,
): string {
  const each = firingUsd === null ? "No limit for a firing" : `${money(firingUsd)} a firing`;
  return `${each}; ${money(spentTodayUsd)}${dailyUsd === null ? "" : ` of ${money(dailyUsd)}`} spent today`;
}
