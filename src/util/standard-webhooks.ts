import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { LongreinError } from "../protocol/errors.js";

const TOLERANCE_SECONDS = 300;

export interface Delivery {
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** A secret that begins with `whsec_` is base64; any other is used as it is. */
export function keyOf(secret: string): Buffer {
  return secret.startsWith("whsec_") ? Buffer.from(secret.slice("whsec_".length), "base64") : Buffer.from(secret);
}

export function signatureOf(secret: string, id: string, timestamp: string, body: string | Buffer): string {
  return `v1,${createHmac("sha256", keyOf(secret)).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
}

/** Its time tells nothing of either. */
export function isSameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}

export function unsigned(advice: string): LongreinError {
  return new LongreinError("unauthenticated", "signature_invalid", `The delivery is not rightly signed. ${advice}`);
}

/** Gives the id of a delivery that is signed with this secret, and was sent within five minutes of now. */
export function verifiedId({ headers, body }: Delivery, secret: string): string {
  const header = (name: string): string => String(headers[`webhook-${name}`] ?? "");
  const [id, timestamp] = [header("id"), header("timestamp")];
  const expected = signatureOf(secret, id, timestamp, body);
  const signatures = header("signature").split(" ");
  if (id === "" || !/^\d+$/.test(timestamp) || !signatures.some((each) => isSameSecret(each, expected)))
    throw unsigned("Send webhook-id, webhook-timestamp and webhook-signature, as Standard Webhooks describes.");
  if (Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS) return id;
  const message = `webhook-timestamp is over ${TOLERANCE_SECONDS} s from the server's time. Sign each try anew, in seconds, and check both clocks.`;
  throw new LongreinError("unauthenticated", "delivery_stale", message);
}
