// What version 0.1.0 could store. Later releases write these chapters too.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { approvalOf, type Chapter, completed, finish, newThread, start, toCall, toRun, toWrite } from "./acts.js";
import { type Installation, until, WEBHOOK_SECRET } from "./installation.js";

const since = "0.1.0";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const TEXT = "Grüße, 世界 🙂 'quoted' \\ back";

const contentOf = (server: Installation, path: string) => readFileSync(server.file(path), "utf8");
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** The files that the release starts with. */
export const filesOf = (host: string) => ({
  "user/.keep": "",
  "skills/.keep": "",
  "workspaces/app/README.md": "An app.\n",
  "workspaces/site/index.html": "<p>Old</p>\n",
  "home/policy.yaml": `extends: standard
default: confirm
rules:
  - { pattern: Bash, command: "tee *", tier: confirm, reason: It writes a ledger. }
  - { pattern: "{Write,Edit}", path: "migrations/**", tier: forbidden }
  - { pattern: "mcp__tracker__list_*", tier: 2 }
`,
  "home/longrein.yaml": `allowedHosts: [agents.example.org]
allowedOrigins: ["https://app.example.org"]
engines: { spare: 0, max: 4, idleSeconds: 5, parkAfterSeconds: 1 }
sandbox: { mode: required, allowedDomains: [example.org, "*.example.org"] }
trustedWorkspaces: [../workspaces/site]
webhooks:
  - { url: "http://${host}/to/hook", secretEnv: HOOK_SECRET, events: [approval.requested] }
gateway: { approvalTimeoutSeconds: 90 }
limits: { requestsPerMinute: 50000, queuedRunsPerThread: 10, queuedRuns: 100 }
retentionDays: 36500
agents:
  default:
    mcpServers: {}
    policy: policy.yaml
    maxTurns: 12
    maxBudgetUsd: 5
    dailyBudgetUsd: 50
  helper:
    model: haiku
    systemPrompt: You help with tea.
    tools: [Read, Grep, Skill, Task]
    skills: [brewing]
    memory: true
`,
});

const conversation: Chapter = {
  since,
  async write(server) {
    const threadId = await newThread(server, { title: TEXT, userId: "user-1" });
    const request = { threadId, prompt: TEXT, images: [{ mediaType: "image/png", data: PIXEL }] };
    const { runId } = await server.call("POST /runs", request, { "idempotency-key": "first" });
    await completed(server, runId);
    await finish(server, threadId, toCall("Agent", { description: "Look", prompt: "Look around." }));
    await finish(server, threadId, toWrite("migrations/1.sql", "Refused."));
    const fork = await server.call(`POST /threads/${threadId}/fork`, { afterRunId: runId });
    return { request, runId, forkId: fork.threadId };
  },
  async goOn(server, { request, runId, forkId }, { requests }) {
    assert.equal((await server.call("POST /runs", request, { "idempotency-key": "first" })).runId, runId);
    const sentWith = async (threadId: string, prompt: string) => {
      await finish(server, threadId, prompt);
      return requests.find((sent) => sent.prompt.includes(prompt));
    };
    const [own, fork] = await Promise.all([
      sentWith(request.threadId, "What came first?"),
      sentWith(forkId, "And here?"),
    ]);
    assert.match(own.text, /世界.*Heard: .*Heard: Look around\..*migrations\/1\.sql.*What came first\?/s);
    assert.doesNotMatch(own.text, /sandbox has been disabled/);
    assert.ok(JSON.stringify(own.body).includes('"type":"image"'));
    assert.match(fork.text, /世界.*Heard: .*And here\?/s);
    assert.doesNotMatch(fork.text, /Look around/);
  },
};

