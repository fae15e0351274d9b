import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { listenOnLoopback } from "../loopback.js";
import { SECRETS } from "./settings.js";

const ENV = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
const SERVICE_LINE = "001f# service=git-receive-pack\n0000";

/** A git server on loopback that takes pushes to one repository, and remembers each. */
export class Remote {
  /** The branch of each push that arrived whole. */
  readonly received: string[] = [];
  /** A push waits for this before it is stored, and again before it is answered. */
  onPush: (branch: string) => Promise<void> = async () => {};
  url = "";
  readonly #server = createServer((request, response) => {
    // The pusher is often killed.
    this.#serve(request, response).catch(() => response.destroy());
  });

  private constructor(private readonly repository: string) {}

  static async start(folder: string): Promise<Remote> {
    const remote = new Remote(join(folder, "remote.git"));
    execFileSync("git", ["init", "-q", "--bare", remote.repository], { env: ENV });
    remote.url = `http://127.0.0.1:${await listenOnLoopback(remote.#server)}/remote.git`;
    return remote;
  }

  has(branch: string): boolean {
    return existsSync(join(this.repository, "refs", "heads", branch));
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.headers.authorization !== `Basic ${btoa(`x-access-token:${SECRETS.REMOTE_TOKEN}`)}`)
      return void response.writeHead(401).end();
    const answer = (type: string, body: string): void =>
      void response.writeHead(200, { "content-type": `application/x-git-receive-pack-${type}` }).end(body, "latin1");
    if (request.method === "GET")
      return answer("advertisement", SERVICE_LINE + (await this.#receivePack(["--advertise-refs"])));
    const body = await buffer(request);
    const branch = /refs\/heads\/(\w+)/.exec(body.toString("latin1"))?.[1] ?? "";
    this.received.push(branch);
    await this.onPush(branch);
    const result = await this.#receivePack([], body);
    await this.onPush(branch);
    answer("result", result);
  }

  async #receivePack(flags: string[], input?: Buffer): Promise<string> {
    const args = ["-c", "receive.autogc=false", "receive-pack", "--stateless-rpc", ...flags, this.repository];
    const running = promisify(execFile)("git", args, { env: ENV, encoding: "latin1" });
    running.child.stdin?.on("error", () => {}).end(input);
    return (await running).stdout;
  }
}
