import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { networkInterfaces } from "node:os";
import { abortable } from "../util/abort.js";
import { isLoopbackHost, isPrivateHost, isSameAddress } from "../util/hosts.js";
import { NetworkFailure, unreachable } from "./failure.js";
import type { Way } from "./upstream.js";

/** Behind a proxy, names often have no answer here at all. */
const LOOKUP_BEHIND_PROXY_MS = 2000;

export function isThisMachine(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return isLoopbackHost(address) || own.some((each) => isSameAddress(each.address, address));
}

export function addressesOf({ host, proxy }: Way, signal: AbortSignal): Promise<LookupAddress[]> {
  const found = lookup(host, { all: true });
  return proxy
    ? abortable(found, AbortSignal.timeout(LOOKUP_BEHIND_PROXY_MS)).catch(() => [])
    : abortable(found, signal);
}

/** The same way, held to the addresses that were checked, so that a name cannot lead elsewhere a moment later. */
export async function publicWay(way: Way, signal: AbortSignal): Promise<Way> {
  const refusal = new NetworkFailure(`${way.host} is a private address, or leads to one.`, true);
  if (isPrivateHost(way.host)) throw refusal;
  const addresses = await addressesOf(way, signal).catch((error: unknown) => {
    throw unreachable(way.host, error);
  });
  if (addresses.some(({ address }) => isPrivateHost(address) || isThisMachine(address))) throw refusal;
  return { ...way, addresses };
}
