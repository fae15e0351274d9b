import { ECDH } from "node:crypto";
import { LongreinError } from "../../protocol/errors.js";
import type { ChannelRequest } from "../../protocol/notifications.js";
import type { Settings } from "../../runtime/settings/types.js";
import { isPrivateHost } from "../../util/hosts.js";

export function isListedAsPrivate({ notifications }: Settings, { host }: URL): boolean {
  return notifications.privateHosts.some((listed) => listed.toLowerCase() === host);
}

function isOnCurve(key: string): boolean {
  try {
    return Boolean(ECDH.convertKey(key, "prime256v1", "base64url"));
  } catch {
    return false;
  }
}

/** Refuses now what could never be sent to. A name that leads to a private address is refused as a message is sent. */
export function checkTarget(settings: Settings, target: ChannelRequest, isTenants: boolean): void {
  const refusal = (message: string): LongreinError => new LongreinError("invalid", "address_refused", message);
  const url = new URL(target.url);
  if (url.username || url.password) throw refusal("The address must not hold a user or a password.");
  if (target.kind === "push" && !isOnCurve(target.keys.p256dh)) throw refusal("keys.p256dh is not a P-256 public key.");
  // A listed host is sent to wherever its name leads, so it is the operator's alone even if it looks public.
  const isListed = isListedAsPrivate(settings, url);
  if (isListed ? !isTenants : url.protocol === "https:" && !isPrivateHost(url.hostname)) return;
  if (isTenants) throw refusal("A tenant's messages go only to public https:// addresses.");
  throw refusal(
    `Messages go only to public https:// addresses. The operator can add "${url.host}" to notifications.privateHosts.`,
  );
}
