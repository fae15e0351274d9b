import type { Context } from "../../runtime/context.js";
import { Routine } from "../../util/routine.js";
import type { OpenExtension, Stop } from "../extension.js";
import { Caller, requireLive } from "./api/caller.js";
import type { ManagedApi } from "./api/index.js";
import { contributionOf } from "./contribution.js";
import { SessionLog } from "./events/session-log.js";
import { findSession, sessionsBehind } from "./store/sessions.js";
import type { SessionRow } from "./store/tables.js";
import { deleteExpiredUploads } from "./store/uploads.js";

declare module "../../runtime/core.js" {
  interface ExtensionApis {
    /** Loaded on first use. */
    managed(): Promise<ManagedApi>;
  }
}

const SWEEP_MS = 60_000;

export function openManaged(context: Context): OpenExtension {
  const { store } = context;
  const log = new SessionLog(context);
  /** The threads of runs that have logged a change of a session's status which no signal of the run's own tells of. */
  const interrupted = new Map<string, string>();

  async function liveSession(threadId: string | undefined): Promise<SessionRow | undefined> {
    const row = threadId === undefined ? undefined : await findSession(store.db, threadId);
    if (row) requireLive(row);
    return row;
  }

  /** Sessions move on, and webhooks hear of it, whether or not anyone is reading. The sweep makes up for a killed process. */
  function follow(): Stop {
    const unsubscribe = store.signals.subscribe((signal, fromElsewhere) => {
      if (fromElsewhere) return;
      if (signal.kind === "run" || signal.kind === "approval") log.follow(signal.threadId);
      const threadId = signal.kind === "events" && interrupted.get(signal.runId);
      if (threadId && interrupted.delete(signal.runId)) log.follow(threadId);
    });
    const sweep = new Routine(
      async () => {
        for (const threadId of await sessionsBehind(store.db)) await log.catchUp(threadId);
        await deleteExpiredUploads(store.db);
      },
      (error) => context.onError(error, {}),
      SWEEP_MS,
    );
    sweep.trigger();
    return async () => {
      unsubscribe();
      await Promise.all([sweep.stop(), log.close()]);
    };
  }

  return {
    api: (actor, core) => ({
      managed: async () => new (await import("./api/index.js")).ManagedApi(new Caller(context, log, actor, core)),
      startScheduled: async (work) =>
        (await import("./api/deployed-session.js")).startDeployedSession(new Caller(context, log, actor, core), work),
    }),
    check: async ({ threadId }) => void (await liveSession(threadId)),
    async contribute({ threadId }) {
      const row = await liveSession(threadId);
      return row ? contributionOf(store.db, row) : {};
    },
    onEvent({ type, runId }, threadId) {
      if (["run.retrying", "run.resumed", "model.responded", "tool.requested"].includes(type))
        interrupted.set(runId, threadId);
      return [];
    },
    start: follow,
  };
}
