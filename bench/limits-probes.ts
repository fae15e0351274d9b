import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { WebSocket } from "ws";
import { type Files, zipOf } from "./limits-zip.js";
import { type Rig, TOKEN } from "./rig.js";

export const CAPPED_HEAP = { NODE_OPTIONS: "--max-old-space-size=256" };
const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const AUTHORIZATION = { authorization: `Bearer ${TOKEN}` };

/** The ways in. Each gives the answer as text, which begins with the status where there is one. */
export class Probes {
  /** Time spent waiting for answers, without that of making the input. */
  waitedMs = 0;

  constructor(readonly rig: Rig) {}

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
      signal: AbortSignal.timeout(120_000),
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
    return this.http(`POST ${path}?name=${randomUUID()}&replace=true`, zipOf(files, compress));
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

  /** A policy is read at start-up, so a command of its own reads this one, under the same cap. */
  policy(files: Files): Promise<string> {
    const args = [CLI, "policy", "check", "--json", "--policy", join(this.workspace(files), "0.yaml")];
    const options = { env: { ...this.rig.env, ...CAPPED_HEAP }, cwd: this.rig.workspace, input: "" };
    return this.#timed(async () => {
      const { status, stderr } = spawnSync(process.execPath, args, options);
      return `${status === 0 ? 200 : `Exit ${status}`} ${stderr}`;
    });
  }

  async validate(format: string, data: string): Promise<string> {
    const client = new Client({ name: "limits", version: "1" });
    const env = { HOME: this.rig.folder, ...CAPPED_HEAP };
    const args = [CLI, "mcp", "healthcare"];
    await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
    const call = { name: "healthcare_validate", arguments: { format, data } };
    return this.#timed(async () => `200 ${JSON.stringify(await client.callTool(call))}`).finally(() => client.close());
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
