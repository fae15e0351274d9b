import { costOfTenant } from "../../store/spending.js";
import { findTenant, limitsOfTenant } from "../../store/tenants.js";
import type { Context } from "../context.js";

/** Why the tenant may spend no more for now, if so. */
export async function spentBudgetOf({ store, settings }: Context, tenant: string): Promise<string | undefined> {
  const { dailyBudgetUsd, monthlyBudgetUsd } = limitsOfTenant(await findTenant(store.db, tenant), settings.tenants);
  if (dailyBudgetUsd === null && monthlyBudgetUsd === null) return undefined;
  const { todayUsd, thisMonthUsd } = await costOfTenant(store.db, tenant);
  const spent = (budget: number, period: string): string =>
    `Tenant "${tenant}" has spent its budget of $${budget} for ${period} (UTC). Wait, or ask the operator to raise it.`;
  if (monthlyBudgetUsd !== null && thisMonthUsd >= monthlyBudgetUsd) return spent(monthlyBudgetUsd, "this month");
  return dailyBudgetUsd !== null && todayUsd >= dailyBudgetUsd ? spent(dailyBudgetUsd, "today") : undefined;
}
