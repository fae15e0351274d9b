import { NetworkFailure } from "../../network/failure.js";
import { retryAfterOf } from "../../network/retry-after.js";
import { WayOut } from "../../network/way-out.js";
import { messageOf } from "../../protocol/errors.js";
import type { Context } from "../../runtime/context.js";
import { Routine } from "../../util/routine.js";
import { signatureOf } from "../../util/standard-webhooks.js";
import type { OpenExtension, Stop } from "../extension.js";
import { addDelivery, type Delivery, dueDeliveries, removeDelivery, reschedule } from "./deliveries.js";
import type { Webhook } from "./settings.js";

/** The wait after each failed try; after the last, the delivery is dropped. */
const RETRY_SECONDS = [1, 5, 30, 300, 1800, 7200, 18_000, 36_000];
const LONGEST_WAIT_MS = Math.max(...RETRY_SECONDS) * 1000;
const TIMEOUT_MS = 15_000;
const MAX_IN_FLIGHT = 16;
const POLL_MS = 1000;

class Declined extends Error {
  constructor(
    readonly status: number,
    readonly retryAfterMs = 0,
  ) {
    super(`it answered ${status}`);
  }
}

/** Undefined to give up. By 410 a receiver says that it wants no more. */
function waitAfter(attempts: number, error: unknown): number | undefined {
  const seconds = RETRY_SECONDS[attempts - 1];
  const { status, retryAfterMs = 0 } = error instanceof Declined ? error : {};
  if (seconds === undefined || status === 410) return undefined;
  // Chance keeps deliveries that failed together from coming back together.
  return Math.max(seconds * 1000, Math.min(retryAfterMs, LONGEST_WAIT_MS)) * (1 + Math.random() / 10);
}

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
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const { statusCode = 0 } = response.destroy();
  if (statusCode < 200 || statusCode >= 300) throw new Declined(statusCode, retryAfterOf(response.headers));
}

export function openWebhooks(context: Context): OpenExtension {
  return {
    onEvent: ({ type, payload, runId, seq, at }, threadId) =>
      context.settings.webhooks
        .filter(({ events }) => events.includes(type))
        .map(({ url }) => {
          const data = { runId, threadId, seq, ...payload };
          const body = context.redact(JSON.stringify({ type, timestamp: at, data }));
          return (trx) => addDelivery(trx, url, body);
        }),
    onNews: (type, body) =>
      context.settings.webhooks
        .filter(({ events }) => events.includes(type))
        .map(
          ({ url }) =>
            (db) =>
              addDelivery(db, url, JSON.stringify(body)),
        ),
    start: () => startSending(context),
  };
}

/** Sends the deliveries that runs commit with their events, each at least once. */
function startSending({ settings, store, onError }: Context): Stop {
  const hooks = new Map(settings.webhooks.map((hook) => [hook.url, hook]));
  const wayOut = new WayOut(settings.env);
  const inFlight = new Set<Promise<void>>();
  const report = (error: unknown): void => onError(error, {});

  const deliver = async (hook: Webhook, delivery: Delivery): Promise<void> => {
    try {
      await post(wayOut, hook, delivery);
    } catch (error) {
      // Without this, a wrong proxy or certificate would go unseen until the last try, hours later.
      if (delivery.attempts === 1 && error instanceof NetworkFailure && error.lasting) {
        report(new Error(`A webhook to ${new URL(hook.url).origin} will be tried again. ${error.message}`));
      }
      const waitMs = waitAfter(delivery.attempts, error);
      if (waitMs !== undefined) return void (await reschedule(store.db, delivery, delivery.attempts, waitMs));
      report(new Error(`Gave up on a webhook to ${new URL(hook.url).origin}: ${messageOf(error)}`));
    }
    await removeDelivery(store.db, delivery.id);
  };
  const sendDue = async (): Promise<void> => {
    for (const due of await dueDeliveries(store.db, [...hooks.keys()], MAX_IN_FLIGHT - inFlight.size)) {
      const hook = hooks.get(due.url);
      const attempts = due.attempts + 1;
      // Counting the try first keeps other processes off it, and brings it back if this one dies.
      if (!hook || !(await reschedule(store.db, due, attempts, TIMEOUT_MS + POLL_MS))) continue;
      const sending: Promise<void> = deliver(hook, { ...due, attempts })
        .catch(report)
        .finally(() => {
          inFlight.delete(sending);
          routine.trigger();
        });
      inFlight.add(sending);
    }
  };
  const routine = new Routine(sendDue, report, POLL_MS);
  const unsubscribe = store.signals.subscribe(
    ({ kind }) => (kind === "run" || kind === "approval") && routine.trigger(),
  );
  return async () => {
    unsubscribe();
    await routine.stop();
    // A short-lived process would otherwise leave with its run's end unsent.
    await sendDue().catch(report);
    await Promise.all(inFlight);
    wayOut.close();
  };
}
