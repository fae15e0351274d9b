import { expect, it, vi } from "vitest";
import { createLog } from "../../src/server/log.js";
import { startMonitor } from "../../src/server/monitor.js";
import { updateThread } from "../../src/store/threads.js";
import { cliSetup, jsonLines, runCli, serveCli } from "../support/cli.js";
import { collect } from "../support/engine.js";
import { calls } from "../support/runtime.js";
import { firstEvent } from "../support/server.js";
import { outcome, startTeam } from "./team.js";

const write = calls("Write", { file_path: "new.txt", content: "New" });

async function waitingRun(team) {
  const { threadId } = await team.client.threads.create({ workingDirectory: ".", agent: "careful" });
  const { runId } = await team.client.runs.create({ threadId, prompt: "Write a file." });
  const { approvalId } = (await firstEvent(team.client.runs.events(runId), "approval.requested")).payload;
  return { threadId, runId, approvalId };
}

async function scrape(team): Promise<Record<string, number>> {
  const lines = (await (await team.request("GET", "/metrics")).text()).match(/^\w.*/gm) ?? [];
  return Object.fromEntries(lines.map((line) => line.split(/ (?=\S+$)/)).map(([name, value]) => [name, Number(value)]));
}

it("counts runs, approvals, engines and requests, under labels that no caller can multiply", async () => {
  const team = await startTeam({ script: [write, { text: "Done." }] });
  const { runId, approvalId } = await waitingRun(team);
  for (const path of ["/runs/mine-1", "/runs/mine-2", "/mine-3", "/ui/mine-4"])
    await outcome(team.request("GET", path));
  expect(await scrape(team)).toMatchObject({
    'longrein_runs_unfinished{status="waiting"}': 1,
    longrein_approvals_pending: 1,
    'longrein_engines{state="busy"}': 1,
    'longrein_http_requests_total{method="GET",route="/runs/{id}",status="404"}': 2,
    'longrein_http_requests_total{method="POST",route="/runs",status="202"}': 1,
    longrein_database_up: 1,
  });

  await team.client.approvals.answer(approvalId, { decision: "approve" });
  const { usage, costUsd } = await team.client.runs.wait(runId);
  const figures = await scrape(team);
  expect(figures).toMatchObject({
    'longrein_runs_total{status="completed"}': 1,
    'longrein_runs_total{status="failed"}': 0,
    'longrein_runs_unfinished{status="waiting"}': 0,
    'longrein_model_tokens_total{kind="output"}': usage.outputTokens,
    longrein_cost_usd_total: costUsd,
    longrein_run_duration_seconds_count: 1,
    'longrein_http_request_duration_seconds_count{method="POST",route="/approvals/{id}"}': 1,
  });
  expect(figures.process_resident_memory_bytes).toBeGreaterThan(0);
  expect(Object.keys(figures).join()).not.toMatch(new RegExp(`mine|${runId}`));
});

it("stays alive but is not ready without its database, and still gives metrics", async () => {
  const team = await startTeam({ server: { onError: () => {} } });
  expect(await outcome(fetch(`${team.url}/health/ready`))).toBe("200");
  await team.core.store.db.schema.alterTable("audit_head").renameTo("gone").execute();
  await team.core.store.db.schema.alterTable("webhook_deliveries").renameTo("gone_too").execute();

  expect(await outcome(fetch(`${team.url}/health/ready`))).toBe("503 not_ready");
  expect(await outcome(fetch(`${team.url}/health`))).toBe("200");
  expect(await scrape(team)).toMatchObject({ longrein_database_up: 0 });
});

it("offers health and metrics on a worker's port, and none of the API", async () => {
  const team = await startTeam();
  const { token } = await team.member("prometheus", { scopes: ["read"] });
  const monitor = await startMonitor(team.core, createLog(team.settings));
  const get = (path: string, headers = {}) => outcome(fetch(monitor.url + path, { headers }));
  const authorization = `Bearer ${token}`;
  const answers = [
    get("/health/ready"),
    get("/metrics"),
    get("/metrics", { authorization }),
    get("/threads", { authorization }),
  ];
  expect(await Promise.all(answers).finally(monitor.close)).toEqual([
    "200",
    "401 token_missing",
    "200",
    "404 route_missing",
  ]);
});

