import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Client, createClient } from "longrein/client";
import { type Script, type ScriptedModel, type ScriptedModelOptions, startScriptedModel } from "longrein/testing";
import { settled } from "./chaos/patience.js";
import { enginesOf } from "./chaos/processes.js";
import { launch, SERVE } from "./launch.js";

export const TOKEN = "bench-token-0123456789";

/** The built server in a process of its own, on scratch folders, with the scripted model in this process. */
export class Rig {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "longrein-bench-")));
  readonly home = join(this.folder, "home");
  readonly workspace = join(this.folder, "root", "app");
  url = "";
  client: Client = createClient({ baseUrl: "http://127.0.0.1" });
  #server: ChildProcess | undefined;

  private constructor(readonly model: ScriptedModel) {}

  static async create(script: Script, config: object = {}, options: ScriptedModelOptions = {}): Promise<Rig> {
    const rig = new Rig(await startScriptedModel(script, options));
    for (const folder of [rig.home, rig.workspace]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(rig.home, "longrein.yaml"), JSON.stringify(config));
    return rig;
  }

  get pid(): number {
    return this.#server?.pid ?? 0;
  }

  get env(): Record<string, string | undefined> {
    return { PATH: process.env.PATH, HOME: this.folder, ...this.model.env };
  }

  async start(): Promise<this> {
    const env = {
      ...this.env,
      LONGREIN_HOME: this.home,
      WORKSPACES_ROOT: join(this.folder, "root"),
      LONGREIN_TOKEN: TOKEN,
      LONGREIN_LOG_LEVEL: "warn",
    };
    const { child, ready } = launch(SERVE, { env, cwd: this.folder });
    this.#server = child;
    this.url = await ready;
    this.client = createClient({ baseUrl: this.url, token: TOKEN });
    return this;
  }

  /** The headers that lead to the thread's first server, once it listens. */
  async previewHeaders(threadId: string): Promise<Record<string, string>> {
    const { items } = await settled(
      () => this.client.threads.ports(threadId),
      (ports) => ports.items.length > 0,
    );
    return { authorization: `Bearer ${TOKEN}`, "longrein-preview": `${items[0]?.port}-${threadId}` };
  }

  async newThread(agent?: string): Promise<string> {
    return (await this.client.threads.create({ workingDirectory: "app", agent })).threadId;
  }

  /** The server's resident memory in MB, now or at its peak. Linux only, like `engines`. */
  memory(field: "VmRSS" | "VmHWM" = "VmRSS"): number {
    return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${this.pid}/status`, "utf8"))?.[1]) / 1024;
  }

  engines(): number {
    return enginesOf(this.pid).length;
  }

  async stop(): Promise<void> {
    if (this.#server?.kill("SIGTERM")) await once(this.#server, "exit");
    this.#server = undefined;
  }

  async close(): Promise<void> {
    await this.stop();
    await this.model.close();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
