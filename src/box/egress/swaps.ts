// Where a variable's stand-in is swapped for its secret.
import type { IncomingHttpHeaders } from "node:http";
import { nameOf, type Target, targetOf } from "../../network/target.js";
import { canonicalHost, isAllowedHost, isLoopbackHost, isPrivateHost, portOf } from "../../util/hosts.js";

function schemeFor(entry: string, { host, port }: Target): string | undefined {
  const [, scheme, name = entry] = /^(https?:)\/\/(.+)$/.exec(entry) ?? [];
  const isPrivate = isPrivateHost(host);
  // A box's tunnels call every loopback host 127.0.0.1.
  const isHost = isPrivate
    ? canonicalHost(name) === host || (isLoopbackHost(name) && isLoopbackHost(host))
    : name === "*" || isAllowedHost(host, [name]);
  const wanted = portOf(name) ?? (scheme === "http:" ? 80 : isPrivate && !scheme ? port : 443);
  if (!isHost || port !== wanted) return undefined;
  return scheme ?? (isPrivate && port !== 443 ? "http:" : "https:");
}

/** The origins at `target` that get the secret. A public one is HTTPS, unless its entry says otherwise. */
export function originsAt(hosts: readonly string[], target: Target): URL[] {
  return hosts.flatMap((entry) => {
    const scheme = schemeFor(entry, target);
    return scheme ? new URL(`${scheme}//${nameOf(target)}`) : [];
  });
}

export function isSwappedAt(hosts: readonly string[], url: URL): boolean {
  return originsAt(hosts, targetOf(url)).some(({ protocol }) => protocol === url.protocol);
}

export function basicPairIn(value: string): string {
  return /^basic /i.test(value) ? Buffer.from(value.slice(6), "base64").toString() : "";
}

export function holdsStandIn(headers: IncomingHttpHeaders, standIn: string): boolean {
  return Object.values(headers).some(
    (value) => typeof value === "string" && (value.includes(standIn) || basicPairIn(value).includes(standIn)),
  );
}
