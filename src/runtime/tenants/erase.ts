import { codeOf } from "../../protocol/errors.js";
import {
  deleteRowsOf,
  deleteRowsOfTenant,
  someThreadsOf,
  unfinishedRunsOf,
  unnameSpending,
  type Whose,
  workspacesBilledTo,
} from "../../store/erasure.js";
import { now } from "../../store/schema.js";
import { updateTenant } from "../../store/tenants.js";
import type { ThreadRow } from "../../store/threads.js";
import { isInside } from "../../util/paths.js";
import { removeFolder } from "../../util/remove-folder.js";
import { cancelRun } from "../api/cancel.js";
import type { ApiContext } from "../api/context.js";
import { removeThread } from "../api/threads.js";
import { folderOfTenant } from "./root.js";

/** A flow or a caller may have started a run in it just as its others were cancelled. */
async function remove(context: ApiContext, thread: ThreadRow, triesLeft = 3): Promise<void> {
  try {
    await removeThread(context, thread, true);
  } catch (error) {
    if (codeOf(error) === "thread_busy" && triesLeft > 1) return remove(context, thread, triesLeft - 1);
    if (codeOf(error) !== "thread_not_found") throw error;
  }
}

/** Each step can be done again, so a deletion that was cut short is finished by the next. */
export async function erase(context: ApiContext, whose: Whose): Promise<void> {
  const { db } = context.store;
  // First, or a flow would start its next step in a new thread.
  await deleteRowsOf(db, "flow_runs", whose);
  for (const runId of await unfinishedRunsOf(db, whose)) await cancelRun(context, runId);
  for (let threads = await someThreadsOf(db, whose); threads.length > 0; threads = await someThreadsOf(db, whose)) {
    for (const thread of threads) await remove(context, thread);
  }
  await deleteRowsOf(db, "vaults", whose);
  for (const each of context.hooks) await each.erase?.(whose);
  await unnameSpending(db, whose);
}

export async function eraseTenant(context: ApiContext, tenant: string): Promise<void> {
  const { store, settings, checkpoints } = context;
  await store.transaction(async (trx) => {
    await updateTenant(trx, tenant, { deleting: 1 });
    await deleteRowsOf(trx, "tokens", { tenant });
  });
  store.signals.publish({ kind: "unknown" });
  await erase(context, { tenant });
  const folder = folderOfTenant(settings, tenant);
  // Before its checkpoints, which are found by real paths: a link in there could lead to another's workspace.
  await removeFolder(folder);
  for (const workspace of await workspacesBilledTo(store.db, tenant))
    if (isInside(folder, workspace)) await checkpoints.discard(workspace);
  await deleteRowsOfTenant(store, tenant);
  await updateTenant(store.db, tenant, { limits: "{}", deleted_at: now() });
}
