import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { LongreinError } from "../protocol/errors.js";
import { TOKEN_PREFIX } from "../protocol/tokens.js";
import { type Actor, ADMIN, fullName } from "../runtime/actor.js";
import type { Core } from "../runtime/core.js";
import type { SignedIn } from "../runtime/people/sessions.js";
import type { Holder } from "../runtime/token-holders.js";
import { Cookies } from "./cookies.js";
import { isSameOrigin } from "./origins.js";
import type { RateLimit } from "./rate-limit.js";
import { isSameSecret, sign } from "./token.js";
import type { WrongTokens } from "./wrong-tokens.js";

const SESSION_SECONDS = 30 * 86_400;
const MAX_USER_AGENT_LENGTH = 300;
/** No token's name has a colon. */
const SESSION_MARK = "session:";

export type Caller = Pick<IncomingMessage, "headers" | "socket">;

interface Credential {
  actor: Actor;
  /** Signs the holder's cookies, so that they outlive a restart but not the token. */
  secret: string;
}

export function bearerToken({ authorization }: IncomingHttpHeaders): string | undefined {
  return /^Bearer +(\S.*)$/i.exec(authorization ?? "")?.[1];
}

/** What a claim says that it stands for. */
function claimantOf(actor: Actor): string {
  return actor.sessionId === undefined ? fullName(actor) : SESSION_MARK + actor.sessionId;
}

function signedClaim(actor: Actor, secret: string, seconds: number): string {
  const claim = `${Buffer.from(claimantOf(actor)).toString("base64url")}.${Date.now() + seconds * 1000}`;
  return `${claim}.${sign(secret, claim)}`;
}

/** Another host of the same site, as a preview may be, has the browser send our cookie with its images and scripts. */
function isFromAnotherPage(headers: IncomingHttpHeaders): boolean {
  return headers["sec-fetch-site"] === "same-site" && headers["sec-fetch-dest"] !== "document";
}

/** Finds out who is calling, and counts the call against their rate limit, for requests and for WebSockets alike. */
export class Auth {
  readonly cookies: Cookies;
  private readonly admin: Credential;
  private readonly callers = new WeakMap<IncomingHttpHeaders, Actor>();

  constructor(
    adminToken: string,
    private readonly noAuth: boolean,
    private readonly core: Pick<Core, "tokenHolders" | "sessions">,
    private readonly rateLimit: RateLimit,
    private readonly wrongTokens: WrongTokens,
  ) {
    this.admin = { actor: ADMIN, secret: adminToken };
    this.cookies = new Cookies(adminToken);
  }

  /** A cookie may change things only from the server's own pages; pass `readOnly` for a request that changes nothing. */
  async authenticate(caller: Caller, { readOnly = false } = {}): Promise<Actor> {
    const actor = await this.identify(caller, readOnly);
    this.count(actor);
    this.callers.set(caller.headers, actor);
    const { traceparent } = caller.headers;
    return typeof traceparent === "string" ? { ...actor, traceparent } : actor;
  }

  /** Whom `authenticate` found, if it has. */
  callerOf(headers: IncomingHttpHeaders): Actor | undefined {
    return this.callers.get(headers);
  }

  /** Counts one request against the actor's rate limit, or refuses it. */
  count(actor: Actor): void {
    // A tenant can make itself more tokens, so they all share one allowance.
    this.rateLimit.spend(actor.tenant ? `${actor.tenant}/*` : actor.name);
  }

  /** The `Set-Cookie` header that signs a browser in. The cookie does not hold the token. */
  async signIn(token: string, request: IncomingMessage): Promise<string> {
    const { actor } = this.noAuth ? this.admin : await this.byToken(token, request);
    this.count(actor);
    return this.beginSession(actor, SESSION_SECONDS, request);
  }

  /** The `Set-Cookie` header of a new session, for a browser that has proved to be this actor's. */
  async beginSession(actor: Actor, seconds: number, { headers, socket }: IncomingMessage): Promise<string> {
    const userAgent = headers["user-agent"]?.slice(0, MAX_USER_AGENT_LENGTH) ?? "";
    const browser = { userAgent, address: socket.remoteAddress ?? "" };
    const session = this.credentialIn(await this.core.sessions.begin(actor, browser, seconds));
    return this.cookies.setSession(signedClaim(session.actor, session.secret, seconds), seconds, headers);
  }

