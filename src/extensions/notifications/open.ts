import type { Context } from "../../runtime/context.js";
import { startOutbox } from "../../runtime/outbox.js";
import type { Db } from "../../store/schema.js";
import type { OpenExtension } from "../extension.js";
import type { Setback } from "../setbacks.js";
import { notificationsApi } from "./api.js";
import { Sender } from "./sender.js";
import { addNotice, flowRunAt, hasChannels, type Subject } from "./store.js";

/** The steps of a flow share one notice, which waits for the flow's end. */
async function note(trx: Db, runId: string, approvalId: string | undefined): Promise<void> {
  if (!(await hasChannels(trx))) return;
  const flowRunId = approvalId === undefined ? await flowRunAt(trx, runId) : undefined;
  const subject: Subject = flowRunId ? { flowRunId } : { runId, approvalId };
  await addNotice(trx, { id: approvalId ?? flowRunId ?? runId, channel_id: null, subject: JSON.stringify(subject) });
}

async function tellOfSetback(trx: Db, id: string, setback: Setback): Promise<void> {
  const subject: Subject = { setback };
  if (await hasChannels(trx)) await addNotice(trx, { id, channel_id: null, subject: JSON.stringify(subject) });
}

export function openNotifications(context: Context): OpenExtension {
  const sender = new Sender(context);
  return {
    api: (actor) => ({ notifications: notificationsApi(context, actor, sender), tellOfSetback }),
    embedded: ["notifications"],
    onEvent({ type, payload, runId }) {
      const isAsking = type === "approval.requested" && "approvalId" in payload;
      if (!isAsking && type !== "run.completed" && type !== "run.failed") return [];
      return [(trx) => note(trx, runId, isAsking ? payload.approvalId : undefined)];
    },
    start() {
      const stop = startOutbox(context, sender);
      return () => stop().finally(() => sender.close());
    },
  };
}
