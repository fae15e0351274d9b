import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { onTestFinished } from "vitest";
import { CLI } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { scratchFolder } from "../support/scratch.js";

/** `longrein acp` under the stock client, which checks every message against the protocol. */
export async function openEditor(env: Record<string, string>, args: string[] = [], clientCapabilities = {}) {
  const child = spawn(process.execPath, [CLI, "acp", ...args], {
    env: cleanEnv(env),
    cwd: scratchFolder(),
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  const changes = new EventEmitter();
  const updates = [];
  const questions = [];
  const ask = ({ params, signal }) =>
    new Promise((reply) => {
      const choose = (optionId: string) => reply({ outcome: { outcome: "selected", optionId } });
      questions.push({ ...params, signal, reply, choose });
      changes.emit("change");
    });
  const { agent } = client({ name: "editor" })
    .onNotification("session/update", ({ params }) => {
      updates.push(params.update);
      changes.emit("change");
    })
    .onRequest("session/request_permission", ask)
    .onRequest("elicitation/create", ask)
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request("initialize", { protocolVersion: 1, clientCapabilities });

  const of = (kind: string) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  async function until(find: () => unknown) {
    for (;;) {
      const found = find();
      if (found) return found;
      await once(changes, "change");
    }
  }
  return {
    agent,
    of,
    until,
    said: (kind = "agent_message_chunk") =>
      of(kind)
        .map(({ content }) => content.text)
        .join(""),
    nextQuestion: () => until(() => questions.shift()),
    start: async (cwd: string) => agent.request("session/new", { cwd, mcpServers: [] }),
    prompt: (sessionId: string, text: string, ...more) =>
      agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...more] }),
    /** Gives its exit code. */
    async close() {
      child.stdin.end();
      return (await exited)[0];
    },
  };
}
