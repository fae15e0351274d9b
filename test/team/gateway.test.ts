import { on, once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { calls } from "../support/runtime.js";
import { startTeam } from "./team.js";

// The gateway is not in the OpenAPI document, so the test of every route does not reach it.

async function connect(url: string, token: string) {
  const socket = new WebSocket(`${url.replace("http", "ws")}/gateway`, {
    headers: { authorization: `Bearer ${token}` },
  });
  onTestFinished(() => socket.terminate());
  await once(socket, "open");
  const frames = on(socket, "message");
  /** Sends a frame, and waits for an error or a frame of the type `until`. */
  async function ask(frame: object, until = "error") {
    socket.send(JSON.stringify({ id: crypto.randomUUID(), ...frame }));
    for (;;) {
      const answer = JSON.parse((await frames.next()).value[0]);
      if (answer.type === until || answer.type === "error") return answer;
    }
  }
  return { socket, ask };
}

it("holds scopes, limits and revocation on the WebSocket gateway", async () => {
  const team = await startTeam({
    files: { "app/a.txt": "A" },
    script: [calls("Write", { file_path: "new.txt", content: "New" })],
    agents: { default: { policy: "careful" } },
  });
  const start = { type: "claude-code.start", prompt: "Write a file.", cwd: "app" };
  const reader = await connect(team.url, (await team.member("reader", { scopes: ["read"] })).token);
  expect(await reader.ask(start)).toMatchObject({ code: "scope_missing" });

  const { token } = await team.member("runner", { scopes: ["run"], workspaces: ["app"] });
  const runner = await connect(team.url, token);
  expect(await runner.ask({ ...start, cwd: "." })).toMatchObject({ code: "workspace_not_allowed" });
  const { toolCallId } = await runner.ask(start, "tool.approval.request");
  expect(await runner.ask({ type: "tool.approval.response", toolCallId, approved: true })).toMatchObject({
    code: "scope_missing",
  });

  const closed = once(runner.socket, "close");
  await team.request("DELETE", "/tokens/runner");
  expect((await closed)[0]).toBe(1008);
  await expect(connect(team.url, token)).rejects.toThrow("401");
});