  /** Stands for the actor in the one `use`, and in no other, until it expires or their token or session ends. */
  async issuePass(actor: Actor, use: string, seconds: number): Promise<string> {
    const credential = await this.byClaimant(claimantOf(actor));
    // A token that was made under the same name meanwhile is another person's.
    if (credential && credential.actor.revoked === actor.revoked) {
      return signedClaim(actor, sign(credential.secret, use), seconds);
    }
    throw new LongreinError("unauthenticated", "token_invalid", "The token was revoked.");
  }

  /** Undefined unless the pass was issued for this `use`, and still holds. */
  async byPass(pass: string, use: string): Promise<Actor | undefined> {
    const actor = this.noAuth ? ADMIN : await this.bySignedClaim(pass, (secret) => sign(secret, use));
    if (actor) this.count(actor);
    return actor;
  }

  /** True also for another server's token, and for one that was revoked. */
  looksLikeOwnToken(token: string): boolean {
    return token.startsWith(TOKEN_PREFIX) || isSameSecret(token, this.admin.secret);
  }

  private async identify(caller: Caller, readOnly: boolean): Promise<Actor> {
    const { headers } = caller;
    if (this.noAuth) return ADMIN;
    const token = bearerToken(headers);
    if (token !== undefined) return (await this.byToken(token, caller)).actor;

    const cookie = this.cookies.session(headers);
    if (cookie === undefined) {
      const message =
        "Send the token as `Authorization: Bearer TOKEN`. It is in LONGREIN_TOKEN or the home's token file.";
      throw new LongreinError("unauthenticated", "token_missing", message);
    }
    const actor = await this.bySignedClaim(cookie, (secret) => secret);
    if (!actor) throw new LongreinError("unauthenticated", "session_expired", "The session has ended. Sign in again.");
    if (readOnly ? !isFromAnotherPage(headers) : isSameOrigin(headers)) return actor;
    const message = `A cookie can ${readOnly ? "read" : "change"} things only from this server's own pages. Use a bearer token elsewhere.`;
    throw new LongreinError("forbidden", "origin_required", message);
  }

  private async byToken(token: string, { socket }: Caller): Promise<Credential> {
    if (isSameSecret(token, this.admin.secret)) return this.admin;
    const holder = token.startsWith(TOKEN_PREFIX) ? await this.core.tokenHolders.bySecret(token) : undefined;
    if (holder) return this.credentialOf(holder);
    this.wrongTokens.count(token, socket.remoteAddress);
    throw new LongreinError(
      "unauthenticated",
      "token_invalid",
      "The token is not one of this server's, or has expired or was revoked.",
    );
  }

  private async byClaimant(claimant: string): Promise<Credential | undefined> {
    if (claimant === ADMIN.name) return this.admin;
    if (claimant.startsWith(SESSION_MARK)) {
      const session = await this.core.sessions.byId(claimant.slice(SESSION_MARK.length));
      return session && this.credentialIn(session);
    }
    const holder = await this.core.tokenHolders.byName(claimant);
    return holder && this.credentialOf(holder);
  }

  private credentialIn({ actor, salt }: SignedIn): Credential {
    return { actor, secret: sign(this.admin.secret, SESSION_MARK + salt) };
  }

  /** The hash alone signs nothing, so that a copy of the database cannot be turned into a cookie. */
  private credentialOf({ actor, hash }: Holder): Credential {
    return { actor, secret: sign(this.admin.secret, hash) };
  }

  private async bySignedClaim(claim: string, keyOf: (secret: string) => string): Promise<Actor | undefined> {
    const [name = "", expiresAt = "", signature = ""] = claim.split(".");
    const credential = await this.byClaimant(Buffer.from(name, "base64url").toString());
    const isGenuine = credential && isSameSecret(signature, sign(keyOf(credential.secret), `${name}.${expiresAt}`));
    return isGenuine && Number(expiresAt) > Date.now() ? credential.actor : undefined;
  }
}
