import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { chmodSync, mkdirSync } from "node:fs";
import { detectSandbox } from "../engine/sandbox.js";
import type { OpenExtension } from "../extensions/extension.js";
import { EXTENSIONS } from "../extensions/index.js";
import { LongreinError, messageOf } from "../protocol/errors.js";
import { deleteBoxesOf } from "../store/boxes.js";
import { findStep } from "../store/file-steps.js";
import { RunCommits } from "../store/run-commits.js";
import { serverLockFile } from "../store/sqlite/index.js";
import { ping, readBacklog } from "../store/statistics.js";
import { listThreads } from "../store/threads.js";
import { tryLock } from "../util/file-lock.js";
import { Routine } from "../util/routine.js";
import { Copies } from "../workspaces/copies/index.js";
import { Checkpoints } from "../workspaces/index.js";
import type { ApiContext } from "./api/context.js";
import { apiFor } from "./api/index.js";
import { Observers } from "./changes/observers.js";
import { type Context, SERVER_PREFIX } from "./context.js";
import { copyHostOf } from "./copies/host.js";
import { followMovedCopies } from "./copies/moved.js";
import type { ActorApi, Core, CoreOptions } from "./core.js";
import { describeFullDisk, makeRoomToStart } from "./disks.js";
import { openBackend } from "./dispatch/backend.js";
import type { Worker } from "./dispatch/worker.js";
import { endProcessesHere } from "./end-processes.js";
import { EventHub } from "./event-hub.js";
import { Sessions } from "./people/sessions.js";
import { Previews } from "./previews/previews.js";
import { redactor, secretsOf } from "./redact.js";
import { watchStatuses } from "./run-statuses.js";
import type { Settings } from "./settings/types.js";
import { contextOf } from "./tenants/root.js";
import { finishDeletions } from "./thread-remains.js";
import { TokenHolders } from "./token-holders.js";
import { RemoteServers } from "./tools/remote-servers.js";
import { VaultKeys } from "./vaults/keys.js";
import { expireOverdueWaits } from "./waits/settle.js";

const DEFAULT_DRAIN_SECONDS = 20;
const EXPIRY_CHECK_MS = 250;
const RECOVERY_CHECK_MS = 2000;

/** Removes what killed processes left on disk. One after the other, since both remove copies. */
async function sweepFolders(context: Context, report: (error: unknown) => void): Promise<void> {
  await finishDeletions(context).catch(report);
  await context.copies.sweep().catch(report);
}

function prepareHome({ home, checkpointsPath }: Settings): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    chmodSync(home, 0o700);
    // The sandbox hides only what exists, and a later change to what it hides would cost each thread its engine.
    mkdirSync(checkpointsPath, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new LongreinError(
      "invalid",
      "home_unusable",
      `Cannot use ${home} as the home: ${messageOf(error)}. Check LONGREIN_HOME and LONGREIN_CHECKPOINTS_PATH.`,
    );
  }
}

/** Returns the function that gives the claim up. */
function claimHome(home: string): () => void {
  const unlock = tryLock(serverLockFile(home));
  if (unlock) return unlock;
  const message = `Another server is already using the home ${home}. Stop it, or give this one its own LONGREIN_HOME.`;
  throw new LongreinError("invalid", "home_in_use", message);
}

/** The first spare goes where the last thread worked. */
async function warmUpLastWorkspace({ store, settings }: Context, worker: Worker): Promise<void> {
  const [last] = (await listThreads(store.db, { limit: 1 }, {})).items;
  const workspace = last?.workingDirectory ?? settings.demo?.workingDirectory ?? settings.workspacesRoot;
  await worker.warmUp(
    { workspace, agent: last?.agent ?? "default", user_id: null, tenant: last?.tenant, preamble: null },
    {},
    "soon",
  );
}

