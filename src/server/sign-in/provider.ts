import * as openid from "openid-client";
import { NetworkFailure } from "../../network/failure.js";
import { WayOut } from "../../network/way-out.js";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import type { Identity } from "../../runtime/people/enrol.js";
import type { OidcSettings, Settings } from "../../runtime/settings/types.js";
import { claimAt, identityOf } from "./claims.js";

const TIMEOUT_SECONDS = 10;
const MAX_ANSWER_BYTES = 1024 * 1024;
/** So long, strangers' requests cause none to the provider. */
const DESCRIPTION_KEPT_MS = 30_000;

/** What one sign-in must find again when its browser comes back. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
  redirectUrl: string;
}

function causesOf(error: unknown): Error[] {
  return error instanceof Error ? [error, ...causesOf(error.cause)] : [];
}

function explain(error: unknown): LongreinError {
  const causes = causesOf(error);
  const outage = causes.find((each) => each instanceof NetworkFailure);
  if (outage) {
    const message = `The sign-in provider cannot be reached: ${outage.message} Whoever is signed in stays so.`;
    return new LongreinError("unavailable", "provider_unreachable", message);
  }
  if (error instanceof openid.AuthorizationResponseError) {
    const message = `The provider did not sign you in: ${error.error_description ?? error.error}`;
    return new LongreinError("forbidden", "sign_in_refused", message.slice(0, 500));
  }
  const said = error instanceof openid.ResponseBodyError ? [error.error, error.error_description] : [];
  const why = [...causes.map(messageOf), ...said].filter(Boolean).join(": ").slice(0, 500);
  const message = `The provider's answer cannot be accepted (${why}). Try again, or check the oidc settings.`;
  return new LongreinError("unauthenticated", "sign_in_failed", message);
}

/** The OpenID provider. It is asked only while someone signs in, so nothing else depends on its being up. */
export class Provider {
  readonly #wayOut: WayOut;
  #described: { at: number; config: Promise<openid.Configuration> } | undefined;

  constructor(
    private readonly oidc: OidcSettings,
    env: Settings["env"],
  ) {
    this.#wayOut = new WayOut(env);
  }

  /** Where to send the browser. */
  async addressFor({ state, nonce, verifier, redirectUrl }: Attempt): Promise<string> {
    try {
      const config = await this.#config();
      // Some providers give groups only under this scope, and others refuse a scope that they do not know.
      const groups = config.serverMetadata().scopes_supported?.includes("groups") ? ["groups"] : [];
      const scopes = new Set(["openid", ...(this.oidc.scopes ?? ["profile", "email", ...groups])]);
      return openid.buildAuthorizationUrl(config, {
        redirect_uri: redirectUrl,
        scope: [...scopes].join(" "),
        state,
        nonce,
        code_challenge: await openid.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
      }).href;
    } catch (error) {
      throw explain(error);
    }
  }

  /** `query` is what the browser came back with. The provider's tokens are used here, and kept nowhere. */
  async identify({ state, nonce, verifier, redirectUrl }: Attempt, query: URLSearchParams): Promise<Identity> {
    const { groupsClaim } = this.oidc;
    try {
      const config = await this.#config();
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await openid.authorizationCodeGrant(config, new URL(`${redirectUrl}?${query}`), checks);
      const claims = tokens.claims();
      if (!claims) throw new Error("it has no ID token");
      const asksMore = claimAt(claims, groupsClaim) === undefined && config.serverMetadata().userinfo_endpoint;
      const more = asksMore ? await openid.fetchUserInfo(config, tokens.access_token, claims.sub) : {};
      return identityOf({ ...more, ...claims }, groupsClaim);
    } catch (error) {
      throw explain(error);
    }
  }

  #config(): Promise<openid.Configuration> {
    if (this.#described && Date.now() - this.#described.at < DESCRIPTION_KEPT_MS) return this.#described.config;
    const { issuer, clientId, clientSecret, clientAuth } = this.oidc;
    const withSecret = clientAuth === "basic" ? openid.ClientSecretBasic : openid.ClientSecretPost;
    const auth = clientSecret === undefined ? openid.None() : withSecret(clientSecret);
    const config = openid.discovery(new URL(issuer), clientId, undefined, auth, {
      [openid.customFetch]: (url, options) => this.#fetch(url, options),
      timeout: TIMEOUT_SECONDS,
      // The settings allow plain HTTP only on loopback.
      execute: [openid.enableNonRepudiationChecks, ...(/^http:/i.test(issuer) ? [openid.allowInsecureRequests] : [])],
    });
    this.#described = { at: Date.now(), config };
    config.catch(() => {
      this.#described = undefined;
    });
    return config;
  }

  async #fetch(address: string, { method, headers, body, signal }: openid.CustomFetchOptions): Promise<Response> {
    const url = new URL(address);
    const form = body instanceof URLSearchParams ? body.toString() : undefined;
    const outgoing = { method, headers, body: form, signal: signal ?? AbortSignal.timeout(TIMEOUT_SECONDS * 1000) };
    const answer = await this.#wayOut.read(url, outgoing, MAX_ANSWER_BYTES);
    if (answer.status >= 500) throw new NetworkFailure(`${url.host} answered ${answer.status}.`, false);
    const pairs = Object.entries(answer.headers).map(([name, value]) => [name, String(value)]);
    return new Response(answer.text || null, { status: answer.status, headers: pairs });
  }
}