it.each([[["worker"]], [["serve", "--no-worker"]]])("tells %j that it needs Postgres", async (args) => {
  const { code, stderr } = await runCli(args, (await cliSetup()).options);
  expect([code, stderr]).toEqual([2, expect.stringContaining("Set LONGREIN_DATABASE_URL")]);
});

it("answers 429 with Retry-After to the one token that is over its rate", async () => {
  const team = await startTeam({ limits: { requestsPerMinute: 2 } });
  const { request } = await team.member("busy", { scopes: ["read"] });
  expect([await outcome(request("GET", "/info")), await outcome(request("GET", "/info"))]).toEqual(["200", "200"]);

  const refused = await request("GET", "/info");
  expect(await outcome(refused)).toBe("429 too_many_requests");
  expect(refused.headers.get("retry-after")).toMatch(/^([12]?\d|30)$/);
  expect(await outcome(request("GET", "/health"))).toBe("200");
  expect(await outcome(team.request("GET", "/info"))).toBe("200");
});

it("answers 429 with Retry-After when a queue is full", async () => {
  const team = await startTeam({ script: [write], limits: { queuedRunsPerThread: 1 } });
  const { threadId } = await waitingRun(team);
  const queue = () => team.request("POST", "/runs", { json: { threadId, prompt: "Next." } });
  expect(await outcome(queue())).toBe("202");
  const refused = await queue();
  expect([await outcome(refused), refused.headers.get("retry-after")]).toEqual(["429 queue_full", "5"]);
});

it("deletes threads past retentionDays, but not recent ones, unfinished runs, the audit trail or the bill", async () => {
  const team = await startTeam({ script: ({ turn }) => (turn === 0 ? write : { text: "Done." }), retentionDays: 30 });
  const old = await waitingRun(team);
  await team.client.approvals.answer(old.approvalId, { decision: "approve" });
  await team.client.runs.wait(old.runId);
  const waiting = await waitingRun(team);
  const recent = await team.client.threads.create({ workingDirectory: "." });
  const ages = { [waiting.threadId]: 40, [recent.threadId]: 29, [old.threadId]: 31 };
  for (const [id, days] of Object.entries(ages)) {
    await updateThread(team.core.store.db, id, { updated_at: new Date(Date.now() - days * 86_400_000).toISOString() });
  }
  const audit = await team.client.audit.list({ runId: old.runId });

  await team.restart();
  await vi.waitFor(
    async () => expect(await outcome(team.request("GET", `/runs/${old.runId}`))).toMatch(/^404/),
    30_000,
  );
  // Stopping waits for the sweep.
  await team.restart();
  const left = (await team.client.threads.list()).items.map(({ threadId }) => threadId);
  expect(left.toSorted()).toEqual([waiting.threadId, recent.threadId].toSorted());
  expect(audit.items).not.toEqual([]);
  expect(await team.client.audit.list({ runId: old.runId })).toEqual(audit);
  expect(await team.client.audit.verify()).toMatchObject({ ok: true });
  expect((await team.client.usage({ threadId: old.threadId })).items).toHaveLength(1);
});

it("logs JSON lines with run ids, and no secret or prompt on either output", async () => {
  const { options } = await cliSetup([{ text: "A private answer." }]);
  const secrets = { LONGREIN_TOKEN: "admin-secret-0123456789", ANTHROPIC_API_KEY: "sk-test-0123456789abcdef" };
  const server = await serveCli({ ...options, env: { ...options.env, ...secrets, LONGREIN_LOG_LEVEL: "DEBUG" } });
  const { threadId } = await server.client.threads.create({ workingDirectory: "." });
  const { runId } = await server.client.runs.create({ threadId, prompt: "A private prompt." });
  await collect(server.client.runs.events(runId));
  await outcome(fetch(`${server.url}/private?token=${secrets.LONGREIN_TOKEN}`));
  server.child.kill("SIGTERM");
  const { code, stdout, stderr } = await server.done;

  expect(code).toBe(0);
  const lines = jsonLines(stderr);
  expect(lines.filter((line) => line.runId === runId && line.level === "info")).toMatchObject([
    { msg: "run queued", threadId },
    { msg: "run running" },
    { msg: "run completed", startedBy: "admin" },
  ]);
  expect(lines).toContainEqual(expect.objectContaining({ route: "/runs/{id}/events", status: 200, runId }));
  for (const hidden of ["private", ...Object.values(secrets)]) expect(stdout + stderr).not.toContain(hidden);
});
