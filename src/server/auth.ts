import type { IncomingHttpHeaders } from "node:http";
import { parse, serialize } from "hono/utils/cookie";
import { LongreinError } from "../protocol/errors.js";
import { type Actor, ADMIN } from "../runtime/actor.js";
import { isSameOrigin } from "./origins.js";
import { isSameSecret, sign } from "./token.js";

export const SESSION_SECONDS = 30 * 86_400;

interface Credential {
  actor: Actor;
  /** Signs the holder's cookies, so that they outlive a restart but not the token. */
  secret: string;
}

export function bearerToken({ authorization }: IncomingHttpHeaders): string | undefined {
  return /^Bearer +(\S.*)$/i.exec(authorization ?? "")?.[1];
}

/** Finds out who is calling, for requests and for WebSockets alike. */
export class Auth {
  /** Browsers share cookies between a host's ports, so each server's has a name of its own. */
  private readonly cookieName: string;
  private readonly admin: Credential;

  constructor(
    adminToken: string,
    private readonly noAuth: boolean,
  ) {
    this.admin = { actor: ADMIN, secret: adminToken };
    this.cookieName = `longrein_${sign(adminToken, "cookie name").slice(0, 8)}`;
  }

  /** A cookie may change things only from the server's own pages; pass `readOnly` for a request that changes nothing. */
  async authenticate(headers: IncomingHttpHeaders, { readOnly = false } = {}): Promise<Actor> {
    if (this.noAuth) return ADMIN;
    const token = bearerToken(headers);
    if (token !== undefined) return (await this.byToken(token)).actor;

    const cookie = parse(headers.cookie ?? "", this.cookieName)[this.cookieName];
    if (cookie === undefined) {
      const message =
        "Send the token as `Authorization: Bearer TOKEN`. It is in LONGREIN_TOKEN or the home's token file.";
      throw new LongreinError("unauthenticated", "token_missing", message);
    }
    const { actor } = await this.byCookie(cookie);
    if (readOnly || isSameOrigin(headers)) return actor;
    const message = "A cookie can change things only from this server's own pages. Use a bearer token elsewhere.";
    throw new LongreinError("forbidden", "origin_required", message);
  }

  /** The `Set-Cookie` header that signs a browser in. The cookie does not hold the token. */
  async signIn(token: string, headers: IncomingHttpHeaders): Promise<string> {
    const { actor, secret } = this.noAuth ? this.admin : await this.byToken(token);
    const claim = `${Buffer.from(actor.name).toString("base64url")}.${Date.now() + SESSION_SECONDS * 1000}`;
    return this.cookie(`${claim}.${sign(secret, claim)}`, SESSION_SECONDS, headers);
  }

  signOut(headers: IncomingHttpHeaders): string {
    return this.cookie("", 0, headers);
  }

  private async byToken(token: string): Promise<Credential> {
    if (isSameSecret(token, this.admin.secret)) return this.admin;
    throw new LongreinError("unauthenticated", "token_invalid", "The token is not one of this server's.");
  }

  private async byName(name: string): Promise<Credential | undefined> {
    return name === ADMIN.name ? this.admin : undefined;
  }

  private async byCookie(cookie: string): Promise<Credential> {
    const [name = "", expiresAt = "", signature = ""] = cookie.split(".");
    const credential = await this.byName(Buffer.from(name, "base64url").toString());
    const isGenuine = credential && isSameSecret(signature, sign(credential.secret, `${name}.${expiresAt}`));
    if (isGenuine && Number(expiresAt) > Date.now()) return credential;
    throw new LongreinError("unauthenticated", "session_expired", "The session has ended. Sign in again.");
  }

  private cookie(value: string, maxAge: number, headers: IncomingHttpHeaders): string {
    const secure = headers.origin?.startsWith("https:") || headers["x-forwarded-proto"] === "https";
    return serialize(this.cookieName, value, { path: "/", httpOnly: true, sameSite: "Strict", maxAge, secure });
  }
}
