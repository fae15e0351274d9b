// What version 0.2.0 added to the stored data.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import Anthropic, { toFile } from "@anthropic-ai/sdk";
import { INIT, shell } from "../support/git.js";
import { approvalOf, type Chapter, completed, finish, newThread, start, toCall, toRun, toWrite } from "./acts.js";
import { type Installation, until, WEBHOOK_SECRET } from "./installation.js";

const since = "0.2.0";
const VAULT_SECRET = "not-a-secret-of-the-vault";
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

const branch: Chapter = {
  since,
  async write(server) {
    mkdirSync(server.file("shop"));
    writeFileSync(server.file("shop/price.txt"), "1\n");
    shell(server.file("shop"), `${INIT} && rm -f .git/hooks/*`);
    const threadId = await newThread(server, {
      workingDirectory: "shop",
      isolation: "branch",
      title: "Raise the price",
    });
    await finish(server, threadId, toRun("echo 2 > price.txt && echo kept > ~/note"));
    await server.call(`POST /threads/${threadId}/apply`);
    return { threadId };
  },
  async goOn(server, { threadId }) {
    await server.call(`POST /threads/${threadId}/apply/undo`);
    assert.equal(readFileSync(server.file("shop/price.txt"), "utf8"), "1\n");
    assert.match((await finish(server, threadId, toRun("cat ~/note price.txt"))).text, /kept\n2/);
    assert.match(await server.call(`GET /threads/${threadId}/diff?format=patch`), /^-1\n\+2$/m);
  },
};

const tenantsClientTool: Chapter = {
  since,
  reads: ["/tenants/acme"],
  async write({ call }) {
    const { token } = await call("POST /tokens", { name: "backend", scopes: ["admin"], tenant: "acme" });
    await call("PATCH /tenants/acme", { limits: { runsAtOnce: 2, dailyBudgetUsd: 9 } });
    const asTenant = (route: string, body?: unknown) => call(route, body, bearer(token));
    const clientTools = [{ name: "find_order", description: "Finds an order.", inputSchema: { type: "object" } }];
    await asTenant("POST /agents", { name: "support", systemPrompt: "The first version.", clientTools });
    await asTenant("POST /memories", { agent: "support", userId: "user-1", content: "Orders on Fridays." });
    const { threadId } = await asTenant("POST /threads", { agent: "support", metadata: { ticket: "7" } });
    await asTenant("PUT /agents/support", { systemPrompt: "The second version." });
    const { runId } = await asTenant("POST /runs", { threadId, prompt: toCall("find_order", { number: 1042 }) });
    const { toolId } = await until(
      "the tool is asked for",
      async () => (await asTenant(`GET /runs/${runId}/tool-requests`)).items[0],
    );
    return { token, threadId, runId, toolId, versions: await asTenant("GET /agents/support/versions") };
  },
  async goOn(server, { token, threadId, runId, toolId, versions }, { requests }) {
    const asTenant = (route: string, body?: unknown) => server.call(route, body, bearer(token));
    const promptsOf = ({ items }) => items.map(({ version, systemPrompt }) => [version, systemPrompt]);
    assert.deepEqual(promptsOf(await asTenant("GET /agents/support/versions")), promptsOf(versions));
    assert.deepEqual(
      (await asTenant("GET /threads")).items.map((thread) => thread.threadId),
      [threadId],
    );
    assert.equal((await asTenant("GET /memories")).items[0].content, "Orders on Fridays.");
    await asTenant(`POST /runs/${runId}/tool-results`, { toolId, output: "Shipped." });
    assert.match((await completed(server, runId)).text, /Shipped\./);
    assert.match(requests.find(({ prompt }) => prompt.includes("find_order")).system, /The first version\./);
  },
};

const vault: Chapter = {
  since,
  reads: ["/vaults", "/environments/staging", "/environments/staging/versions"],
  async write(server, host) {
    await server.call("POST /environments", { name: "staging", env: { STAGE: "staging" } });
    const { vaultId } = await server.call("POST /vaults", { displayName: "Keys" });
    const credential = { type: "variable", name: "API_KEY", hosts: [host], secret: VAULT_SECRET };
    await server.call(`POST /vaults/${vaultId}/credentials`, credential);
    const threadId = await newThread(server, {
      workingDirectory: undefined,
      environment: "staging",
      vaults: [vaultId],
    });
    await server.call(`PUT /threads/${threadId}/file?path=/mnt/session/uploads/in.txt`, "uploaded");
    // The approval shows the server's own secret as [redacted], and the call must still run with it.
    const command = `echo $STAGE \${API_KEY:+key} $(cat /mnt/session/uploads/in.txt) $(printf ${WEBHOOK_SECRET} | wc -c) | tee out`;
    const runId = await start(server, threadId, toRun(command));
    return { runId, approvalId: await approvalOf(server, runId) };
  },
  async goOn(server, { runId, approvalId }) {
    await server.call(`POST /approvals/${approvalId}`, { decision: "approve" });
    assert.match((await completed(server, runId)).text, new RegExp(`staging key "uploaded" ${WEBHOOK_SECRET.length}`));
  },
};

