import type { EventType } from "../../protocol/events.js";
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
import { fetchRefusal } from "./toolsets.js";

declare module "../../runtime/core.js" {
  interface ExtensionApis {
    /** Loaded on first use. */
    managed(): Promise<ManagedApi>;
  }
}

const SWEEP_MS = 60_000;
/** These can change a session's status, though their run's stays as it is. */
const UNSIGNALLED = new Set<EventType>(["run.retrying", "run.resumed", "model.responded", "tool.requested"]);

export function openManaged(context: Context): OpenExtension {
  const { store } = context;
  const log = new SessionLog(context);
  /** By run: the latest of its `UNSIGNALLED` events, until that is committed. */
  const due = new Map<string, { threadId: string; seq: number }>();

  async function liveSession(threadId: string | undefined): Promise<SessionRow | undefined> {
    const row = threadId === undefined ? undefined : await findSession(store.db, threadId);
    if (row) requireLive(row);
    return row;
  }

  /** Sessions move on, and webhooks hear of it, whether or not anyone is reading. The sweep makes up for a killed process. */
  function follow(): Stop {
    const unsubscribe = store.signals.subscribeLater((signal, fromElsewhere) => {
      if (fromElsewhere) return;
      if (signal.kind === "run" || signal.kind === "approval") log.follow(signal.threadId);
      if (signal.kind !== "events") return;
      const event = due.get(signal.runId);
      if (event && event.seq <= signal.lastSeq && due.delete(signal.runId)) log.follow(event.threadId);
    });
    const sweep = new Routine(
      async () => {
        for (const threadId of await sessionsBehind(store.db)) await log.catchUp(threadId);
        await deleteExpiredUploads(store.db);
      },
      (error) => log.report(error),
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
    async contribute({ threadId, agent: { annotations } }) {
      const row = await liveSession(threadId);
      // An agent's limits hold in its every thread, a session or not.
      const tools = annotations && (await import("./agent-spec.js")).notedTools(annotations);
      return { ...(row && contributionOf(store.db, row)), refusalOf: tools && ((call) => fetchRefusal(tools, call)) };
    },
    onEvent({ type, runId, seq }, threadId) {
      if (UNSIGNALLED.has(type)) due.set(runId, { threadId, seq });
      return [];
    },
    start: follow,
  };
}
