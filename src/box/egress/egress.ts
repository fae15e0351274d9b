import { renameSync, writeFileSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import { Trust } from "../../network/trust.js";
import { Upstream } from "../../network/upstream.js";
import type { Push } from "../../protocol/events.js";
import type { Environment, OperatorEnv } from "../environment.js";
import type { AskGate } from "../permission.js";
import { Authority } from "./certificates.js";
import { gitConfigOf } from "./git-config.js";
import { Keyring } from "./keyring.js";
import { ProxyServer } from "./proxy.js";
import { Questions } from "./questions.js";
import { Routes } from "./routes.js";
import { Writes } from "./writes.js";

const SAME_REPORT_EVERY_MS = 10_000;
const MAX_KEPT_REPORTS = 1000;

export interface EgressOptions {
  /** An empty folder, which the box shows read-only at `shownAt`. No secret is ever put in it. */
  folder: string;
  shownAt: string;
  environment: Environment;
  operatorEnv: OperatorEnv;
  /** Never reachable, even where this process does not listen on it. */
  serverPort: number;
  ask: AskGate;
  /** Tells the model and the person what was refused, and which setting would allow it. */
  report(message: string): void;
}

/** The only way out of one box. It holds the credentials, and puts unknown hosts and writes to the gate. */
export class Egress {
  /** The proxy's socket, in the folder. */
  readonly socketName = "proxy.sock";
  /** The listed ports of the host's loopback, for the box to show on its own. */
  readonly loopbackPorts: readonly number[];
  /** Where certificates are, and the stand-ins. */
  readonly commandEnv: Record<string, string> = {};
  readonly #authority = new Authority();
  readonly #reportedAt = new Map<string, number>();
  readonly #questions: Questions;
  readonly #keyring: Keyring;
  readonly #writes: Writes;
  readonly #upstream: Upstream;
  readonly #proxy: ProxyServer;
  #closed = false;

  static async open(options: EgressOptions): Promise<Egress> {
    const egress = new Egress(options, await open(options.folder));
    try {
      await egress.#start();
      return egress;
    } catch (error) {
      await egress.close();
      throw error;
    }
  }

  private constructor(
    private readonly options: EgressOptions,
    private readonly folder: FileHandle,
  ) {
    this.#questions = new Questions(options.ask);
    this.#keyring = new Keyring(options.environment, options.operatorEnv);
    this.#writes = new Writes(this.#questions);
    this.#upstream = new Upstream(Trust.of(options.operatorEnv));
    const routes = new Routes(options, this.#questions);
    this.loopbackPorts = routes.loopbackPorts;
    const report = (message: string): void => this.#report(message);
    const parts = { routes, keyring: this.#keyring, writes: this.#writes, upstream: this.#upstream, report };
    this.#proxy = new ProxyServer({ ...parts, posts: new Set() }, this.#authority);
  }

  /** Whether the settings give this repository a credential. */
  hasCredentialFor(remote: string): boolean {
    const found = this.#keyring.find(new URL(`${remote.replace(/\/$/, "")}/git-receive-pack`));
    return found !== undefined && !found.pushes;
  }

  /** Lets these pushes, and nothing else, use the operator's git credential helper, until the result is called. */
  lendGitHelper(pushes: readonly Push[]): () => void {
    const loans = [...new Set(pushes.map(({ remote }) => remote))].map((remote) =>
      this.#keyring.lend(
        remote,
        pushes.filter((push) => push.remote === remote),
      ),
    );
    this.#writeGitConfig();
    return () => {
      for (const takeBack of loans) takeBack();
      this.#writeGitConfig();
    };
  }

  /** What was settled for a command that has ended does not bind the next. Approved hosts stay. */
  commandEnded(): void {
    this.#questions.forgetDenials();
    this.#writes.forgetUploads();
    this.#reportedAt.clear();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#proxy.close();
    this.#upstream.close();
    await this.folder.close();
  }

  async #start(): Promise<void> {
    const { folder, shownAt, environment, operatorEnv } = this.options;
    const place = {
      folder,
      shownAt,
      hasCredentials: environment.credentials.length > 0 || Boolean(environment.swaps?.length),
    };
    const certificates = await Trust.of(operatorEnv).share(this.#authority.certificate, place);
    Object.assign(this.commandEnv, certificates, this.#keyring.standIns);
    this.#writeGitConfig();
    // A socket's path may have only 107 bytes, which a folder deep in the home exceeds.
    const shortPath = process.platform === "linux" ? `/proc/self/fd/${this.folder.fd}` : folder;
    await this.#proxy.listen(join(shortPath, this.socketName));
  }

  #writeGitConfig(): void {
    if (this.#closed) return;
    const file = join(this.options.folder, "gitconfig");
    writeFileSync(`${file}.next`, gitConfigOf(this.#keyring.rewrites));
    renameSync(`${file}.next`, file);
  }

  #report(message: string): void {
    if (Date.now() - (this.#reportedAt.get(message) ?? 0) < SAME_REPORT_EVERY_MS) return;
    if (this.#reportedAt.size >= MAX_KEPT_REPORTS) this.#reportedAt.clear();
    this.#reportedAt.set(message, Date.now());
    this.options.report(message);
  }
}
