// What an automation's fields mean together, whether the file or the API gave them.
import type { AutomationFields, Trigger } from "../../protocol/automations.js";
import { keyOf } from "../../util/standard-webhooks.js";
import { cronFault, skippedFault, timezoneFault } from "./cron.js";

const FIRING_BUDGET_USD = 5;
const FIRINGS_IN_DAILY_BUDGET = 10;

export interface Fault {
  path: readonly string[];
  message: string;
}

const COMPANIONS = {
  cron: ["timezone"],
  webhook: [],
  forge: ["secretEnv", "label", "mention", "mentions", "reviews", "checks", "sharedAccount"],
} as const;
const KINDS = ["cron", "webhook", "forge"] as const;

function at(key: string, message: string | undefined): Fault | undefined {
  return message === undefined ? undefined : { path: ["on", key], message };
}

export function faultInSchedule({ cron, timezone }: Trigger): Fault | undefined {
  return (
    at("cron", cron && cronFault(cron)) ??
    at("timezone", timezone && timezoneFault(timezone)) ??
    at("cron", cron && timezone && skippedFault(cron, timezone))
  );
}

function faultInTrigger(on: Trigger): Fault | undefined {
  const [kind, second] = KINDS.filter((each) => on[each] !== undefined);
  if (!kind || second) return { path: ["on"], message: "give one of cron, webhook and forge." };
  for (const other of KINDS.filter((each) => each !== kind)) {
    const stray = COMPANIONS[other].find((key) => on[key] !== undefined);
    if (stray === "secretEnv" && kind === "webhook") return at(stray, "put it inside: webhook: { secretEnv: NAME }.");
    if (stray) return at(stray, `it goes with ${other}, not with ${kind}.`);
  }
  if (on.forge && /^\w+:\/\/[^/]*@/.test(on.forge)) return at("forge", "leave out the login: forges has the token.");
  if (/^(true|false|yes|no|on|off)$/i.test(on.mention ?? ""))
    return at("mention", "this is a name. Write mentions to turn them on or off.");
  if (on.mention && !/^@?\w[\w.-]*$/.test(on.mention)) return at("mention", "expected one name, such as longrein.");
  return faultInSchedule(on);
}

export function faultIn(fields: AutomationFields): Fault | undefined {
  const { on, prompt, flow, inputs, isolation, base, pullRequest, catchUp } = fields;
  const rules: [isBroken: unknown, key: string, message: string][] = [
    [prompt === undefined && flow === undefined, "prompt", "give a prompt or a flow."],
    [prompt !== undefined && flow !== undefined, "flow", "give a prompt or a flow, not both."],
    [
      fields.workingDirectory === undefined && (on.forge ?? flow ?? isolationOf(fields) === "branch"),
      "workingDirectory",
      "is missing. A forge's events, a flow and a branch each need a workspace.",
    ],
    [inputs && flow === undefined, "inputs", "only a flow has inputs."],
    [pullRequest && isolation === "none", "isolation", "a pull request needs a branch. Leave this out."],
    [base && isolation === "none", "base", "only a branch has a base."],
    [catchUp !== undefined && !on.cron, "catchUp", "only a schedule has times to catch up with."],
    [
      !on.cron && prompt?.trimStart().startsWith("/"),
      "prompt",
      "may not begin with /, since a command would take what is delivered for its arguments.",
    ],
  ];
  const broken = rules.find(([isBroken]) => isBroken);
  return faultInTrigger(on) ?? (broken && { path: [broken[1]], message: broken[2] });
}

export function secretVariableOf(on: Trigger): { path: string[]; variable: string | undefined } {
  return on.webhook
    ? { path: ["on", "webhook", "secretEnv"], variable: on.webhook.secretEnv }
    : { path: ["on", "secretEnv"], variable: on.secretEnv };
}

export function secretFault(variable: string, secret: string | undefined): string | undefined {
  return secret && keyOf(secret).length > 0 ? undefined : `${variable} is not set. Set it to the signing secret.`;
}

export function budgetsOf({ maxBudgetUsd, dailyBudgetUsd }: AutomationFields): { firingUsd: number; dailyUsd: number } {
  const firingUsd = maxBudgetUsd ?? FIRING_BUDGET_USD;
  return { firingUsd, dailyUsd: dailyBudgetUsd ?? firingUsd * FIRINGS_IN_DAILY_BUDGET };
}

/** Undefined leaves it to the agent. */
export function isolationOf({ isolation, pullRequest, base }: AutomationFields): AutomationFields["isolation"] {
  return isolation ?? (pullRequest || base ? "branch" : undefined);
}

/** No delivery is dropped, and no two firings share files, unless it says so. */
export function overlapOf(fields: AutomationFields): NonNullable<AutomationFields["overlap"]> {
  if (fields.overlap) return fields.overlap;
  if (fields.on.cron) return "skip";
  return isolationOf(fields) === "branch" ? "allow" : "queue";
}
