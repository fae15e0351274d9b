import { LongreinError } from "../../protocol/errors.js";
import type { TenantLimits } from "../../protocol/tenants.js";
import type { Db } from "../../store/schema.js";
import { countThreads, ensureTenant, limitsOfTenant } from "../../store/tenants.js";

const MINUTE_MS = 60_000;

/** Throws unless the tenant may have one more thread now. Until the transaction ends, it can make no other. */
export async function requireRoomForThread(
  trx: Db,
  tenant: string | null | undefined,
  defaults: TenantLimits,
): Promise<void> {
  if (!tenant) return;
  const { threads, threadsPerMinute } = limitsOfTenant(await ensureTenant(trx, tenant), defaults);
  if ((await countThreads(trx, tenant)) >= threads) {
    const message = `Tenant "${tenant}" may have ${threads} threads. Delete some, or ask the operator to raise its limit, threads.`;
    throw new LongreinError("conflict", "too_many_threads", message);
  }
  if ((await countThreads(trx, tenant, new Date(Date.now() - MINUTE_MS).toISOString())) >= threadsPerMinute) {
    const message = `Tenant "${tenant}" may make ${threadsPerMinute} threads a minute. Try again shortly, or ask the operator to raise its threadsPerMinute.`;
    throw new LongreinError("rate_limited", "too_many_new_threads", message, { details: { retryAfterSeconds: 10 } });
  }
}
