import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { reduceRun } from "../../src/client/index.js";
import { eventPayloads } from "../../src/protocol/events.js";
import { runSchema } from "../../src/protocol/runs.js";
import { collect } from "../support/engine.js";
import { firstEvent, startTestServer } from "../support/server.js";

const write = { toolCalls: [{ name: "Write", input: { file_path: "note.txt", content: "hello\n" } }] };
const onTheWire = (events) => events.map((event) => `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`).join("");

it("gives the same stream however it is cut and resumed, also after a restart", async () => {
  const server = await startTestServer({ script: [{ ...write, thinking: "Hm" }, { text: ["Dö", "ne\n\n", "🙂"] }] });
  const { runId, events, status, text } = await server.run("Write a note");
  expect([status, text]).toEqual(["completed", "Döne\n\n🙂"]);
  expect(events.map(({ seq }) => seq)).toEqual([...events.keys()]);
  for (const { type, payload } of events) eventPayloads[type].parse(payload);
  expect(events.reduce(reduceRun, undefined)).toMatchObject({ status, text });

  const path = `/runs/${runId}/events`;
  const { headers } = await server.request("HEAD", path);
  expect(Object.fromEntries(headers)).toMatchObject({ "x-accel-buffering": "no" });
  for (const restart of [false, true]) {
    if (restart) await server.restart();
    expect(await (await server.request("GET", path)).text()).toBe(onTheWire(events));
    for (const { seq } of events) {
      const rest = events.slice(seq + 1);
      const resumed = await server.request("GET", `${path}?after=0`, { headers: { "last-event-id": `${seq}` } });
      expect(await resumed.text()).toBe(onTheWire(rest));
      expect(await collect(server.client.runs.events(runId, { after: seq }))).toEqual(rest);
    }
  }
});

it("streams text to many watchers before the run ends, and makes one run of a repeated request", async () => {
  const gate = new EventEmitter();
  async function* text() {
    const opened = once(gate, "open");
    yield "First. ";
    await opened;
    yield "Last.";
  }
  const { client, request, model } = await startTestServer({ script: [{ text: text() }] });
  const { threadId } = await client.threads.create({ workingDirectory: "." });
  const send = (prompt) =>
    request("POST", "/runs", { json: { threadId, prompt }, headers: { "idempotency-key": "k" } });
  const answers = await Promise.all([send("Go"), send("Go"), send("Go")]);
  expect(answers.map(({ status }) => status)).toEqual([202, 202, 202]);
  const [{ runId }, ...repeats] = await Promise.all(answers.map((answer) => answer.json()));
  expect(repeats).toMatchObject([{ runId }, { runId }]);
  expect((await send("Something else")).status).toBe(409);

  const watchers = Array.from({ length: 30 }, () => collect(client.runs.events(runId)));
  await firstEvent(client.runs.events(runId), "ui.message.assistant.delta");
  await expect(client.runs.create({ threadId, prompt: "No", whenBusy: "reject" })).rejects.toMatchObject({
    status: 409,
  });
  await expect(client.runs.wait(runId, { signal: AbortSignal.abort() })).rejects.toMatchObject({ name: "AbortError" });
  gate.emit("open");

  expect(runSchema.parse(await client.runs.wait(runId))).toMatchObject({ status: "completed", text: "First. Last." });
  const whole = await collect(client.runs.events(runId));
  for (const seen of await Promise.all(watchers)) expect(seen).toEqual(whole);
  expect(model.requests).toHaveLength(1);
});

it("follows a run through an approval and a restart, and then audits, rewinds and restores its work", async () => {
  const server = await startTestServer({ script: ({ turn }) => (turn === 0 ? write : "Written.") });
  const { client } = server;
  const note = join(server.root, "note.txt");
  const activity = client.activity()[Symbol.asyncIterator]();
  expect((await activity.next()).value).toEqual({ type: "resync" });

  const { threadId } = await client.threads.create({ workingDirectory: ".", agent: "careful" });
  const { runId } = await client.runs.create({ threadId, prompt: "Write a note" });
  const states = [];
  const watched = collect(client.runs.events(runId, { onConnection: (state) => states.push(state) }));
  const { approval } = await firstEvent({ [Symbol.asyncIterator]: () => activity }, "approval.requested");
  await server.restart();

  const { approvalId } = approval;
  expect((await client.approvals.list({ status: "pending" })).items).toMatchObject([{ approvalId, toolName: "Write" }]);
  await client.approvals.answer(approvalId, { decision: "approve" });
  await expect(client.approvals.answer(approvalId, { decision: "deny" })).rejects.toMatchObject({ status: 409 });
  expect(await client.approvals.get(approvalId)).toMatchObject({ status: "approved", resolvedBy: "admin" });
  expect(await watched).toEqual(await collect(client.runs.events(runId)));
  expect(states).toEqual(["connected", "reconnecting", "connected"]);
  expect(readFileSync(note, "utf8")).toBe("hello\n");

  const { items: records } = await client.audit.list({ order: "oldest" });
  expect(await client.audit.verify()).toMatchObject({ ok: true, records: records.length });
  expect((await (await client.audit.export()).text()).trim().split("\n").map(JSON.parse)).toEqual(records);
  expect(await (await client.audit.export({ format: "csv" })).text()).toMatch(/^seq,[\s\S]*,Write,succeeded,/);
  expect((await client.usage({ groupBy: "agent" })).items).toMatchObject([{ key: "careful", runs: 1 }]);

  expect((await client.runs.diff(runId)).items).toMatchObject([{ path: "note.txt", status: "added" }]);
  await client.runs.rewind(runId);
  expect(existsSync(note)).toBe(false);
  await client.runs.undoRewind(runId);
  expect(existsSync(note)).toBe(true);
});

it("keeps a workspace while a run is at work in it, and lets it go after a cancel", async () => {
  const { client, model } = await startTestServer({ script: [{ hang: true }] });
  await client.workspaces.create({ name: "app" });
  const { threadId } = await client.threads.create({ workingDirectory: "app" });
  const { runId } = await client.runs.create({ threadId, prompt: "Wait" });
  await model.waitForRequest();
  await expect(client.workspaces.delete("app")).rejects.toMatchObject({ code: "workspace_busy" });
  await client.runs.cancel(runId);
  expect((await client.runs.wait(runId)).status).toBe("cancelled");
  await client.workspaces.delete("app");
});

it("lists, renames and deletes threads, and judges a call without running it", async () => {
  const { client } = await startTestServer();
  const first = await client.threads.create({ workingDirectory: "." });
  await client.threads.create({ workingDirectory: "." });
  await client.threads.update(first.threadId, { title: "A & B" });
  expect((await client.threads.list({ search: "a & b" })).items).toMatchObject([{ threadId: first.threadId }]);
  const page = await client.threads.list({ limit: 1 });
  expect(await client.threads.list({ cursor: page.nextCursor })).toMatchObject({ items: [{}], nextCursor: null });
  await client.threads.delete(first.threadId);
  await expect(client.threads.get(first.threadId)).rejects.toMatchObject({ kind: "not_found" });

  expect((await client.agents.list()).items.map(({ name }) => name)).toContain("careful");
  expect((await client.policy.check({ tool: "Bash", input: { command: "sudo ls" } })).tier).toBe("forbidden");
});
