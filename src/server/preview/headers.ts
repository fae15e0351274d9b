// The app sees a browser on its own machine, and the browser sees the app at the preview's origin.
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import { previewOrigin } from "../../runtime/previews/address.js";
import { type Auth, bearerToken } from "../auth.js";
import { isSameOrigin } from "../origins.js";
import type { Preview } from "./site.js";

const OF_ONE_CONNECTION = /^(connection|keep-alive|upgrade|te|trailer|expect|http2-settings|proxy-.*)$/;
/** Ours, and those of a proxy in front, which would contradict Host or tell the app who the person is. */
const NOT_FOR_THE_APP = /^(longrein-.*|forwarded|x-forwarded-.*|x-real-ip|cookie|referer)$/;
/** These reach beyond the preview's origin, open it to other pages, or give orders to a proxy in front. */
const NOT_FOR_THE_BROWSER =
  /^(transfer-encoding|clear-site-data|alt-svc|strict-transport-security|access-control-.*|x-accel-.*|x-sendfile|(.+-)?cdn-cache-control|surrogate-control)$/;
/** A cookie with no name is sent back as its value alone, so `=longrein_…` counts too. */
const OWN_COOKIE = /^[\s=]*(__Host-)?longrein_/i;
const LOOPBACK_URL = /^(?:https?:)?\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)(?=$|[/?#])/i;

function without(headers: IncomingHttpHeaders, unwanted: RegExp): OutgoingHttpHeaders {
  const isWanted = ([name]: [string, unknown]): boolean => !OF_ONE_CONNECTION.test(name) && !unwanted.test(name);
  return Object.fromEntries(Object.entries(headers).filter(isWanted));
}

export function headersForApp(given: IncomingHttpHeaders, { port }: Preview, auth: Auth): OutgoingHttpHeaders {
  const host = `localhost:${port}`;
  const headers: OutgoingHttpHeaders = { ...without(given, NOT_FOR_THE_APP), host };
  if (auth.looksLikeOwnToken(bearerToken(given) ?? "")) delete headers.authorization;
  const cookies = given.cookie?.split(";").filter((cookie) => !OWN_COOKIE.test(cookie)) ?? [];
  if (cookies.length > 0) headers.cookie = cookies.join(";").trim();
  if (isSameOrigin(given)) headers.origin = `http://${host}`;
  if (given.referer && isSameOrigin({ host: given.host, origin: given.referer })) {
    const { pathname, search } = new URL(given.referer);
    headers.referer = `http://${host}${pathname}${search}`;
  }
  return headers;
}

export function headersForBrowser(given: IncomingHttpHeaders, preview: Preview): OutgoingHttpHeaders {
  const policies = [given["content-security-policy"] ?? [], "frame-ancestors 'self'"].flat();
  const caching = given["cache-control"]?.split(",").filter((each) => !/^\s*(public|private|s-maxage)/i.test(each));
  return {
    ...without(given, NOT_FOR_THE_BROWSER),
    ...(given.location !== undefined && { location: outsideAddress(given.location, preview) }),
    // Without its Domain, a cookie stays with this one host.
    "set-cookie": (given["set-cookie"] ?? [])
      .filter((cookie) => !OWN_COOKIE.test(cookie))
      .map((cookie) => cookie.replace(/;\s*domain\s*=[^;]*/gi, "")),
    // A shared cache in front would hand the page to people who have not signed in.
    "cache-control": ["private", ...(caching ?? ["no-cache"])].map((each) => each.trim()).join(", "),
    "content-security-policy": policies.join(", "),
    "cross-origin-resource-policy": "same-origin",
    // Keeps two previews from joining their origins through `document.domain`.
    "origin-agent-cluster": "?1",
    "x-accel-buffering": "no",
  };
}

function outsideAddress(location: string, { threadId, port, siteUrl }: Preview): string {
  const [origin, named] = LOOPBACK_URL.exec(location) ?? [];
  if (origin === undefined) return location;
  const rest = location.slice(origin.length);
  if (siteUrl !== undefined) return previewOrigin(siteUrl, { threadId, port: Number(named) }) + rest;
  return Number(named) === port ? `/${rest.replace(/^[/\\\s]+/, "")}` : location;
}