export async function openCore(settings: Settings, options: CoreOptions = {}): Promise<Core> {
  const { longLived = true, onError = (error: unknown) => process.emitWarning(messageOf(error), "Longrein") } = options;
  const report = (error: unknown): void => onError(error, {});
  prepareHome(settings);
  const holdRoomToStart = await makeRoomToStart(settings.home);
  const sandbox = await detectSandbox(settings.sandbox.mode);
  const releaseHome = options.server && !settings.databaseUrl ? claimHome(settings.home) : undefined;
  const processId = (releaseHome ? SERVER_PREFIX : "") + randomUUID();
  const { store, dispatcher } = await openBackend(settings, { processId, recovers: longLived, onError: report }).catch(
    (error: unknown) => {
      holdRoomToStart();
      releaseHome?.();
      throw error;
    },
  );

  // The home's last server is known to be dead, so its records need not wait to lapse.
  if (releaseHome) await deleteBoxesOf(store.db, SERVER_PREFIX).catch(report);

  const closed = new AbortController();
  setMaxListeners(0, closed.signal);
  const secrets = secretsOf(settings);
  const extensions: OpenExtension[] = [];
  const checkpoints = new Checkpoints(settings.checkpointsPath, {
    exclude: [settings.home],
    limits: settings.checkpoints,
    isCommitted: async (id) => (await findStep(store.db, id)) !== undefined,
  });
  const shared: Context = {
    processId,
    settings,
    store,
    commits: new RunCommits(store),
    sandbox,
    dispatcher,
    hooks: extensions,
    checkpoints,
    observers: new Observers(store, checkpoints, report),
    copies: new Copies(copyHostOf(settings)),
    remoteServers: new RemoteServers(settings.env),
    vaultKeys: new VaultKeys(settings, store.db),
    hub: new EventHub(store, report),
    closed: closed.signal,
    secrets,
    redact: redactor(settings, secrets),
    onError,
  };
  // Before any run resumes on files that a killed process left half changed.
  await checkpoints.recover().catch(report);
  await followMovedCopies(shared).catch(report);
  extensions.push(...(await Promise.all(EXTENSIONS.map(({ open }) => open?.(shared) ?? {}))));
  // The worker brings in the Agent SDK, which a process that only serves the API does without.
  const worker =
    options.worker === false
      ? undefined
      : await (await import("./dispatch/worker.js")).Worker.start(shared, { longLived });
  const previews = new Previews(shared, worker?.boxes, (...order) => endProcessesHere({ ...shared, worker }, ...order));
  const context: ApiContext = { ...shared, worker, previews };
  const tokenHolders = new TokenHolders(store, report);
  const sessions = new Sessions(shared, tokenHolders, report);
  const expiry = new Routine(() => expireOverdueWaits(context), report, EXPIRY_CHECK_MS);
  const recovery = new Routine(() => checkpoints.recover(), report, RECOVERY_CHECK_MS);
  const swept = longLived ? sweepFolders(shared, report) : undefined;
  const resealed = longLived ? shared.vaultKeys.retireOldKeys(report).catch(report) : undefined;
  const stops = extensions.map((each) => each.start?.());
  holdRoomToStart();
  if (worker && options.server) await warmUpLastWorkspace(context, worker);

  let drained: Promise<void> | undefined;
  const drain = (seconds = DEFAULT_DRAIN_SECONDS): Promise<void> => {
    if (drained) return drained;
    // A database that stays out of reach must not hold the shutdown for ever.
    const giveUp = setTimeout(() => closed.abort(), (seconds + 5) * 1000);
    drained = (worker ? worker.close(seconds) : dispatcher.close())
      .then(() => previews.close())
      .finally(() => clearTimeout(giveUp));
    return drained;
  };
  let closing: Promise<void> | undefined;
  const close = async (drainSeconds: number | undefined): Promise<void> => {
    await drain(drainSeconds);
    await Promise.all([expiry.stop(), recovery.stop()]);
    await Promise.all([tokenHolders.close(), sessions.close(), shared.observers.close(), shared.remoteServers.close()]);
    await Promise.all(stops.map((stop) => stop?.()));
    await Promise.all([swept, resealed, shared.copies.close().catch(report)]);
    closed.abort();
    await store.close();
    holdRoomToStart();
    releaseHome?.();
  };
  return {
    settings,
    store,
    sandbox,
    tokenHolders,
    sessions,
    as(actor): ActorApi {
      const api = apiFor(contextOf(context, actor.tenant), actor);
      return Object.assign(api, ...extensions.map((each) => each.api?.(actor, api)));
    },
    embedded: extensions.flatMap(({ embedded = [] }) => embedded),
    watchRuns: (listener) => watchStatuses(store, listener),
    ping: () => ping(store.db),
    fullDisk: () => describeFullDisk(settings, store, worker !== undefined),
    backlog: () => readBacklog(store.db),
    warmUp: async (thread, request) => worker?.warmUp(thread, request, "now"),
    wake: (threadId) => dispatcher.wake(threadId),
    release: async (threadId) => {
      const inBox = await worker?.boxes.runningIn(threadId);
      const any = inBox ? inBox.length > 0 : worker?.pool.hasBackgroundTasks(threadId) === true;
      await worker?.pool.dropThread(threadId);
      await worker?.boxes.release(threadId, "its work was finished");
      return { any, processes: inBox ?? [] };
    },
    servePreviewsAt(site): void {
      previews.served = site;
    },
    engineCounts: () => worker?.pool.counts,
    drain,
    get draining(): boolean {
      return drained !== undefined;
    },
    close: ({ drainSeconds } = {}) => {
      closing ??= close(drainSeconds);
      return closing;
    },
  };
}
