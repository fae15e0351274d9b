import type { AutomationFields, Trigger } from "../../../../src/protocol/automations.js";
import { fieldFault } from "../../api/refusals.js";
import { readAmount } from "../../lib/amount.js";

/** The form's values, each under the name by which the API would refuse it. */
export interface Draft {
  name: string;
  trigger: "cron" | "webhook" | "forge";
  "on.cron": string;
  "on.timezone": string;
  "on.forge": string;
  "on.label": string;
  workingDirectory: string;
  agent: string;
  prompt: string;
  /** Empty for a prompt. */
  flow: string;
  inputs: Record<string, string>;
  place: "none" | "branch" | "pullRequest";
  unattended: boolean;
  maxBudgetUsd: string;
  dailyBudgetUsd: string;
}

export function draftOf(name: string, fields: AutomationFields): Draft {
  const {
    on,
    workingDirectory = "",
    agent = "default",
    prompt = "",
    flow = "",
    inputs = {},
    unattended = false,
  } = fields;
  return {
    ...{ name, workingDirectory, agent, prompt, flow, inputs, unattended },
    trigger: on.forge ? "forge" : on.webhook ? "webhook" : "cron",
    "on.cron": on.cron ?? "",
    "on.timezone": on.cron ? (on.timezone ?? "UTC") : Intl.DateTimeFormat().resolvedOptions().timeZone,
    "on.forge": on.forge ?? "",
    "on.label": on.forge ? (on.label ?? "") : "longrein",
    place: fields.pullRequest ? "pullRequest" : (fields.isolation ?? (fields.base ? "branch" : "none")),
    maxBudgetUsd: `${fields.maxBudgetUsd ?? ""}`,
    dailyBudgetUsd: `${fields.dailyBudgetUsd ?? ""}`,
  };
}

function triggerOf(draft: Draft, before: Trigger): Trigger {
  if (draft.trigger === "cron") return { cron: draft["on.cron"], timezone: draft["on.timezone"].trim() || undefined };
  if (draft.trigger === "webhook") return { webhook: before.webhook ?? {} };
  return { ...(before.forge && before), forge: draft["on.forge"].trim(), label: draft["on.label"].trim() || undefined };
}

function amountIn(draft: Draft, field: "maxBudgetUsd" | "dailyBudgetUsd"): number | undefined {
  const amount = readAmount(draft[field]);
  if (amount !== undefined || draft[field].trim() === "") return amount;
  throw fieldFault(field, "must be an amount, such as 5 or 1.50");
}

/** What the form has no field for stays as it was. */
export function fieldsFrom(draft: Draft, before: AutomationFields): AutomationFields {
  const { workingDirectory, agent, prompt, flow, unattended } = draft;
  const place = workingDirectory ? draft.place : "none";
  const inputs = Object.fromEntries(Object.entries(draft.inputs).filter(([, value]) => value.trim() !== ""));
  const isMoved = place !== draftOf("", before).place;
  return {
    ...before,
    ...{ agent, unattended },
    workingDirectory: workingDirectory || undefined,
    on: triggerOf(draft, before.on),
    ...(flow ? { flow, inputs, prompt: undefined } : { prompt, flow: undefined, inputs: undefined }),
    ...(isMoved && { isolation: place === "none" ? "none" : "branch", pullRequest: place === "pullRequest" }),
    base: place === "none" ? undefined : before.base,
    catchUp: draft.trigger === "cron" ? before.catchUp : undefined,
    maxBudgetUsd: amountIn(draft, "maxBudgetUsd"),
    dailyBudgetUsd: amountIn(draft, "dailyBudgetUsd"),
  };
}
