// How much a run may spend, and how long it waits for the model and for people.
import type { StoredRequest } from "../../store/records.js";
import type { Context } from "../context.js";
import type { Agent } from "../settings/types.js";
import { spentBudgetOf } from "../tenants/budget.js";
import type { Plan, PlannedThread } from "./types.js";

type Request = Omit<StoredRequest, "prompt">;

function limitsOf(
  context: Context,
  agent: Agent,
  { tenant = null }: PlannedThread,
  request: Request,
  others: Plan["limits"]["others"],
): Plan["limits"] {
  const asksModel = request.needs?.work?.kind !== "call";
  const budgets = [request.maxBudgetUsd ?? [], agent.maxBudgetUsd ?? []].flat();
  const dailyUsd = asksModel ? agent.dailyBudgetUsd : undefined;
  return {
    turns: request.maxTurns ?? agent.maxTurns,
    costUsd: budgets.length > 0 ? Math.min(...budgets) : undefined,
    daily:
      dailyUsd === undefined
        ? undefined
        : { agent: agent.name, tenant: agent.version ? tenant : undefined, costUsd: dailyUsd },
    // A tenant's are read at each check, so that a change holds at once.
    others: tenant && asksModel ? [() => spentBudgetOf(context, tenant), ...others] : others,
  };
}

export function boundsOf(
  context: Context,
  agent: Agent,
  thread: PlannedThread,
  request: Request,
  { budgets, hasRelay }: { budgets: Plan["limits"]["others"]; hasRelay: boolean },
): Pick<Plan, "limits" | "patience" | "waits"> {
  const { model, engines } = context.settings;
  return {
    limits: limitsOf(context, agent, thread, request, budgets),
    patience: { seconds: model.patienceSeconds, retries: model.maxRetries, fallbackModel: agent.fallbackModel },
    waits: {
      timeoutSeconds: request.needs?.gate?.approvalTimeoutSeconds ?? agent.approvalTimeoutSeconds,
      // Only the relay can serve a waiting call to a new engine.
      parkAfterSeconds: hasRelay ? engines.parkAfterSeconds : undefined,
      unattended: request.unattended === true,
    },
  };
}
