import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { MAX_FRAME_BYTES } from "../../src/protocol/gateway.js";
import { gateway } from "../../src/server/gateway/index.js";
import { heldText } from "../support/held-text.js";
import { bash, calls } from "../support/runtime.js";
import { startTestServer } from "../support/server.js";
import { connect, failure, gatewayUrl, writes } from "./support.js";

it("reads unasked, asks before writing, and ends with the usage", async () => {
  const script = [calls("Read", { file_path: "notes.md" }), writes("a.txt"), writes("b.txt"), { text: ["Do", "ne."] }];
  const server = await startTestServer({ script, files: { "notes.md": "Buy milk." } });
  const peer = await connect(server);
  peer.start("one");

  const { sessionId, model } = await peer.next("chat.stream.start");
  expect(model).toBe("sonnet");
  expect(await peer.next("tool.result")).toMatchObject({ toolName: "Read", result: expect.stringContaining("milk") });
  const first = await peer.next("tool.approval.request");
  expect(first).toMatchObject({ toolName: "Write", args: { content: "written\n" }, risk: "medium" });
  const [inInbox] = (await server.client.approvals.list({ status: "pending" })).items;
  expect(inInbox).toMatchObject({ threadId: sessionId, toolId: first.toolCallId });
  expect(Math.round((Date.parse(inInbox.expiresAt) - Date.parse(inInbox.createdAt)) / 10_000)).toBe(6);
  peer.answer(first, true);
  peer.answer(first, false);
  expect(await peer.next("error")).toMatchObject({ requestId: "one", code: "approval_settled" });
  peer.answer(await peer.next("tool.approval.request"), false, { id: "a-frame-id", reason: "One is enough" });

  expect((await peer.next("tool.error")).error).toContain("One is enough");
  const end = await peer.next("chat.stream.end");
  expect(end).toMatchObject({ status: "completed", usage: { inputTokens: 40, outputTokens: 20, totalTokens: 60 } });
  expect(end.cost.totalCost).toBeGreaterThan(0);
  expect(peer.text("one")).toBe("Done.");
  expect(["a.txt", "b.txt"].map((name) => existsSync(join(server.root, name)))).toEqual([true, false]);
  expect(server.model.requests[0].toolNames).toContain("WebFetch");
});

it("narrows the tools without skipping the policy, on any agent's thread, and remembers a session's approval", async () => {
  const change = { file_path: "a.txt", old_string: "written", new_string: "changed" };
  const script = [bash("echo hello"), writes("a.txt"), "First.", calls("Edit", change), "Second."];
  const server = await startTestServer({ script, files: { "other/README.md": "" } });
  const { threadId: sessionId } = await server.client.threads.create({ workingDirectory: "." });
  const peer = await connect(server);

  peer.start("one", { sessionId, allowedTools: ["Write"] });
  expect(await peer.next("tool.error")).toMatchObject({ toolName: "Bash" });
  peer.answer(await peer.next("tool.approval.request"), true, { sessionApprove: true });
  await peer.next("chat.stream.end");
  peer.start("two", { sessionId, allowedTools: ["Write", "Edit"] });
  await peer.next("chat.stream.end", "two");

  expect(peer.frames.filter(({ type }) => type === "tool.approval.request")).toHaveLength(1);
  expect(readFileSync(join(server.root, "a.txt"), "utf8")).toBe("changed\n");
  expect(server.model.requests.at(-1).text).toContain("First.");
  peer.start("three", { sessionId, cwd: "other" });
  expect(await peer.next("error")).toMatchObject({ requestId: "three", code: "folder_differs" });
});

it("carries many conversations, answers and aborts only its own, and clears an approval on abort", async () => {
  const server = await startTestServer({ script: ({ prompt, turn }) => (turn ? prompt : writes(`${prompt}.txt`)) });
  const [peer, other] = [await connect(server), await connect(server)];
  peer.start("kept");
  peer.start("dropped");
  const { sessionId } = await peer.next("chat.stream.start", "dropped");
  const [kept, dropped] = [
    await peer.next("tool.approval.request", "kept"),
    await peer.next("tool.approval.request", "dropped"),
  ];

  other.answer(dropped, true);
  other.send("claude-code.abort", { id: "dropped", sessionId });
  peer.start("kept");
  expect([await other.next("error"), await other.next("error"), await peer.next("error")]).toMatchObject([
    { code: "approval_not_found" },
    { code: "request_not_found" },
    { code: "request_id_in_use" },
  ]);
  expect((await server.client.approvals.list({ status: "pending" })).items).toHaveLength(2);

  peer.send("claude-code.abort", { id: "a-frame-id", sessionId });
  peer.answer(dropped, true);
  expect(await peer.next("error")).toMatchObject({ code: "approval_not_found" });
  expect(await peer.next("chat.stream.end", "dropped")).toMatchObject({ status: "cancelled" });
  expect(await server.client.approvals.get(dropped.approvalId)).toMatchObject({ status: "cancelled" });
  peer.answer(kept, true);
  await peer.next("chat.stream.end", "kept");
  expect([peer.text("kept"), existsSync(join(server.root, "dropped.txt"))]).toEqual(["kept", false]);
});

