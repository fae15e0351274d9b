// What the users of a soak do, and what the model answers.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, RunEvent } from "longrein/client";
import type { ModelRequest, Reply } from "longrein/testing";
import type { Rig } from "../rig.js";

/** A prime number of them, so that every kind comes at every place in a thread. */
export const KINDS = [
  "talk",
  "command",
  "approve",
  "preview",
  "cancel",
  "subagent",
  "reconnect",
  "client",
  "steer",
  "branch",
  "park",
] as const;
export type Kind = (typeof KINDS)[number];

export const CLIENT_TOOL = { name: "look_up", description: "Looks it up.", inputSchema: { type: "object" } };
export const SERVER_SCRIPT = `require("node:http")
  .createServer((request, response) => (request.url === "/stream" ? response.write("up") : response.end("up")))
  .listen(0, "127.0.0.1");`;

const QUESTION = {
  question: "Go on?",
  header: "Soak",
  multiSelect: false,
  options: ["Yes", "No"].map((label) => ({ label, description: label })),
};

function callFor(prompt: string): { name: string; input: Record<string, unknown> } | undefined {
  const bash = (command: string): ReturnType<typeof callFor> => ({ name: "Bash", input: { command } });
  if (prompt === "command") return bash("date > stamp");
  if (prompt === "preview") return bash(`${process.execPath} server.cjs > /dev/null 2>&1 &`);
  if (prompt === "branch") return bash("date > applied-$(date +%N)");
  if (prompt === "approve" || prompt === "park") return { name: "AskUserQuestion", input: { questions: [QUESTION] } };
  if (prompt === "subagent") return { name: "Agent", input: { description: "Help", prompt: "command" } };
  return prompt === "client" ? { name: CLIENT_TOOL.name, input: {} } : undefined;
}

export function reply({ prompt, turn }: ModelRequest): Reply {
  const call = turn === 0 && callFor(prompt);
  return call ? { toolCalls: [call] } : { text: Array.from({ length: 40 }, () => "word "), chunkDelayMs: 10 };
}

async function react(client: Client, kind: Kind, threadId: string, event: RunEvent): Promise<void> {
  if (event.type === "ui.tool.blocked") throw new Error(`A call (${kind}) was refused: ${event.payload.reason}`);
  if (event.type === "ui.tool.result" && event.payload.isError)
    throw new Error(`A call (${kind}) failed: ${event.payload.output}`);
  if (event.type === "approval.requested") {
    if (kind === "park") await sleep(1500);
    await client.approvals.answer(event.payload.approvalId, { decision: "approve", answers: { "Go on?": "Yes" } });
  }
  if (event.type === "tool.requested")
    await client.runs.sendToolResult(event.runId, { toolId: event.payload.toolId, output: "Found." });
  if (event.type !== "ui.iteration" || event.payload.current > 1) return;
  if (kind === "cancel") await client.runs.cancel(event.runId);
  if (kind === "steer") await client.runs.create({ threadId, prompt: "more", whenBusy: "steer" });
}

async function runOnce(client: Client, kind: Kind, threadId: string): Promise<void> {
  const { runId } = await client.runs.create({ threadId, prompt: kind });
  for (let after = -1; ; ) {
    for await (const event of client.runs.events(runId, after < 0 ? {} : { after })) {
      if (event.seq !== ++after) throw new Error(`Run ${runId} has a gap at ${after}.`);
      if (event.type === "run.failed") throw new Error(`Run ${runId} (${kind}) failed: ${event.payload.message}`);
      if (event.type === "run.completed" || event.type === "run.cancelled") return;
      await react(client, kind, threadId, event);
      if (kind === "reconnect" && after % 10 === 0) break;
    }
  }
}

/** Loads a page, and hangs up in the middle of a stream. */
async function visitPreview(rig: Rig, threadId: string): Promise<void> {
  const { url } = rig;
  const headers = await rig.previewHeaders(threadId);
  const page = await (await fetch(`${url}/`, { headers })).text();
  if (page !== "up") throw new Error(`A preview answered: ${page}`);
  await (await fetch(`${url}/stream`, { headers })).body?.cancel();
}

async function workOnBranch({ client }: Rig): Promise<void> {
  const { threadId } = await client.threads.create({ workingDirectory: "app", isolation: "branch" });
  await runOnce(client, "branch", threadId);
  const { files } = await client.threads.apply(threadId);
  if (files.length !== 1) throw new Error(`An apply changed ${files.length} files.`);
  await client.threads.undoApply(threadId);
  await client.threads.delete(threadId, { force: true });
}

export async function work(rig: Rig, kind: Kind, threadId: string): Promise<void> {
  if (kind === "branch") return workOnBranch(rig);
  await runOnce(rig.client, kind, threadId);
  if (kind === "preview") await visitPreview(rig, threadId);
}
