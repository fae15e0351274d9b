import { type ExecFileOptions, execFile, execFileSync, spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import {
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { rename, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import pg from "pg";
import { findProgram } from "./programs.js";

const run = promisify(execFile);
const CACHE = fileURLToPath(new URL("../../node_modules/.cache/postgres", import.meta.url));
const DEBIAN_FOLDER = "/usr/lib/postgresql";
const versions = existsSync(DEBIAN_FOLDER) ? readdirSync(DEBIAN_FOLDER).sort((a, b) => Number(b) - Number(a)) : [];
const initdb = findProgram(
  "initdb",
  versions.map((version) => join(DEBIAN_FOLDER, version, "bin")),
);

export const hasPostgres = initdb !== undefined;
export const POSTGRES_PASSWORD = "pg-secret-0123456789";

export type TestPostgres = Awaited<ReturnType<typeof startPostgres>>;

/** Postgres refuses to run as root. */
export function unprivilegedUser() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const address = server.address();
  await once(server.close(), "close");
  if (typeof address !== "object" || !address) throw new Error("The system gave no port.");
  return address.port;
}

export async function queryPostgres(url: string, text: string, values: unknown[] = []) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** `initdb` takes a second, so its first result is kept, and copied from then on. */
async function makeData(program: string, data: string, options: ExecFileOptions) {
  const layout = ["-U", "longrein", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile=password", "--no-sync"];
  const recipe = [program, statSync(program).mtimeMs, layout, POSTGRES_PASSWORD, options.uid];
  const kept = join(CACHE, createHash("sha256").update(JSON.stringify(recipe)).digest("hex"));
  // Unlike Node's copy, it keeps the owner.
  const copy = (from: string, to: string) => run("cp", ["-a", from, to]);
  if (existsSync(kept)) return copy(kept, data);

  const password = join(dirname(data), "password");
  writeFileSync(password, POSTGRES_PASSWORD);
  if (options.uid) chownSync(password, options.uid, -1);
  await run(program, ["-D", data, ...layout], options);
  const draft = `${kept}-${randomUUID()}`;
  mkdirSync(CACHE, { recursive: true });
  await copy(data, draft);
  // Another worker may have been first.
  await rename(draft, kept).catch(() => rm(draft, { recursive: true }));
}

/** A real Postgres on a scratch folder. Only a `durable` one waits for the disk, as a benchmark must. With `tls` it takes nothing else. */
export async function startPostgres({
  durable = false,
  tls,
}: {
  durable?: boolean;
  tls?: { key: string; cert: string };
} = {}) {
  if (!initdb) throw new Error("Postgres is not installed.");
  const folder = mkdtempSync(join(tmpdir(), "longrein-postgres-"));
  const data = join(folder, "data");
  const user = unprivilegedUser();
  const options = { ...user, cwd: folder, env: { LC_ALL: "C" } };
  if (user) chownSync(folder, user.uid, user.gid);
  await makeData(initdb, data, options);
  if (tls) {
    const rules = "hostssl all all 127.0.0.1/32 scram-sha-256\nhost postgres all 127.0.0.1/32 scram-sha-256\n";
    const files = {
      "server.key": tls.key,
      "server.crt": tls.cert,
      "pg_hba.conf": rules,
      "postgresql.auto.conf": "ssl=on",
    };
    for (const [name, text] of Object.entries(files)) {
      writeFileSync(join(data, name), text, { mode: 0o600 });
      if (user) chownSync(join(data, name), user.uid, user.gid);
    }
  }

  const port = await freePort();
  const urlOf = (database: string) => `postgres://longrein:${POSTGRES_PASSWORD}@127.0.0.1:${port}/${database}`;
  let stopServer = async (_signal: NodeJS.Signals) => {};
  let databases = 0;

  async function start() {
    const settings = ["listen_addresses=127.0.0.1", `port=${port}`, "unix_socket_directories=", `fsync=${durable}`];
    const args = ["-D", data, ...settings.flatMap((setting) => ["-c", setting])];
    const program = join(dirname(realpathSync(initdb ?? "")), "postgres");
    const server = spawn(program, args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    const quit = () => server.kill("SIGQUIT");
    process.once("exit", quit);
    const ended = once(server, "close").then(() => process.off("exit", quit));
    stopServer = async (signal) => {
      server.kill(signal);
      await ended;
    };
    await new Promise<void>((resolve, reject) => {
      let log = "";
      server.stderr.on("data", (text) => {
        log = (log + text).slice(-4000);
        if (log.includes("ready to accept connections")) resolve();
      });
      ended.then(() => reject(new Error(`Postgres did not start:\n${log}`)), reject);
    });
  }

  await start();
  return {
    folder,
    /** The URL of a new, empty database. */
    async createDatabase(clauses = "") {
      const name = `test_${++databases}`;
      await queryPostgres(urlOf("postgres"), `create database ${name} ${clauses}`);
      return urlOf(name);
    },
    /** Stops with no checkpoint, as a crash does. `start` brings it back on the same port. */
    crash: () => stopServer("SIGQUIT"),
    start,
    async close() {
      await stopServer("SIGQUIT");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
