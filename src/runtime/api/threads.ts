import type { ThreadsApi } from "../../protocol/api.js";
import { LongreinError } from "../../protocol/errors.js";
import { patchedMetadata } from "../../protocol/metadata.js";
import { NO_WORKSPACE } from "../../protocol/own-folder.js";
import { parseRequest } from "../../protocol/parse.js";
import {
  type ForkRequest,
  forkRequestSchema,
  type Thread,
  threadDeletionSchema,
  threadPatchSchema,
  threadQuerySchema,
  threadReadSchema,
  threadRequestSchema,
  threadRunsQuerySchema,
} from "../../protocol/threads.js";
import { deleteSpareSteps, foldersOfSteps } from "../../store/file-steps.js";
import { metadataColumn, metadataIn } from "../../store/metadata.js";
import { listRuns, readAbsences, runsFrom, unfinishedRuns } from "../../store/runs.js";
import {
  deleteThread,
  describeThread,
  insertThread,
  listThreads,
  lockUntouched,
  type NewThread,
  type ThreadRow,
  titleColumns,
  updateThread,
} from "../../store/threads.js";
import { Transcripts } from "../../store/transcripts.js";
import { type Actor, requireScope, requireScopeAt } from "../actor.js";
import { checkpointLabels } from "../changes/labels.js";
import { type CopyColumns, inItsPlace, requireSaved } from "../copies/threads.js";
import { endProcesses } from "../end-processes.js";
import { announceSharing, isAnothersUser, own, requireCanBe, requireOwnUser, share } from "../people/owners.js";
import { agentOf } from "../plan/agents.js";
import { copyOf, folderOf } from "../plan/folder.js";
import { claimDisk } from "../tenants/disk.js";
import { rootOf, workspaceOf } from "../tenants/root.js";
import { requireRoomForThread } from "../tenants/threads.js";
import { deleteWithRemains } from "../thread-remains.js";
import { notFound, scopesIn, threadFor } from "./access.js";
import { branchesApi } from "./branches.js";
import { cancelRun, untilEnded } from "./cancel.js";
import { compactThread } from "./compact.js";
import type { ApiContext } from "./context.js";
import { threadDiffs } from "./diff.js";
import { copyConversation, whileIdle } from "./history.js";
import { listPorts } from "./ports.js";
import { threadFilesApi } from "./thread-files.js";
import { overridden, setUpThread } from "./thread-setup.js";

const CANCEL_WAIT_MS = 15_000;

function insertOwned(
  { store, settings }: ApiContext,
  actor: Actor,
  shared: boolean | undefined,
  columns: NewThread,
): Promise<ThreadRow> {
  return store.transaction(async (trx) => {
    await requireRoomForThread(trx, columns.tenant, settings.tenants);
    const thread = await insertThread(trx, { ...columns, owner: actor.name });
    await own(trx, actor, thread.id, shared);
    return thread;
  });
}

function forkConversation(
  { store, settings }: ApiContext,
  actor: Actor,
  source: ThreadRow,
  afterRunId: string | undefined,
  place: CopyColumns,
): Promise<ThreadRow> {
  return store.transaction(async (trx) => {
    await requireRoomForThread(trx, source.tenant, settings.tenants);
    const runs = await runsFrom(trx, source.id, 1);
    const last = runs.find(({ id }) => id === afterRunId);
    if (afterRunId !== undefined && !last)
      throw new LongreinError("invalid", "run_not_in_thread", `This thread has no run ${afterRunId}.`);
    if (last && (last.ended_at === null || last.rewound)) {
      throw new LongreinError(
        "conflict",
        "run_not_forkable",
        `Run ${last.id} ${last.rewound ? "was rewound" : "has not ended"}. Fork after another run.`,
      );
    }
    const leftOut = runs
      .filter((run) => (last ? run.position > last.position : run.ended_at === null))
      .map(({ id }) => id);
    const { workspace, agent, setup, title, user_id, tenant, metadata, preamble } = source;
    const thread = await insertThread(trx, {
      workspace,
      agent,
      setup,
      title,
      user_id: (await isAnothersUser(trx, actor, user_id)) ? actor.name : user_id,
      owner: actor.name,
      tenant,
      metadata,
      preamble,
      forked_from: source.id,
      ...place,
    });
    await own(trx, actor, thread.id);
    await updateThread(trx, thread.id, { session_id: await copyConversation(trx, source, thread.id, leftOut) });
    return thread;
  });
}

async function fork(
  context: ApiContext,
  actor: Actor,
  parent: ThreadRow,
  { afterRunId, ...place }: ForkRequest,
): Promise<Thread> {
  const { workspace, title } = parent;
  await claimDisk(context, parent.tenant, "unknown");
  const wanted = { agent: agentOf(context.settings, parent), workspace, title, parent, ...place };
  const { id } = await inItsPlace(context, wanted, (columns) =>
    forkConversation(context, actor, parent, afterRunId, columns),
  );
  return describeThread(context.store.db, id);
}

