// The doors as a program in another language meets them: plain requests, raw event streams and bare frames.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { connect, failure, writes } from "../doors/support.js";
import { heldText } from "../support/held-text.js";
import { calls } from "../support/runtime.js";
import { startTestServer } from "../support/server.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const SPENT = ["usage", "costUsd"];
const PAYLOADS = {
  "run.started": ["threadId", "skills"],
  "ui.message.user": ["text"],
  "ui.iteration": ["current", "max"],
  "ui.skill.activated": ["skillName", "description", "scope"],
  "ui.message.assistant.delta": ["messageId", "textDelta"],
  "ui.message.assistant.final": ["messageId", "text"],
  "ui.tool.call": ["toolId", "toolName", "input"],
  "ui.tool.blocked": ["toolId", "toolName", "reason"],
  "ui.tool.call.start": ["toolId", "toolName", "input", "tier"],
  "ui.tool.result": ["toolId", "toolName", "output", "isError"],
  "approval.requested": ["approvalId", "toolId", "toolName", "input", "reason", "expiresAt"],
  "approval.resolved": ["approvalId", "decision", "by"],
  "run.completed": ["threadId", "text", ...SPENT],
  "run.failed": ["code", "message", ...SPENT],
  "run.cancelled": SPENT,
};

const having = (names) => Object.fromEntries(names.map((name) => [name, expect.anything()]));

async function outside(options = {}) {
  const server = await startTestServer(options);
  async function call(line, json = undefined, headers = {}) {
    const response = await server.request(...line.split(" "), { json, headers });
    const text = await response.text();
    return { http: response.status, ...(text && JSON.parse(text)) };
  }
  /** Holds each message to its exact form: an id line, a data line and nothing else. */
  async function* events(runId, query = "", headers = {}) {
    const response = await server.request("GET", `/runs/${runId}/events${query}`, { headers });
    expect([response.status, response.headers.get("content-type")]).toEqual([200, "text/event-stream; charset=utf-8"]);
    let rest = "";
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const blocks = (rest + text).split("\n\n");
      rest = blocks.pop();
      for (const block of blocks.filter((each) => !each.startsWith(":"))) {
        const [, id, data] = /^id: (\d+)\ndata: ([^\r\n]+)$/.exec(block);
        const event = JSON.parse(data);
        expect(event).toMatchObject({ v: 1, runId, seq: Number(id), at: new Date(event.at).toISOString() });
        expect(event.payload, event.type).toMatchObject(having(PAYLOADS[event.type] ?? []));
        yield event;
      }
    }
    expect(rest).toBe("");
  }
  const all = async (...where) => {
    const seen = [];
    for await (const event of events(...where)) seen.push(event);
    return seen;
  };
  return { server, call, events, all };
}

it("runs a prompt with a skill, an image and approvals, replays it from anywhere, and rewinds it", async () => {
  const script = [writes("a.txt"), writes("b.txt"), { text: "Line\r\nbreaks\n\ndata: stay text." }];
  const { server, call, events, all } = await outside({ script });
  const { threadId } = await call("POST /threads", { workingDirectory: server.root, agent: "careful", title: null });
  const images = [{ mediaType: "image/png", data: PIXEL }];
  const request = { threadId, prompt: "Go", skills: ["code-review"], images, maxTurns: 5, outputSchema: null };
  const key = { "Idempotency-Key": "k".repeat(255) };
  const { runId } = await call("POST /runs", request, key);
  expect(await call("POST /runs", request, key)).toMatchObject({ http: 202, runId });
  const longKey = await call("POST /runs", request, { "Idempotency-Key": "k".repeat(256) });
  expect(longKey).toMatchObject({ status: 400, code: "invalid_idempotency_key" });

  const decisions = ["approve", "deny"];
  for await (const { type, payload } of events(runId)) {
    if (type !== "approval.requested") continue;
    const pending = { items: [{ ...payload, runId, threadId, status: "pending" }], nextCursor: null };
    expect(await call("GET /approvals?status=pending")).toMatchObject(pending);
    expect((await call(`GET /runs/${runId}`)).status).toBe("waiting");
    const answer = { decision: decisions.shift(), input: null, answers: null, reason: "Why", remember: null };
    expect((await call(`POST /approvals/${payload.approvalId}`, answer)).http).toBe(200);
    expect((await call(`POST /approvals/${payload.approvalId}`, answer)).status).toBe(409);
  }

  const log = await all(runId);
  expect(log.map(({ seq }) => seq)).toEqual([...log.keys()]);
  expect(log.map(({ type }) => type)).toEqual(expect.arrayContaining(Object.keys(PAYLOADS).slice(0, -2)));
  const done = { runId, threadId, status: "completed", text: script[2].text, output: null, error: null };
  expect(await call(`GET /runs/${runId}`)).toMatchObject({ ...done, ...having(SPENT) });
  expect(JSON.stringify(server.model.requests[0])).toContain(PIXEL);
  for (const query of ["?after=", "?after=-1"]) expect(await all(runId, query)).toEqual(log);
  expect(await all(runId, "?after=0", { "Last-Event-ID": "" })).toEqual(log.slice(1));
  expect(await all(runId, "?after=0", { "Last-Event-ID": "3" })).toEqual(log.slice(4));
  for (const id of [log.length - 1, 1e14]) expect(await all(runId, "", { "Last-Event-ID": `${id}` })).toEqual([]);

  expect(await call(`POST /threads/${threadId}/fork`, { afterRunId: runId })).toMatchObject(having(["threadId"]));
  expect(await call(`GET /runs/${runId}/diff`)).toMatchObject({ items: [{ path: "a.txt" }], nextCursor: null });
  expect((await call(`POST /runs/${runId}/cancel`)).status).toBe("completed");
  expect((await call(`POST /runs/${runId}/rewind`)).http).toBe(200);
  expect(existsSync(join(server.root, "a.txt"))).toBe(false);
  expect((await call(`PATCH /threads/${threadId}`, { title: "New" })).title).toBe("New");
  expect((await call(`DELETE /threads/${threadId}`)).http).toBe(204);
  expect((await call("POST /runs", { threadId, prompt: "Go" })).status).toBe(404);
  expect((await call(`GET /runs/${runId}/events`)).status).toBe(404);
});

