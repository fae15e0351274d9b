import { expect, it } from "vitest";
import { MAX_PROMPT_LENGTH } from "../../src/protocol/runs.js";
import { MAX_BODY_BYTES } from "../../src/server/body.js";
import { startTestServer } from "../support/server.js";

it("answers each bad request with a problem that names the cause, and starts nothing", async () => {
  const { client, request, model } = await startTestServer();
  const { threadId } = await client.threads.create({ workingDirectory: "." });
  const deep = `{"tool":"Read","input":{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}}`;
  const unsized = new Blob([" ".repeat(MAX_BODY_BYTES + 1)]).stream();
  const cases = [
    ["POST /threads", { json: { workingDirectory: "" } }, 400, /workingDirectory/],
    ["POST /threads", { json: { workingDirectory: "nowhere" } }, 400, /nowhere/],
    ["POST /threads", { json: { workingDirectory: ".." } }, 400, /outside/],
    ["POST /threads", { json: { workingDirectory: ".", agent: "nobody" } }, 400, /nobody/],
    ["POST /threads", { json: { workingDirectory: ".", tilte: "x" } }, 400, /tilte/],
    ["POST /threads", { body: '{"workingDirectory":' }, 400, /not valid JSON/],
    ["POST /threads", { body: "null" }, 400, /object/],
    ["POST /threads", { body: " ".repeat(MAX_BODY_BYTES + 1) }, 413, /limit/],
    ["POST /threads", { body: unsized, duplex: "half" }, 413, /limit/],
    ["POST /policy/check", { body: deep }, 400, /nested/],
    ["POST /runs", { json: { threadId: "none", prompt: "Hi" } }, 404, /none/],
    ["POST /runs", { json: { threadId, prompt: " \n" } }, 400, /prompt: is empty/],
    ["POST /runs", { json: { threadId, prompt: "x".repeat(MAX_PROMPT_LENGTH + 1) } }, 400, /prompt: is over/],
    ["POST /runs", { json: { threadId, prompt: "Hi", skills: ["none"] } }, 400, /code-review/],
    ["GET /threads?limit=0", {}, 400, /limit/],
    ["GET /threads/none", {}, 404, /none/],
    ["GET /threads/%00", {}, 400, /NUL/],
    ["GET /runs/none/events", {}, 404, /none/],
    ["GET /runs/none/events", { headers: { "last-event-id": "1.5" } }, 400, /last-event-id/],
    ["GET /runs/none/events?after=x", {}, 400, /after/],
    ["POST /approvals/none", { json: { decision: "approve" } }, 404, /none/],
    ["POST /approvals/none", { json: { decision: "maybe" } }, 400, /decision/],
    ["GET /audit/export?format=xml", {}, 400, /csv/],
    ["GET /nothing", {}, 404, /no route/],
    ["PUT /threads", {}, 405, /GET, POST/],
  ];
  for (const [line, init, status, detail] of cases) {
    const response = await request(...line.split(" "), init);
    expect
      .soft([response.status, response.headers.get("content-type")], line)
      .toEqual([status, "application/problem+json"]);
    const problem = { status, code: expect.stringMatching(/^[a-z_]+$/), detail: expect.stringMatching(detail) };
    expect.soft(await response.json(), line).toMatchObject(problem);
  }
  expect((await client.threads.runs(threadId)).items).toEqual([]);
  expect(model.requests).toEqual([]);
});

it("takes JSON as curl sends it, with a byte-order mark, or no body where none is needed", async () => {
  const { request } = await startTestServer();
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  const created = await request("POST", "/threads", { headers, body: '\uFEFF{"workingDirectory": "."}\r\n' });
  expect(created.status).toBe(201);
  expect((await request("POST", `/threads/${(await created.json()).threadId}/fork`)).status).toBe(201);
});
