import { OAuth2Server } from "oauth2-mock-server";
import { createClient } from "../../src/client/index.js";
import type { RuntimeOptions } from "../../src/runtime/settings/index.js";
import { whenDone } from "./lifetime.js";

type Oidc = NonNullable<RuntimeOptions["oidc"]>;

/** What the provider says of someone. `claims` are added to the ID token, or with `undefined` taken out. */
export interface Who {
  /** `ana` has the address ana@example.org and the name Ana. */
  login: string;
  groups: string[];
  claims?: Record<string, unknown>;
}

export const CLIENT_SECRET = "the-client-secret-of-this-test";

/** A real OpenID provider on loopback. It asks for no password: whoever `expect` named last is who comes. */
export async function startProvider() {
  const server = new OAuth2Server();
  await server.issuer.keys.generate("RS256");
  await server.start(0, "127.0.0.1");
  const { port } = server.address();
  // Another site than 127.0.0.1, as a real provider is, so that a browser applies its rules for cookies.
  const url = `http://localhost:${port}`;
  server.issuer.url = url;
  const stop = async () => void (server.listening && (await server.stop()));
  whenDone(stop);

  let next: Who;
  const byCode = new Map<string, Who>();
  server.service.on("beforeAuthorizeRedirect", (to) => byCode.set(to.url.searchParams.get("code"), next));
  server.service.on("beforeTokenSigning", ({ payload }, request) => {
    const { login, groups, claims } = byCode.get(request.body.code);
    const name = login[0].toUpperCase() + login.slice(1);
    const email = `${login}@example.org`;
    Object.assign(payload, { sub: `id-${login}`, preferred_username: login, name, email, groups }, claims);
  });

  const provider = {
    url,
    service: server.service,
    stop,
    async startAgain() {
      await server.start(port, "127.0.0.1");
      server.issuer.url = url;
    },
    /** For a test server's options. In a settings file, use `oidc` as it is, and give the process `env`. */
    settings: (groups: Oidc["groups"], more: Partial<Oidc> = {}) => ({
      oidc: { issuer: url, clientId: "longrein", clientSecretEnv: "OIDC_SECRET", groups, ...more },
      env: { OIDC_SECRET: CLIENT_SECRET },
    }),
    expect(who: Who) {
      next = who;
    },
    /** Goes as a browser would up to its way back: where the provider sends it, and the cookie that it holds by then. */
    async leave(serverUrl: string, who: Who, query = "") {
      const start = await fetch(`${serverUrl}/session/oidc${query}`, { redirect: "manual" });
      if (start.status !== 302) throw new Error(await start.text());
      provider.expect(who);
      const there = await fetch(start.headers.get("location"), { redirect: "manual" });
      return { back: there.headers.get("location"), cookie: cookieOf(start) };
    },
    /** Signs a person in by HTTP. Their name on the server is their e-mail address. */
    async signIn(serverUrl: string, who: Who) {
      const { back, cookie } = await provider.leave(serverUrl, who);
      const end = await fetch(back, { redirect: "manual", headers: { cookie } });
      if (end.status !== 302) throw new Error(await end.text());
      return withCookie(serverUrl, cookieOf(end));
    },
  };
  return provider;
}
export type Provider = Awaited<ReturnType<typeof startProvider>>;

function cookieOf(response: Response) {
  return response.headers.getSetCookie()[0].split(";")[0];
}

/** Calls a server as the console's page does. */
export function withCookie(url: string, cookie: string) {
  const headers = { cookie, origin: url };
  const send: typeof fetch = (input, init) =>
    fetch(input, { ...init, headers: { ...Object.fromEntries(new Headers(init?.headers)), ...headers } });
  return {
    cookie,
    headers,
    client: createClient({ baseUrl: url, fetch: send }),
    request: (method: string, path: string, json?: unknown) => send(url + path, { method, body: JSON.stringify(json) }),
  };
}
export type SignedIn = ReturnType<typeof withCookie>;
