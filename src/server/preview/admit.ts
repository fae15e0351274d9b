// Who may open a preview. The console's cookie never comes to a preview's host, so the console hands the browser a
// short-lived ticket, which the preview's host exchanges for a cookie that is good for that one preview.
import type { IncomingMessage } from "node:http";
import { parse, serialize } from "hono/utils/cookie";
import { LongreinError } from "../../protocol/errors.js";
import type { Actor } from "../../runtime/actor.js";
import { labelOf, type PreviewTarget, parseLabel, previewOrigin } from "../../runtime/previews/address.js";
import { bearerToken, type Caller } from "../auth.js";
import type { Door } from "../door.js";
import { isSameOrigin, requireKnownSource } from "../origins.js";
import { consoleOf, type Preview, siteOfHost, targetOfHost } from "./site.js";

export const PREVIEW_HEADER = "longrein-preview";
const ENTER_PATH = "/.longrein/enter";
const TICKET_SECONDS = 30;
const VISIT_SECONDS = 12 * 3600;

export type Admission = { preview: Preview; actor: Actor } | { redirect: { location: string; "set-cookie"?: string } };

export function isForPreview({ headers }: IncomingMessage): boolean {
  return targetOfHost(headers.host) !== undefined || headers[PREVIEW_HEADER] !== undefined;
}

/** The address that lets this actor's browser into the preview, and leaves it at `path`. */
export async function entranceFor(
  { auth }: Door,
  actor: Actor,
  siteUrl: string,
  target: PreviewTarget,
  path: string,
): Promise<string> {
  const ticket = await auth.issuePass(actor, `ticket ${labelOf(target)}`, TICKET_SECONDS);
  return `${previewOrigin(siteUrl, target)}${ENTER_PATH}?${new URLSearchParams({ ticket, path })}`;
}

/** Finds out who is calling, or where to send a browser first. The runtime decides whether they may see the thread. */
export async function admit(door: Door, request: IncomingMessage): Promise<Admission> {
  const { headers, url = "" } = request;
  if (!url.startsWith("/")) throw new LongreinError("invalid", "invalid_request", "The path must begin with a slash.");
  const target = targetOfHost(headers.host);
  if (!target) return admitProgram(door, request);

  const siteUrl = siteOfHost(door, headers.host);
  const preview = { ...target, siteUrl };
  refuseOtherPages(request);
  if (url.startsWith(`${ENTER_PATH}?`)) return enter(door, target, siteUrl, new URL(url, siteUrl).searchParams);

  const { auth } = door;
  const pass = parse(headers.cookie ?? "")[cookieName(siteUrl)];
  const actor = await auth.byPass(pass ?? "", `visit ${labelOf(target)}`);
  if (actor) return { preview, actor };
  if (bearerToken(headers) !== undefined) return { preview, actor: await auth.authenticate(onlyBearer(request)) };

  const signInAt = isNavigation(request) ? consoleOf(door, siteUrl) : undefined;
  if (signInAt === undefined) {
    const message =
      "Open this preview from its thread in Longrein's console, or send a token as `Authorization: Bearer TOKEN`.";
    throw new LongreinError("unauthenticated", "token_missing", message);
  }
  const query = new URLSearchParams({ path: url });
  return { redirect: { location: `${signInAt}/threads/${target.threadId}/ports/${target.port}/open?${query}` } };
}

/** A program that cannot resolve a preview's name, or set Host, names the preview in a header. */
async function admitProgram(door: Door, request: IncomingMessage): Promise<Admission> {
  const { headers } = request;
  requireKnownSource(door.origins, headers);
  const actor = await door.auth.authenticate(onlyBearer(request));
  const target = parseLabel(String(headers[PREVIEW_HEADER]).toLowerCase());
  if (!target) {
    const message = "Longrein-Preview must be a port and a thread's id, with a hyphen between them.";
    throw new LongreinError("invalid", "invalid_request", message);
  }
  if (headers.origin === undefined && headers["sec-fetch-site"] === undefined) {
    return { preview: { ...target, siteUrl: undefined }, actor };
  }
  const message = "A web page may not send Longrein-Preview, since the app would then answer on the API's origin.";
  throw new LongreinError("forbidden", "origin_not_allowed", message);
}

async function enter(
  { auth }: Door,
  target: PreviewTarget,
  siteUrl: string,
  query: URLSearchParams,
): Promise<Admission> {
  const actor = await auth.byPass(query.get("ticket") ?? "", `ticket ${labelOf(target)}`);
  if (!actor) {
    const message = "This link has expired. Open the preview again from its thread in Longrein's console.";
    throw new LongreinError("unauthenticated", "session_expired", message);
  }
  const pass = await auth.issuePass(actor, `visit ${labelOf(target)}`, VISIT_SECONDS);
  // Lax, since the browser arrives from the console's site. `refuseOtherPages` does what Strict would.
  const options = { path: "/", httpOnly: true, sameSite: "Lax", secure: siteUrl.startsWith("https:") } as const;
  // After the origin and a slash, no text can lead to another host.
  const location = new URL(`${previewOrigin(siteUrl, target)}/${query.get("path")?.replace(/^\//, "") ?? ""}`).href;
  return { redirect: { location, "set-cookie": serialize(cookieName(siteUrl), pass, options) } };
}

/** A browser lets no other host set a cookie with this prefix, and takes one only over HTTPS. */
function cookieName(siteUrl: string): string {
  return `${siteUrl.startsWith("https:") ? "__Host-" : ""}longrein_preview`;
}

function onlyBearer({ headers, socket }: Caller): Caller {
  return { headers: { authorization: headers.authorization }, socket };
}

/** Browsers send `Sec-Fetch-*` only to HTTPS and to localhost. */
function isNavigation({ method, headers }: IncomingMessage): boolean {
  const destination = headers["sec-fetch-dest"];
  const wantsPage = destination === undefined ? headers.accept?.includes("text/html") : destination === "document";
  return method === "GET" && wantsPage === true;
}

/** Previews under one domain are one site, so SameSite would let each use the others' cookies. A link is all they get. */
function refuseOtherPages(request: IncomingMessage): void {
  const { headers } = request;
  const site = headers["sec-fetch-site"];
  // A form on a page that hides its referrer has the origin "null", and only Sec-Fetch-Site tells whose it is.
  const isOwn =
    site === undefined
      ? headers.origin === undefined || isSameOrigin(headers)
      : site === "same-origin" || site === "none" || isNavigation(request);
  if (!isOwn) {
    const message = "Only a preview's own pages may call it. To reach another port, use the dev server's proxy.";
    throw new LongreinError("forbidden", "origin_not_allowed", message);
  }
  if (headers["service-worker"] !== undefined) {
    const message = "A preview may not install a service worker, which would see the ticket that signs a browser in.";
    throw new LongreinError("forbidden", "service_worker_refused", message);
  }
}