it("attaches again from a sequence number, after a dropped connection and after a restart", async () => {
  const held = heldText("Before, ", "after.");
  const server = await startTestServer({ script: [{ text: held.text, ...writes("a.txt") }, "Done."] });
  const first = await connect(server);
  first.start("one");
  const { sessionId, runId } = await first.next("chat.stream.start");
  const { seq } = await first.next("chat.stream.delta");
  first.socket.terminate();
  held.release();

  const second = await connect(server);
  second.send("claude-code.attach", { id: "one", sessionId, after: seq });
  const asked = await second.next("tool.approval.request");
  expect(first.text("one") + second.text("one")).toBe("Before, after.");
  const [[code]] = await Promise.all([once(second.socket, "close"), server.restart()]);
  expect(code).toBe(1001);

  const third = await connect(server);
  third.send("claude-code.attach", { id: "one", sessionId, runId, after: asked.seq });
  third.answer(asked, true);
  const end = await third.next("chat.stream.end");
  expect([end.status, existsSync(join(server.root, "a.txt"))]).toEqual(["completed", true]);
  third.send("claude-code.attach", { id: "one", sessionId, after: end.seq });
  expect(await third.next("chat.stream.end")).toEqual(end);
  third.send("claude-code.attach", { id: "two", sessionId, after: end.seq + 1 });
  expect(await third.next("error")).toMatchObject({ code: "invalid_request" });
});

it("denies an approval that nobody answers, and tells of a failed run", async () => {
  const script = ({ turn }) => (turn ? failure : writes("a.txt"));
  const server = await startTestServer({ script, gateway: { approvalTimeoutSeconds: 1 } });
  const peer = await connect(server);
  peer.start("one");
  const asked = await peer.next("tool.approval.request");
  expect((await peer.next("tool.error")).error).toContain("expired");
  expect((await peer.next("error")).message).toContain("Out of order.");
  expect(await peer.next("chat.stream.end")).toMatchObject({ status: "failed" });
  peer.answer(asked, true);
  expect(await peer.next("error")).toMatchObject({ code: "approval_not_found" });
  expect(existsSync(join(server.root, "a.txt"))).toBe(false);
});

it("answers each bad frame with an error and lives on, until one is too large", async () => {
  const server = await startTestServer();
  const peer = await connect(server);
  const start = { type: "claude-code.start", id: "one", prompt: "Hello" };
  const cases = [
    ["{", "invalid_json"],
    [Buffer.from([0xff, 0]), "invalid_json"],
    ["null", "invalid_request"],
    ["[".repeat(100_000) + "]".repeat(100_000), "json_too_deep"],
    ...[
      [{ type: "constructor" }, "invalid_request"],
      [start, "invalid_request"],
      [{ ...start, cwd: ".", prompt: " " }, "invalid_request"],
      [{ ...start, cwd: ".." }, "workspace_outside_root"],
      [{ ...start, sessionId: "nothing" }, "thread_not_found"],
      [{ type: "tool.approval.response", id: "one", toolCallId: "x", approved: "false" }, "invalid_request"],
    ].map(([frame, code]) => [JSON.stringify(frame), code]),
  ];
  for (const [frame] of cases) peer.socket.send(frame);
  for (const [, code] of cases) expect(await peer.next("error")).toMatchObject({ code, message: expect.any(String) });
  expect((await server.client.threads.list()).items).toEqual([]);

  peer.socket.send("x".repeat(MAX_FRAME_BYTES + 1));
  expect((await once(peer.socket, "close"))[0]).toBe(1009);
});

it("refuses the upgrade without a token, or from a foreign origin", async () => {
  const server = await startTestServer();
  const refusal = async (headers) => (await once(new WebSocket(gatewayUrl(server), { headers }), "error"))[0].message;
  expect(await refusal({})).toContain("401");
  expect(await refusal({ authorization: `Bearer ${server.token}`, origin: "https://example.org" })).toContain("403");
});

it("lets no other token attach to a run, and closes when its own is revoked", async () => {
  const server = await startTestServer({ script: ["Done."] });
  const { threadId: sessionId } = await server.run("Hello");
  const revoke = new AbortController();
  const actor = { name: "other", scopes: ["run", "approve"], revoked: revoke.signal };
  const accept = gateway({ core: server.core, report: console.error });
  const signal = new AbortController().signal;
  const listener = createServer().on("upgrade", (request, socket, head) =>
    accept({ request, socket, head, actor, signal }),
  );
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void listener.close());

  const peer = await connect({ url: `http://127.0.0.1:${listener.address().port}` });
  peer.send("claude-code.attach", { id: "one", sessionId });
  expect(await peer.next("error")).toMatchObject({ code: "run_not_found" });
  revoke.abort();
  expect((await once(peer.socket, "close"))[0]).toBe(1008);
});
