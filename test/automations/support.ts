import { createHmac, randomUUID } from "node:crypto";
import { expect } from "vitest";

export const SOON = { timeout: 90_000, interval: 100 };
export const SECRET = `whsec_${Buffer.from("a secret for the tests").toString("base64")}`;

/** Signs as the Standard Webhooks specification says. */
export function signed(body: string, { id = randomUUID(), secret = SECRET, age = 0 } = {}) {
  const timestamp = `${Math.floor(Date.now() / 1000) - age}`;
  const hmac = createHmac("sha256", Buffer.from(secret.slice("whsec_".length), "base64"));
  const signature = `v1,${hmac.update(`${id}.${timestamp}.${body}`).digest("base64")}`;
  const headers = { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,b2xk ${signature}` };
  return { method: "POST", body, headers };
}

/** The status, and the receipt's or the problem's word. */
export async function deliver(url: string, name: string, init: RequestInit) {
  const response = await fetch(`${url}/automations/${name}/trigger`, init);
  const { code, status } = await response.json();
  return `${response.status} ${code ?? status}`;
}

/** Waits until an automation's firings, the oldest first, have these statuses, and gives them. */
export async function untilFirings(client, name: string, ...statuses: string[]) {
  let firings = [];
  const read = async () => {
    firings = (await client.automations.runs(name)).items.toReversed();
    return firings.map(({ status }) => status);
  };
  await expect.poll(read, SOON).toEqual(statuses);
  return firings;
}
