import { createClient } from "../../src/client/index.js";
import type { TokenRequest } from "../../src/protocol/tokens.js";
import { startTestServer, type TestServerOptions } from "../support/server.js";

/** A test server with a way to make callers who hold named tokens. */
export async function startTeam(options: TestServerOptions = {}) {
  const server = await startTestServer(options);
  async function member(name: string, rights: Omit<TokenRequest, "name">) {
    const response = await server.request("POST", "/tokens", { json: { name, ...rights } });
    if (response.status !== 201) throw new Error(await response.text());
    const { token } = await response.json();
    return {
      token,
      client: createClient({ baseUrl: server.url, token }),
      request: (method: string, path: string, json?: unknown) =>
        server.request(method, path, { json, headers: { authorization: `Bearer ${token}` } }),
    };
  }
  return Object.assign(server, { member });
}

/** The status, with the problem's code where there is one. A stream is hung up on. */
export async function outcome(answer: Response | Promise<Response>) {
  const response = await answer;
  if (!response.ok) return `${response.status} ${(await response.json()).code}`;
  await response.body?.cancel();
  return `${response.status}`;
}

/** The cookie that a browser holds after signing in with `token`. */
export async function signIn(url: string, token: string) {
  const response = await fetch(`${url}/session`, { method: "POST", body: JSON.stringify({ token }) });
  return response.headers.getSetCookie()[0]?.split(";")[0] ?? "";
}
