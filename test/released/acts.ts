// What the chapters do again and again, and the model that plays along.
import type { ModelRequest, Reply } from "../../src/testing/index.js";
import { type Installation, until } from "./installation.js";

/** A chapter of the data's story: `write` runs on the release, and `goOn` on today's code with what it returned. */
export interface Chapter {
  /** The first release that could write it. */
  since: string;
  /** Its part of `longrein.yaml`, given the host of the outside services. */
  settings?(host: string): string;
  /** Routes whose answers must stay as they were, besides those that `readEverything` finds. */
  reads?: string[];
  write(server: Installation, host: string): Promise<unknown>;
  goOn(server: Installation, written, seen: { requests: ModelRequest[]; received: unknown[] }): Promise<void>;
}

/** A line of a prompt, which has the model make this call. */
export const toCall = (name: string, input: object) => `Call ${name} ${JSON.stringify(input)}`;
export const toRun = (command: string) => toCall("Bash", { command });
export const toWrite = (file_path: string, content: string) => toCall("Write", { file_path, content });

export function obey({ prompt, turn, toolResults }: ModelRequest): Reply {
  const [, name, input] = [...prompt.matchAll(/^Call (\w+) (\{.*\})$/gm)][turn] ?? [];
  const [, identity] = /^Use these values: (.*)$/m.exec(prompt) ?? [];
  if (name) return { toolCalls: [{ name, input: JSON.parse(input) }] };
  if (turn > 0) return `The result was: ${toolResults[0]?.text.slice(0, 200)}`;
  if (!identity) return `Heard: ${prompt.split("\n").at(-1)}`;
  const status = identity.includes('"stuck"') ? "BLOCKED" : "VERIFIED";
  const handoff = { ...JSON.parse(identity), status, summary: "Looked.", confidence: 1 };
  return { toolCalls: [{ name: "StructuredOutput", input: handoff }] };
}

export async function newThread({ call }: Installation, fields = {}): Promise<string> {
  return (await call("POST /threads", { workingDirectory: "app", ...fields })).threadId;
}

export async function start({ call }: Installation, threadId: string, prompt: string, fields = {}): Promise<string> {
  return (await call("POST /runs", { threadId, prompt, ...fields })).runId;
}

export async function completed({ client }: Installation, runId: string) {
  const run = await client.runs.wait(runId);
  if (run.status !== "completed") throw new Error(`The run did not complete: ${JSON.stringify(run)}`);
  return run;
}

export async function finish(server: Installation, threadId: string, prompt: string, fields = {}) {
  return completed(server, await start(server, threadId, prompt, fields));
}

export async function approvalOf({ call }: Installation, runId: string): Promise<string> {
  const pending = async () => (await call(`GET /approvals?status=pending&runId=${runId}`)).items[0];
  return (await until("the run asks", pending)).approvalId;
}
