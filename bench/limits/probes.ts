import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { WebSocket } from "ws";
import type { EventPayload } from "../../src/protocol/events.js";
import type { Db } from "../../src/store/schema.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { git } from "../../src/workspaces/git.js";
import { CLI } from "../launch.js";
import { type Rig, TOKEN } from "../rig.js";
import { type Files, zipOf } from "./zip.js";

export const CAPPED_HEAP = { NODE_OPTIONS: "--max-old-space-size=256" };
const SEED_BATCH = 1000;
const AUTHORIZATION = { authorization: `Bearer ${TOKEN}` };

export async function commit(cwd: string): Promise<void> {
  await git(["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-m", "A"], { cwd });
}

/** The ways in. Each gives the answer as text, which begins with the status where there is one. */
export class Probes {
  /** Time spent waiting for answers, without that of making the input. */
  waitedMs = 0;

  needsReset = false;

  constructor(readonly rig: Rig) {}

  /** Asks for a new server after this case, which has filled this one. */
  reset(): void {
    this.needsReset = true;
  }

  /** Text and bytes are sent as they are, and anything else as JSON. */
  http(line: string, input?: unknown, headers: Record<string, string> = {}): Promise<string> {
    const [method, path] = line.split(" ");
    const body =
      input === undefined ? undefined : new Blob([Buffer.isBuffer(input) ? new Uint8Array(input) : asText(input)]);
    return this.#timed(async () => {
      const response = await fetch(this.rig.url + path, { method, body, headers: { ...AUTHORIZATION, ...headers } });
      return `${response.status} ${await response.text()}`;
    });
  }

  /** A run that is accepted must also complete. */
  async run(fields: object, headers?: Record<string, string>): Promise<string> {
    const request = { threadId: await this.rig.newThread(), prompt: "Go", ...fields };
    const answer = await this.http("POST /runs", request, headers);
    if (!answer.startsWith("202")) return answer;
    const run = await this.rig.client.runs.wait(JSON.parse(answer.slice(4)).runId, {
      signal: AbortSignal.timeout(600_000),
    });
    if (run.status !== "completed") throw new Error(`The run ${run.status}: ${run.error?.message}`);
    return answer;
  }

  /** Only asks for the policy's verdict: nothing is run. */
  judge(command: string): Promise<string> {
    return this.http("POST /policy/check", { tool: "Bash", input: { command }, workingDirectory: "app" });
  }

  /** Writes a new workspace, and gives its path. */
  workspace(files: Files): string {
    const folder = join(dirname(this.rig.workspace), randomUUID());
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
    }
    return folder;
  }

  read(path: string, files: Files, query = ""): Promise<string> {
    return this.http(`GET ${path}?workingDirectory=${encodeURIComponent(this.workspace(files))}${query}`);
  }

  upload(path: string, files: Files, compress = true): Promise<string> {
    const query = path === "/skills" ? "replace=true" : `name=${randomUUID()}`;
    return this.http(`POST ${path}?${query}`, zipOf(files, compress));
  }

  /** The gateway's answers, one to each frame, or its close code. */
  frames(frames: readonly unknown[]): Promise<string> {
    return this.#timed(async () => {
      const socket = new WebSocket(`${this.rig.url.replace("http", "ws")}/gateway`, { headers: AUTHORIZATION });
      await once(socket, "open");
      for (const frame of frames) socket.send(asText(frame));
      const answers: string[] = [];
      return new Promise<string>((resolve, reject) => {
        socket.on("error", reject).on("close", (code) => resolve(`Closed with ${code}`));
        socket.on("message", (data) => answers.push(String(data)) === frames.length && resolve(answers.join()));
      }).finally(() => socket.terminate());
    });
  }

  policy(files: Files): Promise<string> {
    return this.#startUp(["--policy", join(this.workspace(files), "0.yaml")]);
  }

  settings(yaml: string): Promise<string> {
    return this.#startUp(["--config", join(this.workspace({ "longrein.yaml": yaml }), "longrein.yaml")]);
  }

  /** Calls a tool of `longrein mcp`, under the same cap. */
  async tool(server: string[], name: string, input: Record<string, unknown>, variables: object = {}): Promise<string> {
    const client = new Client({ name: "limits", version: "1" });
    const env = { HOME: this.rig.folder, ...CAPPED_HEAP, ...variables };
    const args = [CLI, "mcp", ...server];
    await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
    return this.#timed(async () => {
      const result = await client.callTool({ name, arguments: input });
      return `${result.isError ? "Error" : 200} ${JSON.stringify(result)}`;
    }).finally(() => client.close());
  }

  /** Has the model call a tool in a new workspace, and gives the output in the run's event. */
  async agentCall(name: string, input: object, files: Files = { a: "" }): Promise<string> {
    const { runs, threads } = this.rig.client;
    const { threadId } = await threads.create({ workingDirectory: this.workspace(files) });
    return this.#timed(async () => {
      const { runId } = await runs.create({ threadId, prompt: JSON.stringify({ name, input }), unattended: true });
      let answer = "No result";
      for await (const { type, payload } of runs.events(runId)) {
        if (type === "ui.tool.result") answer = `${payload.isError ? "Error" : 200} ${payload.output}`;
      }
      return answer;
    });
  }

  /** Has the model call a tool, and gives what a person is then asked, or else the call's output. The run ends after `meanwhile`. */
  async firstApproval(
    run: { threadId: string; mode?: "plan" },
    name: string,
    input: object,
    meanwhile?: (approvalId: string) => Promise<void>,
  ): Promise<EventPayload<"approval.requested"> | string> {
    const { runs } = this.rig.client;
    const { runId } = await runs.create({ ...run, prompt: JSON.stringify({ name, input }) });
    let output = "No result";
    for await (const { type, payload } of runs.events(runId)) {
      if (type === "ui.tool.result") output = payload.output;
      if (type === "ui.tool.blocked") output = payload.reason;
      if (type !== "approval.requested") continue;
      await meanwhile?.(payload.approvalId);
      return runs.cancel(runId).then(() => payload);
    }
    return output;
  }

  /** A local repository of one commit. */
  async repository(branch = "main"): Promise<string> {
    const cwd = this.workspace({ a: "A" });
    await git(["init", "--initial-branch", branch], { cwd });
    await commit(cwd);
    return cwd;
  }

  /** Writes to the server's database what would take too long to make through its API. */
  async seed(count: number, write: (db: Db, i: number) => Promise<unknown>): Promise<void> {
    const store = await openSqlite(this.rig.home);
    for (let start = 0; start < count; start += SEED_BATCH) {
      await store.transaction(async (db) => {
        for (let i = start; i < Math.min(count, start + SEED_BATCH); i++) await write(db, i);
      });
      // The server looks for the lock only this often.
      await setTimeout(100);
    }
    await store.close();
  }

  /** Asks as fast as it can, until it is refused. */
  flood(token: string, count: number): Promise<string> {
    const agent = new Agent({ keepAlive: true });
    const options = { agent, headers: { authorization: `Bearer ${token}` } };
    let [left, answer] = [count, "200"];
    const ask = async (): Promise<void> => {
      while (left-- > 0 && answer === "200") {
        const [response] = await once(get(`${this.rig.url}/agents`, options), "response");
        const body = await text(response);
        if (response.statusCode !== 200) answer = body;
      }
    };
    return this.#timed(() => Promise.all(Array.from({ length: 32 }, ask)).then(() => answer)).finally(() =>
      agent.destroy(),
    );
  }

  /** Settings and policies are read at start-up, so a command of its own reads them, under the same cap. */
  #startUp(flags: string[]): Promise<string> {
    const options = { env: { ...this.rig.env, ...CAPPED_HEAP }, cwd: this.rig.workspace, input: "" };
    return this.#timed(async () => {
      const { status, stderr } = spawnSync(process.execPath, [CLI, "policy", "check", "--json", ...flags], options);
      return `${status === 0 ? 200 : `Exit ${status}`} ${stderr}`;
    });
  }

  async #timed(ask: () => Promise<string>): Promise<string> {
    const start = performance.now();
    return ask().finally(() => {
      this.waitedMs = performance.now() - start;
    });
  }
}

function asText(input: unknown): string {
  return typeof input === "string" ? input : JSON.stringify(input);
}