const checkpoints: Chapter = {
  since,
  async write(server) {
    const threadId = await newThread(server, { workingDirectory: "site" });
    const kept = await finish(server, threadId, toRun("echo '<p>New</p>' > index.html"));
    const rewound = await finish(server, threadId, toWrite("about.html", "<p>About</p>\n"));
    await server.call(`POST /runs/${rewound.runId}/rewind`);
    return { kept: kept.runId, rewound: rewound.runId };
  },
  async goOn(server, { kept, rewound }) {
    await server.call(`POST /runs/${rewound}/rewind/undo`);
    assert.equal(contentOf(server, "site/about.html"), "<p>About</p>\n");
    await server.call(`POST /runs/${kept}/rewind`);
    assert.equal(contentOf(server, "site/index.html"), "<p>Old</p>\n");
    assert.ok(!existsSync(server.file("site/about.html")));
  },
};

const approvals: Chapter = {
  since,
  async write(server) {
    const threadId = await newThread(server);
    const remembered = await start(server, threadId, toRun("echo remembered | tee -a ledger.txt"));
    await server.call(`POST /approvals/${await approvalOf(server, remembered)}`, {
      decision: "approve",
      remember: "thread",
    });
    await completed(server, remembered);
    const cancelled = await start(server, threadId, toRun("echo cancelled | tee -a ledger.txt"));
    await approvalOf(server, cancelled);
    await server.call(`POST /runs/${cancelled}/cancel`);

    const parked = await start(
      server,
      threadId,
      `${toWrite("before.txt", "Before\n")}\n${toRun("echo parked | tee -a ledger.txt")}`,
    );
    const approvalId = await approvalOf(server, parked);
    const queued = await start(server, threadId, toRun("echo remembered | tee -a ledger.txt"));
    return { parked, approvalId, queued };
  },
  async goOn(server, { parked, approvalId, queued }, { requests, received }) {
    assert.equal(contentOf(server, "app/ledger.txt"), "remembered\n");
    await server.call(`POST /approvals/${approvalId}`, { decision: "approve" });
    assert.match((await completed(server, parked)).text, /^The result was: parked/);
    const { items } = await server.call(`GET /runs/${parked}/diff`);
    assert.deepEqual(
      items.map(({ path }) => path),
      ["before.txt", "ledger.txt"],
    );
    await completed(server, queued);
    assert.equal(contentOf(server, "app/ledger.txt"), "remembered\nparked\nremembered\n");
    const askedAgain = requests.filter(({ prompt, turn }) => turn < 2 && prompt.includes("echo parked"));
    assert.deepEqual(askedAgain, []);

    const isOfIt = ({ path, body }) => path === "/to/hook" && body.includes(approvalId);
    const { headers, body } = await until("the release's webhook is delivered", () => received.find(isOfIt));
    const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
    assert.equal(
      headers["webhook-signature"],
      `v1,${createHmac("sha256", WEBHOOK_SECRET).update(signed).digest("base64")}`,
    );
  },
};

const question: Chapter = {
  since,
  async write(server) {
    const options = ["Green", "Black"].map((label) => ({ label, description: `${label} tea` }));
    const questions = [{ question: "Which tea?", header: "Tea", options, multiSelect: false }];
    const runId = await start(server, await newThread(server), toCall("AskUserQuestion", { questions }));
    return { runId, approvalId: await approvalOf(server, runId) };
  },
  async goOn(server, { runId, approvalId }) {
    await server.call(`POST /approvals/${approvalId}`, { decision: "approve", answers: { "Which tea?": "Oolong" } });
    assert.match((await completed(server, runId)).text, /Oolong/);
  },
};

const owner = { agent: "helper", userId: "user-1" };
const ofOwner = new URLSearchParams(owner);
const message = (id: string, text: string) => [{ id, role: "user", parts: [{ type: "text", text }] }];

