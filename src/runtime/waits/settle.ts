import type { Store } from "../../store/store.js";
import { overdueWaits, type Settlement, settleWait, type Wait } from "../../store/waits.js";
import type { Context } from "../context.js";

/** Gives an approval its one answer and tells its run. Undefined if another answer came first. */
export async function settle(store: Store, approval: Wait, settlement: Settlement): Promise<Wait | undefined> {
  // An expiry or a withdrawal that is lost is simply made again.
  const durable = settlement.status === "approved" || settlement.status === "denied";
  const settled = await store.transaction((trx) => settleWait(trx, approval, settlement), { durable });
  if (!settled) return undefined;
  if (!approval.handedOver)
    store.signals.publish({ kind: "approval", approvalId: approval.id, threadId: approval.threadId, settled: true });
  store.signals.publish({ kind: "control", runId: approval.runId });
  return settled;
}

export async function expire({ store, dispatcher }: Context, approval: Wait): Promise<void> {
  if (await settle(store, approval, { status: "expired", by: "timeout" })) dispatcher.wake(approval.threadId);
}

export async function expireOverdueWaits(context: Context): Promise<void> {
  for (const approval of await overdueWaits(context.store.db)) await expire(context, approval);
}
