// A server whose home and workspaces lie in a scratch folder, which it sees as /srv. A release wrote its data at that
// path too, so the data is opened where it was written, with no path in it edited.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { OAuth2Issuer, OAuth2Service } from "oauth2-mock-server";
import { createClient } from "../../src/client/index.js";
import { queryPostgres } from "../support/postgres.js";

export const WEBHOOK_SECRET = "not-a-secret-only-for-this-fixture";
const PERSON = { sub: "user-2", email: "user-2@example.org", name: "User Two", groups: ["engineers"] };
const PATIENCE_MS = 80_000;

export interface Place {
  folder: string;
  /** With none, SQLite in the home. */
  databaseUrl?: string;
}

export type Installation = Awaited<ReturnType<typeof serve>>;

export async function query({ folder, databaseUrl }: Place, sql: string) {
  if (databaseUrl) return queryPostgres(databaseUrl, sql);
  const database = new DatabaseSync(join(folder, "home/longrein.db"), { timeout: PATIENCE_MS });
  try {
    return database.prepare(sql).all();
  } finally {
    database.close();
  }
}

export async function until<T>(what: string, look: () => T | Promise<T>) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting until ${what}.`);
}

/** The outside services, on one port: an OpenID provider, and a receiver that answers each delivery with `status`. */
export async function startOutside(status: number) {
  const received = [];
  const issuer = new OAuth2Issuer();
  await issuer.keys.generate("RS256");
  const provider = new OAuth2Service(issuer);
  provider.on("beforeTokenSigning", ({ payload }) => Object.assign(payload, PERSON));
  const server = createServer(async (request, response) => {
    if (!request.url.startsWith("/to/")) return provider.requestHandler(request, response);
    received.push({ path: request.url, headers: request.headers, body: await text(request) });
    response.writeHead(status, { connection: "close" }).end("{}");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  issuer.url = `http://${host}`;
  return { host, received, close: () => void server.close() };
}

/** Starts `longrein serve` of the package in `packageFolder`. */
export async function serve(packageFolder: string, place: Place, host: string, modelEnv: Record<string, string>) {
  const env = {
    ...modelEnv,
    PATH: "/usr/local/bin:/usr/bin:/bin",
    HOME: "/srv/user",
    LONGREIN_HOME: "/srv/home",
    WORKSPACES_ROOT: "/srv/workspaces",
    GLOBAL_SKILLS_PATH: "/srv/skills",
    LONGREIN_DATABASE_URL: place.databaseUrl,
    LONGREIN_LOG_LEVEL: "warn",
    HOOK_SECRET: WEBHOOK_SECRET,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `http://${host}/to/traces`,
  };
  const view = ["--dev-bind", "/", "/", "--bind", place.folder, "/srv", "--chdir", "/srv"];
  const own = ["--unshare-uts", "--hostname", "server", "--die-with-parent", "--info-fd", "3"];
  const command = [process.execPath, join(packageFolder, "dist/cli/main.js"), "serve", "--port", "0"];
  const child = spawn("bwrap", [...view, ...own, ...command], { env, stdio: ["ignore", "pipe", "pipe", "pipe"] });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const info = text(child.stdio[3]);
  const [, url] = await until("the server listens", () => {
    if (child.exitCode !== null) throw new Error(`The server did not start:\n${output}`);
    return /(http:\S+)\/ui\//.exec(output);
  });
  const token = readFileSync(join(place.folder, "home/token"), "utf8").trim();

  /** Routes are called by hand, since they stay as they are from release to release. */
  async function call(route: string, body?: unknown, headers = {}) {
    const [method, path] = route.split(" ");
    const init = { method, body: JSON.stringify(body), headers: { authorization: `Bearer ${token}`, ...headers } };
    const response = await fetch(url + path, init);
    const answer = await response.text();
    if (!response.ok) throw new Error(`${route} answered ${response.status}: ${answer}`);
    return /^application\/json/.test(response.headers.get("content-type") ?? "") ? JSON.parse(answer) : answer;
  }

  return {
    ...place,
    url,
    token,
    call,
    client: createClient({ baseUrl: url, token }),
    output: () => output,
    file: (path: string) => join(place.folder, "workspaces", path),
    /** As a service manager does. bwrap passes on no signal. */
    async stop() {
      if (child.exitCode === null) process.kill(JSON.parse(await info)["child-pid"], "SIGTERM");
      await closed;
    },
  };
}