function deliver({ call }: Installation, secret: string, id: string) {
  const [body, timestamp] = [{ alert: "The disk is full" }, String(Math.floor(Date.now() / 1000))];
  const key = Buffer.from(secret.replace("whsec_", ""), "base64");
  const signature = createHmac("sha256", key)
    .update(`${id}.${timestamp}.${JSON.stringify(body)}`)
    .digest("base64");
  const headers = { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
  return call("POST /automations/alerts/trigger", body, headers);
}

const untilFired = ({ call }: Installation, times: number) =>
  until("it has fired", async () => {
    const { items } = await call("GET /automations/alerts/runs");
    return items.filter(({ status }) => status === "completed").length === times;
  });

const automations: Chapter = {
  since,
  reads: ["/automations/alerts/runs"],
  settings: () => `automations:
  nightly: { on: { cron: "0 3 * * *", timezone: Europe/Oslo }, workingDirectory: app, prompt: Tidy up. }
`,
  async write(server) {
    await server.call("POST /automations/nightly/pause");
    const fields = { name: "alerts", on: { webhook: {} }, workingDirectory: "app", prompt: "Look into this alert." };
    const { secret } = await server.call("POST /automations", fields);
    await deliver(server, secret, "first");
    await untilFired(server, 1);
    return { secret };
  },
  async goOn(server, { secret }) {
    assert.ok((await server.call("GET /automations/nightly")).paused);
    assert.equal((await deliver(server, secret, "first")).status, "repeated");
    assert.equal((await deliver(server, secret, "second")).status, "accepted");
    await untilFired(server, 2);
  },
};

const person: Chapter = {
  since,
  reads: ["/people", "/sessions"],
  settings: (host) =>
    `oidc: { issuer: "http://${host}", clientId: longrein, clientSecretEnv: HOOK_SECRET, groups: { engineers: [read, run] } }\n`,
  async write({ url }) {
    const go = (address: string, cookie = "") => fetch(address, { redirect: "manual", headers: { cookie } });
    const cookieOf = (response: Response) => response.headers.getSetCookie()[0].split(";")[0];
    const left = await go(`${url}/session/oidc`);
    const back = await go((await go(left.headers.get("location"))).headers.get("location"), cookieOf(left));
    assert.equal(back.status, 302, await back.text());
    const headers = { cookie: cookieOf(back), origin: url };
    const made = await fetch(`${url}/threads`, { method: "POST", headers, body: '{"workingDirectory":"app"}' });
    assert.equal(made.status, 201);
    return { threadId: (await made.json()).threadId };
  },
  async goOn({ call }, { threadId }) {
    const [{ personId }] = (await call("GET /people")).items;
    assert.equal((await call(`GET /threads/${threadId}`)).ownerId, personId);
  },
};

const notifications: Chapter = {
  since,
  reads: ["/notifications/push-key"],
  settings: (host) => `notifications: { privateHosts: ["${host}"] }\n`,
  async write(server, host) {
    await server.call("POST /notifications/channels", {
      kind: "slack",
      url: `http://${host}/to/slack`,
      events: ["needs_you"],
    });
    const runId = await start(server, await newThread(server), toRun("echo noticed | tee noticed.txt"));
    return { runId, approvalId: await approvalOf(server, runId) };
  },
  async goOn({ call, file }, { runId, approvalId }, { received }) {
    await until("the notice is sent", () =>
      received.some(({ path, body }) => path === "/to/slack" && body.includes(approvalId)),
    );
    await call(`POST /approvals/${approvalId}`, { decision: "deny" });
    await until("its trace is sent", () =>
      received.some(({ path, body }) => path === "/to/traces" && body.includes(runId)),
    );
    assert.ok(!existsSync(file("app/noticed.txt")));
  },
};

const stockClient = ({ url, token }: Installation) =>
  new Anthropic({ baseURL: url, apiKey: token, authToken: null }).beta;

async function eventsOnceIdle(beta, id: string, turns: number) {
  return until("the session is idle", async () => {
    const { data } = await beta.sessions.events.list(id, { limit: 100 });
    return data.filter(({ type }) => type === "session.status_idle").length === turns && data;
  });
}

const say = (beta, id: string, text: string) =>
  beta.sessions.events.send(id, { events: [{ type: "user.message", content: [{ type: "text", text }] }] });

const managedSession: Chapter = {
  since,
  async write(server) {
    const beta = stockClient(server);
    const environment = await beta.environments.create({ name: "poetry" });
    const agent = await beta.agents.create({
      name: "Poet",
      model: "claude-sonnet-4-6",
      tools: [{ type: "agent_toolset_20260401" }],
    });
    const file = await beta.files.upload({ file: await toFile(Buffer.from("Horses\n"), "topic.txt") });
    const resources = [{ type: "file", file_id: file.id, mount_path: "/topic.txt" }];
    const { id } = await beta.sessions.create({ agent: agent.id, environment_id: environment.id, resources });
    await say(beta, id, toWrite("/mnt/session/outputs/haiku.txt", "Hooves\n"));
    return { id, fileId: file.id, eventIds: (await eventsOnceIdle(beta, id, 1)).map((event) => event.id) };
  },
  async goOn(server, { id, fileId, eventIds }) {
    const beta = stockClient(server);
    assert.equal((await beta.files.retrieveMetadata(fileId)).filename, "topic.txt");
    const { data } = await beta.files.list({ scope_id: id });
    const haiku = data.find(({ filename }) => filename === "haiku.txt");
    assert.equal(await (await beta.files.download(haiku.id)).text(), "Hooves\n");
    await say(beta, id, toRun("cat /mnt/session/uploads/topic.txt"));
    const events = await eventsOnceIdle(beta, id, 2);
    assert.deepEqual(
      events.slice(0, eventIds.length).map((event) => event.id),
      eventIds,
    );
    assert.match(JSON.stringify(events.findLast(({ type }) => type === "agent.message")), /Horses/);
  },
};

export const chapters = { branch, tenantsClientTool, vault, automations, person, notifications, managedSession };
