import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { firstEvent } from "../support/server.js";
import { startTeam } from "../team/team.js";
import { connectMcp, writes } from "./support.js";

const files = { "app/a.txt": "A" };

it("takes a task, says what it waits for, and has its answer after an approval and a restart", async () => {
  const server = await startTeam({ files, script: [writes("b.txt"), "Written.", { hang: true }] });
  const { client, call } = await connectMcp(server);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["start_run", "get_run", "send_message", "cancel_run"]);

  const { runId, threadId } = await call("start_run", { prompt: "Write.", workingDirectory: "app", agent: "careful" });
  const { approvalId } = (await firstEvent(server.client.runs.events(runId), "approval.requested")).payload;
  expect(await call("get_run", { runId, waitSeconds: 0.05 })).toMatchObject({
    status: "waiting",
    waitingFor: [{ from: "person", toolName: "Write" }],
  });

  await server.restart();
  const ended = call("get_run", { runId, waitSeconds: 50 });
  await server.client.approvals.answer(approvalId, { decision: "approve" });
  expect(await ended).toMatchObject({ status: "completed", text: "Written.", waitingFor: [] });
  expect(existsSync(join(server.root, "app/b.txt"))).toBe(true);

  const next = await call("send_message", { runId, prompt: "More." });
  expect(next).toMatchObject({ threadId, runId: expect.not.stringContaining(runId) });
  expect(await call("send_message", { threadId, prompt: "And this." })).toMatchObject({ runId: next.runId });
  expect(await call("cancel_run", { runId: next.runId })).toMatchObject({ status: "cancelled" });
});

it("acts with its token's rights, and answers bad input in the protocol's own way", async () => {
  const server = await startTeam({ files, script: ["Done."] });
  const { runId, threadId } = await server.run("Work.");
  const as = async (name, rights) => connectMcp({ url: server.url, ...(await server.member(name, rights)) });
  const task = { prompt: "Work.", workingDirectory: "app" };

  const reader = await as("reader", { scopes: ["read"] });
  expect(await reader.call("get_run", { runId })).toMatchObject({ text: "Done." });
  const stranger = await as("stranger", { scopes: ["admin"], tenant: "acme" });
  for (const [name, input] of [
    ["send_message", { threadId, prompt: "More." }],
    ["cancel_run", { runId }],
  ]) {
    await expect(reader.call(name, input)).rejects.toThrow("scope_missing");
    await expect(stranger.call(name, input)).rejects.toThrow("_not_found");
  }
  await expect(reader.call("start_run", task)).rejects.toThrow("scope_missing");
  await expect(stranger.call("get_run", { runId })).rejects.toThrow("run_not_found");
  await expect(connectMcp({ url: server.url, token: "lr_wrong" })).rejects.toMatchObject({ code: 401 });

  const { call } = await connectMcp(server);
  await expect(call("start_run", { ...task, prompt: " " })).rejects.toThrow("is empty");
  await expect(call("start_run", { ...task, agent: "nobody" })).rejects.toThrow("unknown_agent");
  await expect(call("send_message", { prompt: "To whom?" })).rejects.toThrow("Name one conversation");
  await expect(call("approve", {})).rejects.toThrow("not found");
  expect((await server.client.threads.list()).items).toHaveLength(1);

  const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
  const post = async (body: string) => (await server.request("POST", "/mcp", { body, headers })).json();
  expect(await post("{")).toMatchObject({ jsonrpc: "2.0", error: { code: -32700 } });
  expect(await post('{"jsonrpc":"2.0","id":1,"method":"fly"}')).toMatchObject({ id: 1, error: { code: -32601 } });
  expect((await server.request("GET", "/mcp")).status).toBe(405);
});