/** Cancels the thread's runs, then removes it with its events, transcripts, checkpoints and copy. */
export async function removeThread(context: ApiContext, found: ThreadRow, force: boolean): Promise<void> {
  const { store } = context;
  const threadId = found.id;
  // Before anything is cancelled, and again once nothing more can change.
  if (!force) await requireSaved(context, found);
  const unfinished = (await unfinishedRuns(store.db, threadId)).reverse();
  for (const { id } of unfinished) await cancelRun(context, id);
  const patience = AbortSignal.timeout(CANCEL_WAIT_MS);
  for (const { id } of unfinished) await untilEnded(context, id, [patience, context.closed]);
  await whileIdle(context, threadId, async (thread) => {
    if (!force && (unfinished.length > 0 || thread.run_count > found.run_count)) await requireSaved(context, thread);
    const saved = (await runsFrom(store.db, threadId, 1)).filter(
      (run) => run.checkpoint_before !== null || run.rewound,
    );
    const folders = new Set(await foldersOfSteps(store.db, threadId));
    if (saved.length > 0) folders.add(folderOf(thread));
    const labels = [threadId];
    for (const { id } of saved) labels.push(...checkpointLabels(id, (await readAbsences(store.db, id)).length));
    await endProcesses(context, threadId, "the thread was deleted");
    await deleteWithRemains(context, threadId, { cwd: thread.cwd, folders: [...folders], labels }, () =>
      store.transaction(async (trx) => {
        await deleteThread(trx, threadId);
        await deleteSpareSteps(trx);
        await new Transcripts(trx).deleteProject(threadId);
      }),
    );
  });
}

export function threadsApi(context: ApiContext, actor: Actor): ThreadsApi {
  const { store, settings } = context;
  const changed = (thread: Thread): Thread => {
    store.signals.publish({ kind: "thread", threadId: thread.threadId });
    return thread;
  };
  return {
    async create(input) {
      requireScope(actor, "run");
      const request = parseRequest(threadRequestSchema, input);
      const { agent, setup } = await setUpThread(context, actor, request);
      const { workingDirectory } = request;
      const workspace =
        workingDirectory === undefined ? NO_WORKSPACE : workspaceOf(settings, actor.tenant, workingDirectory);
      requireScopeAt(actor, "run", { agent: agent.name, workspace });
      requireCanBe(actor, request.shared);
      await requireOwnUser(store.db, actor, request.userId);
      await claimDisk(context, actor.tenant, (request.isolation ?? agent.isolation) === "branch" ? "unknown" : 0);
      const userId = request.userId ?? (actor.person ? actor.name : null);
      const preambles = await Promise.all(context.hooks.map((each) => each.preamble?.({ agent, userId }, actor)));
      const preamble = preambles.filter(Boolean).join("\n\n");
      const basics = { workspace, agent: agent.name, title: request.title ?? null };
      const thread = await inItsPlace(context, { ...request, ...basics, agent }, (place) =>
        insertOwned(context, actor, request.shared, {
          ...basics,
          ...place,
          setup,
          user_id: userId,
          tenant: actor.tenant ?? null,
          metadata: metadataColumn(request.metadata),
          preamble: preamble ? JSON.stringify(preamble) : null,
        }),
      );
      context.worker?.expect(thread);
      return changed(await describeThread(store.db, thread.id));
    },
    async list(query = {}) {
      requireScope(actor, "read");
      return listThreads(
        store.db,
        { ...parseRequest(threadQuerySchema, query), root: rootOf(settings, actor.tenant) },
        actor,
      );
    },
    async get(threadId, query = {}) {
      const thread = await threadFor(context, actor, "read", threadId);
      if (parseRequest(threadReadSchema, query).ready && thread.branch)
        await context.copies.whenReady(copyOf(settings, thread), thread.branch);
      const described = await describeThread(store.db, threadId);
      return actor.person ? { ...described, scopes: await scopesIn(context, actor, thread) } : described;
    },
    async update(threadId, patch) {
      await threadFor(context, actor, "run", threadId);
      const { title, shared, metadata = {}, overrides } = parseRequest(threadPatchSchema, patch);
      await store.transaction(async (trx) => {
        const thread = await lockUntouched(trx, threadId);
        if (!thread) throw notFound("thread", threadId);
        if (shared !== undefined) await share(trx, actor, threadId, shared);
        await updateThread(trx, threadId, {
          ...titleColumns(title ?? thread.title, thread.workspace),
          metadata: metadataColumn(patchedMetadata(metadataIn(thread.metadata), metadata)),
          ...(overrides && { setup: await overridden(context, actor, trx, thread, overrides) }),
        });
      });
      if (shared !== undefined) announceSharing(store);
      return changed(await describeThread(store.db, threadId));
    },
    async delete(threadId, query = {}) {
      const thread = await threadFor(context, actor, "run", threadId);
      await removeThread(context, thread, parseRequest(threadDeletionSchema, query).force ?? false);
    },
    async fork(threadId, request = {}) {
      const source = await threadFor(context, actor, "run", threadId);
      return changed(await fork(context, actor, source, parseRequest(forkRequestSchema, request)));
    },
    compact: (threadId, request = {}) => compactThread(context, actor, threadId, request),
    async runs(threadId, query = {}) {
      await threadFor(context, actor, "read", threadId);
      return listRuns(store.db, threadId, parseRequest(threadRunsQuerySchema, query));
    },
    ...threadDiffs(context, actor),
    ...branchesApi(context, actor),
    files: threadFilesApi(context, actor),
    ports: (threadId, query) => listPorts(context, actor, threadId, query),
  };
}
