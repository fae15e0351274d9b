import type { Page } from "../../protocol/paging.js";
import type { Run } from "../../protocol/runs.js";
import { actorOf, claimFlowVersion, findFlowRun, unfinishedFlowRuns, writeFlowRun } from "../../store/flows.js";
import { numberCursor } from "../../store/paging.js";
import { describeRun } from "../../store/runs.js";
import { type Starter, unfinishedRunsOf } from "../../store/starters.js";
import type { Context } from "../context.js";
import { cancelRun } from "./cancel.js";

/** The runs that a token or a person has started and that have not ended, the newest first. */
export async function listWorkOf(
  { store }: Context,
  starter: Starter,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<Page<Run>> {
  const from = cursor === undefined ? 0 : numberCursor(cursor);
  const ids = await unfinishedRunsOf(store.db, starter);
  const items = await Promise.all(ids.slice(from, from + limit).map((id) => describeRun(store.db, id)));
  return { items, nextCursor: ids.length > from + limit ? String(from + limit) : null };
}

async function stopFlowRun({ store }: Context, starter: Starter, id: string): Promise<void> {
  for (let isStored = false; !isStored; ) {
    const record = await findFlowRun(store.db, id);
    if (!record?.task) return;
    const { name, tenant, person } = record.resumedBy ?? actorOf(record, record.task);
    if (name !== starter.name || tenant !== starter.tenant || person?.id !== starter.personId) return;
    isStored = await store.transaction(async (trx) => {
      const isOurs = await claimFlowVersion(trx, record);
      if (isOurs) await writeFlowRun(trx, { ...record, cancelRequested: true, version: record.version + 1 });
      return isOurs;
    });
  }
}

/** Gives how many runs it has cancelled. */
export async function stopWorkOf(context: Context, starter: Starter): Promise<number> {
  // The flows first, or they would start their next steps.
  for (const { id } of await unfinishedFlowRuns(context.store.db)) await stopFlowRun(context, starter, id);
  const ids = await unfinishedRunsOf(context.store.db, starter);
  // From the back, so that no cancelled run lets the next one start.
  for (const id of ids) await cancelRun(context, id);
  return ids.length;
}
