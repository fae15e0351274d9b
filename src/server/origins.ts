import type { IncomingHttpHeaders } from "node:http";
import { BlockList, isIP } from "node:net";
import { hostname } from "node:os";
import { LongreinError } from "../protocol/errors.js";
import type { Settings } from "../runtime/settings/types.js";

export type OriginSettings = Pick<Settings, "host" | "allowedHosts" | "allowedOrigins">;

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

function isLoopback(host: string): boolean {
  const name = withoutBrackets(host).toLowerCase();
  const family = isIP(name);
  return family === 0 ? name === "localhost" : loopback.check(name, family === 6 ? "ipv6" : "ipv4");
}

export function requireAuthOffLoopback(host: string, noAuth: boolean | undefined): void {
  if (!noAuth || isLoopback(host)) return;
  const message = `--no-auth is refused on ${host}: anyone who can reach it could run commands. Use a loopback host, such as 127.0.0.1.`;
  throw new LongreinError("invalid", "auth_required", message);
}

/** Refuses what a web page could send behind its visitor's back: from another origin, or by a name rebound to us. */
export function requireKnownSource(settings: OriginSettings, headers: IncomingHttpHeaders): void {
  const { host = "", origin } = headers;
  if (!isOwnHost(settings, host.toLowerCase())) {
    const message = `This server does not answer to the host "${host}". If it should, add it to allowedHosts.`;
    throw new LongreinError("forbidden", "host_not_allowed", message);
  }
  if (origin !== undefined && !isSameOrigin(headers) && !isListedOrigin(settings, origin)) {
    const message = `Pages from ${origin} may not call this server. If they should, add that to allowedOrigins.`;
    throw new LongreinError("forbidden", "origin_not_allowed", message);
  }
}

export function isListedOrigin({ allowedOrigins }: OriginSettings, origin: string): boolean {
  return allowedOrigins.includes(origin);
}

/** The scheme is not compared, since a proxy in front may have ended TLS. */
export function isSameOrigin({ host, origin }: IncomingHttpHeaders): boolean {
  const page = parseUrl(origin ?? "");
  return page !== undefined && page.host !== "" && page.host === parseUrl(`${page.protocol}//${host}`)?.host;
}

function isOwnHost({ host: bound, allowedHosts }: OriginSettings, host: string): boolean {
  const name = withoutBrackets(host.replace(/:\d+$/, ""));
  const isMatch = (allowed: string): boolean =>
    allowed === name || allowed === host || (allowed.startsWith("*.") && name.endsWith(allowed.slice(1)));
  if (isLoopback(name) || allowedHosts.some((allowed) => isMatch(allowed.toLowerCase()))) return true;
  if (isLoopback(bound)) return false;
  // Only a name can be rebound, so any address will do: a container's, or a router's in front of it.
  return isIP(name) !== 0 || name === bound.toLowerCase() || name === hostname().toLowerCase();
}

function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}
