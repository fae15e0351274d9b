import { type Client, createClient } from "../../client/index.js";
import { fetchBy } from "../../network/fetch.js";
import { WayOut } from "../../network/way-out.js";
import { loadSettings, type Settings } from "../../runtime/settings/index.js";
import { type FoundServer, findServer } from "../../server/discovery.js";

export interface AcpOptions {
  agent?: string;
  server?: string;
  cwd?: string;
  config?: string;
}

/** An editor stays open for days, so this home's server is looked for anew whenever it has been lost. */
function homeClient(settings: Settings): Client {
  // Errors name the server by this.
  const baseUrl = settings.home;
  let found: FoundServer | undefined;
  const request: typeof fetch = async (address, init) => {
    found ??= await findServer(settings);
    if (!found) throw new Error("this home has no server: start `longrein serve`, or name one with --server");
    const headers = new Headers(init?.headers);
    headers.set("authorization", `Bearer ${found.token}`);
    return fetch(found.url + String(address).slice(baseUrl.length), { ...init, headers }).catch((error: unknown) => {
      found = undefined;
      throw error;
    });
  };
  return createClient({ baseUrl, fetch: request });
}

export function clientFor({ server, config }: AcpOptions): Client {
  const settings = loadSettings({ config });
  if (!server) return homeClient(settings);
  const request = fetchBy(new WayOut(settings.env));
  return createClient({ baseUrl: server, token: settings.token, fetch: (url, init) => request(String(url), init) });
}
