import type { IncomingHttpHeaders } from "node:http";
import { parse, serialize } from "hono/utils/cookie";
import { isSameSecret, sign } from "./token.js";

export function isOverTls(headers: IncomingHttpHeaders): boolean {
  // Each proxy of a chain adds to the list, and the first met the browser.
  return headers.origin?.startsWith("https:") || /^https\s*(,|$)/i.test(String(headers["x-forwarded-proto"]));
}

/** The console's cookies: one for the session, and one for each sign-in that is under way. */
export class Cookies {
  /** Browsers share cookies between a host's ports, so each server's have a name of their own. */
  readonly #name: string;

  constructor(private readonly adminToken: string) {
    this.#name = `longrein_${sign(adminToken, "cookie name").slice(0, 8)}`;
  }

  session(headers: IncomingHttpHeaders): string | undefined {
    return parse(headers.cookie ?? "", this.#name)[this.#name];
  }

  /** A `Set-Cookie` header. */
  setSession(value: string, maxAge: number, headers: IncomingHttpHeaders): string {
    const secure = isOverTls(headers);
    return serialize(this.#name, value, { path: "/", httpOnly: true, sameSite: "Strict", maxAge, secure });
  }

  /** A `Set-Cookie` header that has the browser hold `text` while it is at the provider, for any server to read back. */
  keep(state: string, text: string, maxAge: number, headers: IncomingHttpHeaders): string {
    const claim = `${Buffer.from(text).toString("base64url")}.${Date.now() + maxAge * 1000}`;
    const value = maxAge > 0 ? `${claim}.${this.#seal(state, claim)}` : "";
    // Lax, since it comes back from the provider's site.
    const options = { httpOnly: true, sameSite: "Lax", maxAge, secure: isOverTls(headers), path: "/" } as const;
    return serialize(this.#nameFor(state), value, options);
  }

  /** Undefined unless this browser was given it for this `state`, and lately. */
  kept(state: string, headers: IncomingHttpHeaders): string | undefined {
    const name = this.#nameFor(state);
    const [text = "", expiresAt = "", seal = ""] = parse(headers.cookie ?? "", name)[name]?.split(".") ?? [];
    const holds = isSameSecret(seal, this.#seal(state, `${text}.${expiresAt}`)) && Number(expiresAt) > Date.now();
    return holds ? Buffer.from(text, "base64url").toString() : undefined;
  }

  /** One of a few, so that several tabs can sign in at once, and abandoned attempts cannot fill the request's headers. */
  #nameFor(state: string): string {
    return `${this.#name}_${(state.codePointAt(0) ?? 0) % 4}`;
  }

  #seal(state: string, claim: string): string {
    return sign(sign(this.adminToken, "sign-in"), JSON.stringify([state, claim]));
  }
}
