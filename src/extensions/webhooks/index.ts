import { NetworkFailure } from "../../network/failure.js";
import { WayOut } from "../../network/way-out.js";
import { messageOf } from "../../protocol/errors.js";
import type { Context } from "../../runtime/context.js";
import { requireTaken, SEND_TIMEOUT_MS, startOutbox, waitAfter } from "../../runtime/outbox.js";
import { deleteRowsOf } from "../../store/erasure.js";
import { signatureOf } from "../../util/standard-webhooks.js";
import type { OpenExtension, Stop } from "../extension.js";
import { addDelivery, DELIVERIES, type Delivery, dueDeliveries, originOf } from "./deliveries.js";
import type { Webhook } from "./settings.js";

/** The wait after each failed try; after the last, the delivery is dropped. */
const RETRY_SECONDS = [1, 5, 30, 300, 1800, 7200, 18_000, 36_000];

async function post(wayOut: WayOut, { url, secret }: Webhook, { id, body }: Delivery): Promise<void> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers = {
    "content-type": "application/json",
    "user-agent": "longrein",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": signatureOf(secret, id, timestamp, body),
  };
  const response = await wayOut.open(new URL(url), {
    method: "POST",
    headers,
    body,
    signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
  });
  requireTaken(response);
}

export function openWebhooks(context: Context): OpenExtension {
  return {
    onEvent: ({ type, payload, runId, seq, at }, threadId) =>
      context.settings.webhooks
        .filter(({ events }) => events.includes(type))
        .map(({ url }) => async (trx) => {
          const origin = await originOf(trx, runId);
          const data = { runId, threadId, seq, ...origin, ...payload };
          const body = context.redact(JSON.stringify({ type, timestamp: at, data }));
          await addDelivery(trx, { url, body, tenant: origin.tenant, user_id: origin.userId });
        }),
    onNews: (type, body) =>
      context.settings.webhooks
        .filter(({ events }) => events.includes(type))
        .map(
          ({ url }) =>
            (db) =>
              addDelivery(db, { url, body: JSON.stringify(body), tenant: null, user_id: null }),
        ),
    erase: (whose) => deleteRowsOf(context.store.db, "webhook_deliveries", whose),
    start: () => startSending(context),
  };
}

/** Sends the deliveries that runs commit with their events. */
function startSending(context: Context): Stop {
  const { settings, store } = context;
  const hooks = new Map(settings.webhooks.map((hook) => [hook.url, hook]));
  const wayOut = new WayOut(settings.env);
  const report = (message: string): void => context.onError(new Error(message), {});

  const afterFailure = ({ url, attempts }: Delivery, error: unknown): number | undefined => {
    const { origin } = new URL(url);
    // Without this, a wrong proxy or certificate would go unseen until the last try, hours later.
    if (attempts === 1 && error instanceof NetworkFailure && error.lasting)
      report(`A webhook to ${origin} will be tried again. ${error.message}`);
    const waitMs = waitAfter(RETRY_SECONDS, attempts, error);
    if (waitMs === undefined) report(`Gave up on a webhook to ${origin}: ${messageOf(error)}`);
    return waitMs;
  };
  const stop = startOutbox<Delivery>(context, {
    due: (limit) => dueDeliveries(store.db, [...hooks.keys()], limit),
    table: DELIVERIES,
    isCause: ({ kind }) => kind === "run" || kind === "approval",
    async send(delivery) {
      const hook = hooks.get(delivery.url);
      try {
        return hook && void (await post(wayOut, hook, delivery));
      } catch (error) {
        return afterFailure(delivery, error);
      }
    },
  });
  return () => stop().finally(() => wayOut.close());
}
