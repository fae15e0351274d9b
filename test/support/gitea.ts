import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, chownSync, mkdtempSync, rmSync } from "node:fs";
import { request } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { vi } from "vitest";
import { companyAuthority } from "./egress.js";
import { freePort, unprivilegedUser } from "./postgres.js";
import { findProgram } from "./programs.js";
import { writeFiles } from "./scratch.js";

const program = findProgram("gitea");
export const hasGitea = program !== undefined;

export type TestGitea = Awaited<ReturnType<typeof startGitea>>;

const settingsFor = (folder: string, port: number) => `
WORK_PATH = ${folder}
[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = https://localhost:${port}/
PUBLIC_URL_DETECTION = auto
CERT_FILE = ${folder}/cert.pem
KEY_FILE = ${folder}/key.pem
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = ${folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
REQUIRE_SIGNIN_VIEW = true
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`;

/**
 * A real Gitea on loopback, over HTTPS, with LFS and an npm registry. Nothing in it can be read without signing in.
 * Through `startCompanyProxy` it is also `https://git.test`.
 * It takes seconds to start, so start one for a file and give each test a repository of its own.
 */
export async function startGitea() {
  const folder = mkdtempSync(join(tmpdir(), "longrein-gitea-"));
  const port = await freePort();
  const { key, cert } = companyAuthority.issue(["localhost", "127.0.0.1", "git.test"]);
  const files = {
    "app.ini": settingsFor(folder, port),
    "key.pem": key,
    "cert.pem": cert,
    "authority.pem": companyAuthority.certificate,
  };
  writeFiles(folder, files);
  // Gitea refuses to run as root.
  const account = unprivilegedUser();
  if (account) for (const name of ["", ...Object.keys(files)]) chownSync(join(folder, name), account.uid, account.gid);
  chmodSync(folder, 0o755);
  const options = { ...account, cwd: folder, env: { PATH: process.env.PATH, HOME: folder } };
  const config = ["--config", join(folder, "app.ini")];
  const gitea = (...args: string[]) => promisify(execFile)(program, [...config, ...args], options);

  const user = "team";
  const password = `password-${randomBytes(12).toString("hex")}`;
  const url = `https://localhost:${port}`;
  await gitea("migrate");
  const { stdout } = await gitea(
    ...["admin", "user", "create", "--admin", "--access-token", "--must-change-password=false"],
    ...["--username", user, "--password", password, "--email", "team@example.org"],
  );
  const [token] = /\b[\da-f]{40}\b/.exec(stdout);

  const server = spawn(program, [...config, "web"], { ...options, stdio: "ignore" });
  const kill = () => server.kill("SIGKILL");
  process.once("exit", kill);
  const ended = once(server, "close").then(() => process.off("exit", kill));

  /** Calls Gitea as the user. A path without a leading slash is under `/api/v1/`. */
  async function api(method: string, path: string, body?: unknown) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const asking = request(new URL(path, `${url}/api/v1/`), { method, headers, ca: companyAuthority.certificate });
    const [response] = await once(asking.end(body === undefined ? undefined : JSON.stringify(body)), "response");
    const answer = await text(response);
    if (response.statusCode >= 400) throw new Error(`${method} ${path}: ${response.statusCode} ${answer}`);
    return response.headers["content-type"]?.includes("json") ? JSON.parse(answer) : answer;
  }
  await vi.waitFor(() => api("GET", "version"), { timeout: 60_000, interval: 100 });

  return {
    url,
    port,
    user,
    password,
    token,
    /** For `NODE_EXTRA_CA_CERTS`. */
    authorityFile: join(folder, "authority.pem"),
    api,
    /** A private repository whose `main` holds these files. Gives its address. */
    async createRepository(name: string, contents: Record<string, string> = { "README.md": "A shop.\n" }) {
      await api("POST", "user/repos", { name, private: true, default_branch: "main" });
      await api("POST", `repos/${user}/${name}/contents`, {
        message: "Begin",
        files: Object.entries(contents).map(([path, content]) => ({
          operation: "create",
          path,
          content: Buffer.from(content).toString("base64"),
        })),
      });
      return `${url}/${user}/${name}.git`;
    },
    /** Call the API as them by adding `?sudo=NAME`. */
    createUser: (username: string) =>
      api("POST", "admin/users", { username, email: `${username}@example.org`, password, must_change_password: false }),
    async createToken(scopes: string, owner = user) {
      const names = ["--username", owner, "--token-name", randomBytes(6).toString("hex")];
      return (
        await gitea("admin", "user", "generate-access-token", "--raw", "--scopes", scopes, ...names)
      ).stdout.trim();
    },
    refs: async (name: string) => (await api("GET", `repos/${user}/${name}/git/refs`)).map(({ ref }) => ref),
    async close() {
      kill();
      await ended;
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
