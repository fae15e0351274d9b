import type { Phase } from "../protocol/flows.js";
import { setupColumn } from "../runtime/definitions/choose.js";
import { speaksFor } from "../runtime/people/owners.js";
import { claimFlowVersion, type FlowRecord, summaryOf, writeFlowRun } from "../store/flows.js";
import { metadataColumn } from "../store/metadata.js";
import { insertOwnership, joinOwnership } from "../store/ownerships.js";
import type { Db } from "../store/schema.js";
import type { Store } from "../store/store.js";
import { insertThread } from "../store/threads.js";
import { withVisit } from "./machine/moves.js";
import { isConversation, positionOf } from "./machine/tasks.js";

const MAX_TASK_IN_TITLE = 60;

function threadTitle(record: FlowRecord, phase: Phase): string {
  const { stepId, attempt } = positionOf(record).visit;
  const step = `${stepId}${attempt > 1 ? ` (${attempt})` : ""}${isConversation(phase) ? "" : `, ${phase}`}`;
  const { task, title } = summaryOf(record);
  return [step, [...task].slice(0, MAX_TASK_IN_TITLE).join(""), title].filter(Boolean).join(" · ");
}

/** A person's flow run is hidden until they share it, and its threads with it. */
async function own(trx: Db, { id, setup: { actor, copy } }: FlowRecord): Promise<void> {
  if (actor.person)
    await (copy ? joinOwnership(trx, id, copy.threadId) : insertOwnership(trx, id, actor.person.id, false));
}

async function withThread(trx: Db, record: FlowRecord): Promise<FlowRecord> {
  const { task, workspace, agent } = record;
  if (!task || task.threadId !== null) return record;
  const title = threadTitle(record, task.phase);
  const { cwd = null, branch = null, base = null } = record.setup.copy ?? {};
  const { id: threadId } = await insertThread(trx, {
    workspace,
    cwd,
    branch,
    base,
    agent,
    title,
    user_id: record.setup.userId ?? null,
    metadata: metadataColumn(record.setup.metadata),
    setup: setupColumn({ isUserUnproven: speaksFor(record.setup.actor, record.setup.userId) ? undefined : true }),
    owner: record.setup.actor.name,
    tenant: record.setup.actor.tenant ?? null,
    preamble: null,
  });
  if (record.setup.actor.person) await joinOwnership(trx, threadId, record.id);
  return { ...(isConversation(task.phase) ? withVisit(record, { threadId }) : record), task: { ...task, threadId } };
}

/**
 * Stores a flow run's next state, together with the thread that its task needs. Undefined if another writer came first,
 * and then nothing was stored.
 */
export async function commit(store: Store, next: FlowRecord): Promise<FlowRecord | undefined> {
  const saved = await store.transaction(async (trx) => {
    if (!(await claimFlowVersion(trx, next))) return undefined;
    if (next.version === 0) await own(trx, next);
    const record = { ...(await withThread(trx, next)), version: next.version + 1 };
    await writeFlowRun(trx, record);
    return record;
  });
  // Drivers and watchers hear of a flow run through its latest thread.
  const threadId = saved?.task?.threadId ?? saved?.visits.findLast((visit) => visit.threadId)?.threadId;
  if (threadId) store.signals.publish({ kind: "thread", threadId });
  return saved;
}