const chatWithMemoryAndSkill: Chapter = {
  since,
  reads: [
    ...["/tokens", "/skills", "/skills/brewing", "/memories", "/memories/owners", "/memories/export"],
    ...[`/memories?${ofOwner}&search=teas`, `/memories/profile?${ofOwner}`],
  ],
  async write({ call }) {
    await call("PUT /skills/brewing", { description: "How to brew tea.", instructions: "Wait three minutes." });
    await call("POST /memories", { ...owner, content: "Prefers green tea.", type: "preference" });
    await call("POST /memories", { ...owner, content: TEXT });
    await call("PATCH /memories/profile", { ...owner, key: "language", value: "Welsh" });
    const limits = { scopes: ["read", "run"], agents: ["helper"], workspaces: ["app"] };
    const { token } = await call("POST /tokens", { name: "chat-page", ...limits });
    const revoked = await call("POST /tokens", { name: "revoked", scopes: ["read"] });
    await call("DELETE /tokens/revoked");
    const messages = message("first", toCall("Skill", { skill: "brewing" }));
    assert.match(
      await call("POST /chat", { id: "chat", workingDirectory: "app", ...owner, messages }, bearer(token)),
      /three/,
    );
    return { token, revoked: revoked.token };
  },
  async goOn({ call }, { token, revoked }, { requests }) {
    assert.match(
      await call("POST /chat", { id: "chat", messages: message("second", "More tea?") }, bearer(token)),
      /Heard/,
    );
    const { system, text } = requests.find(({ prompt }) => prompt.includes("More tea?"));
    assert.match(text, /Wait three minutes\..*More tea\?/s);
    for (const known of ["You help with tea.", "Welsh"]) assert.ok((system + text).includes(known), known);
    await assert.rejects(call("GET /tokens", undefined, bearer(token)), /answered 403/);
    await assert.rejects(
      call("POST /threads", { workingDirectory: "site", agent: "helper" }, bearer(token)),
      /answered 403/,
    );
    await assert.rejects(call("GET /threads", undefined, bearer(revoked)), /answered 401/);
    await call("POST /memories", { ...owner, content: "Takes no milk in tea." });
    assert.equal((await call(`GET /memories?${ofOwner}&search=tea`)).items.length, 2);
  },
};

const flow: Chapter = {
  since,
  reads: ["/workspaces"],
  async write({ call }) {
    await call("POST /workspaces", { name: "made" });
    const steps = [
      { id: "write", role: toWrite("notes.md", "Notes\n"), tools: ["Write"], verify: "test -f notes.md" },
      { id: "stuck", role: "Look around.", tools: ["Read"] },
      { id: "last", role: "Look again.", tools: ["Read"] },
    ];
    const { flowRunId } = await call("POST /flow-runs", { flow: { key: "notes", steps }, workingDirectory: "made" });
    const isPause = ({ input }) => JSON.stringify(input).includes("Try again");
    const pause = await until("the flow pauses", async () =>
      (await call("GET /approvals?status=pending")).items.find(isPause),
    );
    return { flowRunId, approvalId: pause.approvalId };
  },
  async goOn({ call }, { flowRunId, approvalId }) {
    await call(`POST /approvals/${approvalId}`, { decision: "approve" });
    const read = () => call(`GET /flow-runs/${flowRunId}`);
    await until("the flow ends", async () => (await read()).endedAt);
    const { status, steps } = await read();
    assert.deepEqual([status, ...steps.map(({ stepId }) => stepId)], ["completed", "write", "stuck", "last"]);
    // Only a workspace that Longrein knows it made can be deleted.
    await call("DELETE /workspaces/made");
  },
};

const oversight: Chapter = {
  since,
  reads: [
    ...["/audit?limit=200", "/audit/verify", "/audit/export"],
    ...["day", "agent", "thread"].map((group) => `/usage?groupBy=${group}&from=2000-01-01`),
  ],
  async write() {},
  async goOn({ call }) {
    const judge = (tool: string, input: object) => call("POST /policy/check", { tool, input, workingDirectory: "app" });
    const helper = (await call("GET /agents")).items.find(({ name }) => name === "helper");
    assert.deepEqual([helper.model, helper.maxTurns, helper.maxBudgetUsd], ["haiku", 12, 5]);
    assert.equal((await judge("Write", { file_path: "migrations/2.sql", content: "" })).tier, "forbidden");
    assert.equal((await judge("mcp__tracker__list_issues", {})).tier, "notify");
  },
};

export const chapters = { conversation, checkpoints, approvals, question, chatWithMemoryAndSkill, flow, oversight };
