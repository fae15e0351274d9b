import type { Receipt } from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import type { Core } from "../../runtime/core.js";
import { type Delivery, verifiedId } from "../../util/standard-webhooks.js";
import { decodeText } from "../../util/text.js";
import { causeOf, mayConcern, repositoryOf } from "./events.js";
import type { NewFiring } from "./firings.js";
import { enqueue } from "./queue.js";
import { quoteBody } from "./quoting.js";
import { type AutomationRecord, findAutomation, secretOf, withAutomation } from "./records.js";

export const MAX_DELIVERY_BYTES = 1024 ** 2;
/** A forge signs no time of sending, so the event's own counts. GitHub lets one be sent again for this long. */
const MAX_EVENT_AGE_DAYS = 3;

function noReceiver(name: string): LongreinError {
  return new LongreinError("not_found", "automation_not_found", `No automation ${name} takes deliveries.`);
}

function fromWebhook(delivery: Delivery, secret: string): NewFiring[] {
  const key = ["webhook", verifiedId(delivery, secret)];
  return [{ cause: "webhook", key, detail: { delivered: quoteBody(decodeText(delivery.body)) } }];
}

/** The forge is asked nothing yet: it waits only a few seconds for its answer, and does not try again. */
function fromForge(core: Core, { fields }: AutomationRecord, delivery: Delivery, secret: string): NewFiring[] {
  const events = repositoryOf(core, fields.on.forge).eventsIn(delivery, secret);
  return events
    .filter((event) => mayConcern(fields.on, event))
    .map((event) => {
      if (Date.now() - Date.parse(event.at) > MAX_EVENT_AGE_DAYS * 86_400_000) {
        const message = `The event is from ${event.at}, which is over ${MAX_EVENT_AGE_DAYS} days ago.`;
        throw new LongreinError("unauthenticated", "delivery_stale", message);
      }
      return { cause: causeOf(event), key: ["unchecked", JSON.stringify(event)], phase: "checking", detail: { event } };
    });
}

/** Whatever it accepts has been stored by the time that it answers. */
export async function receive(core: Core, name: string, read: () => Promise<Delivery>): Promise<Receipt> {
  const automation = await findAutomation(core, name);
  const secret = automation && !automation.delegated && secretOf(core, automation);
  if (!automation || !secret) throw noReceiver(name);
  const delivery = await read();
  const { webhook } = automation.fields.on;
  const firings = webhook ? fromWebhook(delivery, secret) : fromForge(core, automation, delivery, secret);
  let receipt: Receipt = { status: "ignored" };
  for (const firing of firings) {
    const queued = await withAutomation(core, automation.id, (trx, latest) => enqueue(trx, latest, firing));
    if (!queued) throw noReceiver(name);
    receipt = { status: queued.isNew ? "accepted" : "repeated", ...(webhook && { firingId: queued.id }) };
  }
  return receipt;
}