it("rejects, queues, steers and interrupts on a busy thread, and ends a stream that is ahead of its run", async () => {
  const { call, events, all } = await outside({ script: [{ text: heldText("Half", "").text }, failure] });
  const { threadId } = await call("POST /threads", { workingDirectory: "." });
  const send = (whenBusy) => call("POST /runs", { threadId, prompt: "Go", whenBusy });
  const first = await send("reject");
  for await (const { type } of events(first.runId)) if (type === "ui.message.assistant.delta") break;
  const ahead = all(first.runId, "?after=1000");

  expect(await send("reject")).toMatchObject({ status: 409, code: "thread_busy" });
  expect(await send("wait")).toMatchObject({ status: 400, detail: expect.stringContaining("interrupt") });
  expect((await send("steer")).runId).toBe(first.runId);
  const queued = await send(undefined);
  expect(queued.status).toBe("queued");
  const last = await send("interrupt");
  const endings = await Promise.all([first, queued, last].map(async ({ runId }) => (await all(runId)).at(-1).type));
  expect(endings).toEqual(["run.cancelled", "run.cancelled", "run.failed"]);
  expect((await call(`GET /runs/${last.runId}`)).error).toMatchObject(having(["code", "message"]));
  expect(await ahead).toEqual([]);
});

it("takes back a skill as it was read, whether built in or a workspace's", async () => {
  const own = "---\nname: own\ndescription: Mine.\nallowed-tools: Read, Bash(git log:*)\n---\nDo it.\n";
  const { call } = await outside({ files: { "app/.claude/skills/own/SKILL.md": own } });
  const here = "?workingDirectory=app";
  for (const path of ["/skills/code-review", `/skills/code-review${here}`, `/skills/own${here}`]) {
    const { http, ...skill } = await call(`GET ${path}`);
    expect(Object.keys(skill)).toEqual([
      "name",
      "description",
      "scope",
      "allowedTools",
      ...(path === "/skills/code-review" ? ["builtIn"] : []),
      "instructions",
      "version",
    ]);
    const edited = { ...skill, description: `${skill.description} Edited.` };
    const saved = await call(`PUT ${path}`, edited);
    expect(saved).toEqual({ http, ...edited, builtIn: undefined, version: expect.not.stringContaining(skill.version) });
    expect(await call(`GET ${path}`)).toEqual(saved);
  }
  expect((await call(`DELETE /skills/own${here}`)).http).toBe(204);
  expect((await call(`GET /skills/own${here}`)).status).toBe(404);
  expect((await call("GET /skills?workingDirectory=")).problems).toEqual([]);
});

it("answers each list as a page, even with blank parameters, and each missing body with what it lacks", async () => {
  const { call } = await outside();
  const lists = "threads approvals skills workspaces agents flows flow-runs memories audit usage tokens".split(" ");
  for (const name of lists) {
    const page = await call(`GET /${name}?cursor=&limit=&status=`);
    expect.soft(await call(`GET /${name}?limit=5`), name).toMatchObject({ http: 200 });
    expect.soft(page, name).toMatchObject({ http: 200, items: expect.any(Array), nextCursor: null });
    const refusal = { status: 400, detail: expect.stringMatching(/^colour: this route has no such parameter/) };
    expect.soft(await call(`GET /${name}?_=1&colour=red`), name).toMatchObject(refusal);
  }
  expect((await call("GET /approvals?status=pending&status=denied")).detail).toMatch(/status: is given twice/);
  expect(await call("GET /threads?_=1")).toMatchObject({ http: 200 });
  const needs = { "POST /workspaces": "name", "POST /runs": "threadId", "PUT /skills/a": "description" };
  for (const [line, field] of Object.entries(needs)) expect((await call(line)).detail).toContain(field);
  expect(await call("DELETE /skills/a?workingDirectory=")).toMatchObject({ status: 400 });
  expect(await call("GET /gateway")).toMatchObject({ status: 426, code: "upgrade_required" });
});

it("speaks the gateway's frames, with nulls for unset fields, and counts each start against the rate", async () => {
  const script = [calls("Read", { file_path: "none.txt" }), writes("a.txt"), { text: "Done." }];
  const server = await startTestServer({ script, limits: { requestsPerMinute: 2 } });
  const peer = await connect(server);
  for (const id of ["one", "two"]) peer.start(id, { sessionId: null, allowedTools: null });
  expect(await peer.next("error")).toMatchObject({ requestId: "two", code: "too_many_requests" });
  peer.answer(await peer.next("tool.approval.request"), true, { sessionApprove: null });
  await peer.next("chat.stream.end");

  const ofCall = ["toolCallId", "toolName"];
  const frames = {
    "chat.stream.start": ["sessionId", "model"],
    "chat.stream.delta": ["delta"],
    "tool.call": [...ofCall, "args"],
    "tool.approval.request": [...ofCall, "args", "risk"],
    "tool.result": [...ofCall, "result"],
    "tool.error": [...ofCall, "error"],
    "chat.stream.end": ["usage", "cost"],
  };
  for (const [type, fields] of Object.entries(frames)) {
    expect(peer.frames).toContainEqual(expect.objectContaining({ type, requestId: "one", ...having(fields) }));
  }
});
