import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { sql } from "kysely";
import { describe, expect, it } from "vitest";
import { createClaudeCodeTool, runToCompletion } from "../../src/ai/index.js";
import type { Client } from "../../src/client/index.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { listen } from "../support/egress.js";
import { calls } from "../support/runtime.js";
import { firstEvent } from "../support/server.js";
import { outcome, startTeam } from "../team/team.js";

const databases = testDatabases();
const write = (content: string) => calls("Write", { file_path: `${content}.txt`, content });

async function start(client: Client, prompt: string, thread = {}) {
  const { threadId } = await client.threads.create({ workingDirectory: ".", ...thread });
  return client.runs.create({ threadId, prompt });
}

describe.each(DIALECTS)("on %s", (dialect) => {
  const database = async () => ({ databaseUrl: dialect === "postgres" ? await databases.newUrl() : undefined });

  it("holds a tenant to its threads, in number and in rate, however many ask at once", async () => {
    const team = await startTeam({ ...(await database()), tenants: { threadsPerMinute: 3 } });
    const { client } = await team.member("app", { scopes: ["admin"], tenant: "busy" });
    const codeOf = (made: Promise<unknown>) => made.then(() => "made").catch(({ code }) => code);
    const { threadId } = await client.threads.create({});
    const burst = await Promise.all(Array.from({ length: 5 }, () => codeOf(client.threads.create({}))));
    expect(burst.sort()).toEqual(["made", "made", ...Array(3).fill("too_many_new_threads")]);

    await team.client.tenants.update("busy", { limits: { threads: 3, threadsPerMinute: 100 } });
    expect(await codeOf(client.threads.fork(threadId))).toBe("too_many_threads");
    expect(await codeOf(team.client.threads.create({}))).toBe("made");
    await client.threads.delete(threadId);
    expect(await codeOf(client.threads.create({}))).toBe("made");
  });

  it("holds a busy tenant to its runs at once, its queue and its budget, and serves the others meanwhile", async () => {
    let release = () => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    const team = await startTeam({
      ...(await database()),
      engines: { max: 2, parkAfterSeconds: 0 },
      tenants: { queuedRuns: 3 },
      script: ({ prompt, turn }) =>
        prompt === "Ask" && turn === 0 ? write("asked") : prompt === "Hold" ? released.then(() => "Done.") : "Done.",
    });
    const busy = await team.member("app", { scopes: ["admin"], tenant: "busy" });
    const calm = await team.member("app", { scopes: ["admin"], tenant: "calm" });
    const statuses = (runs: { runId: string }[]) =>
      Promise.all(runs.map(async ({ runId }) => (await busy.client.runs.get(runId)).status));

    // A run that is parked gives its place up, and needs one again to go on.
    const parked = await start(busy.client, "Ask", { agent: "careful" });
    const { approvalId } = (await firstEvent(busy.client.runs.events(parked.runId), "approval.requested")).payload;
    const holding = await start(busy.client, "Hold");
    await expect.poll(() => statuses([holding])).toEqual(["running"]);
    await busy.client.approvals.answer(approvalId, { decision: "approve" });
    const queued = [];
    for (const prompt of ["One", "Two", "Three"]) queued.push(await start(busy.client, prompt));
    await expect(start(busy.client, "Four")).rejects.toMatchObject({ code: "queue_full" });
    expect(await busy.client.runs.cancel(queued.pop().runId)).toMatchObject({ status: "cancelled" });

    expect(await calm.client.runs.wait((await start(calm.client, "Hello")).runId)).toMatchObject({
      status: "completed",
    });
    expect(await statuses([parked, holding, ...queued])).toEqual(["waiting", "running", "queued", "queued"]);

    expect(await outcome(busy.request("PATCH", "/tenants/busy", { limits: {} }))).toBe("403 operator_only");
    await team.client.tenants.update("busy", { limits: { runsAtOnce: 2 } });
    await expect.poll(() => statuses([parked, ...queued])).toEqual(["completed", "completed", "completed"]);
    release();
    await busy.client.runs.wait(holding.runId);

    const { spent } = await busy.client.tenants.get("busy");
    const limited = await team.client.tenants.update("busy", {
      limits: { runsAtOnce: null, monthlyBudgetUsd: spent.thisMonthUsd },
    });
    expect(limited.limits).toMatchObject({ runsAtOnce: 1, dailyBudgetUsd: null });
    expect(spent.todayUsd).toBeGreaterThan(0);
    const asked = team.model.requests.length;
    expect((await busy.client.runs.wait((await start(busy.client, "More")).runId)).error).toMatchObject({
      code: "budget_exceeded",
    });
    expect(team.model.requests).toHaveLength(asked);
  });

  it("deletes a user, and then a tenant, down to the audit trail and the amounts spent", async () => {
    const hooks = [];
    const receiver = createServer(async (request, response) => {
      hooks.push(await json(request));
      response.writeHead(503, { "retry-after": "3600" }).end();
    });
    await listen(receiver);
    const team = await startTeam({
      ...(await database()),
      env: { HOOK_SECRET: "hook-secret-0123456789" },
      webhooks: [
        { url: `http://127.0.0.1:${receiver.address().port}/`, secretEnv: "HOOK_SECRET", events: ["run.completed"] },
      ],
      script: ({ prompt, turn }) => (prompt.startsWith("by-") && turn === 0 ? write(prompt) : "Done."),
    });
    const acme = await team.member("app", { scopes: ["admin"], tenant: "acme" });
    const globex = await team.member("app", { scopes: ["admin"], tenant: "globex" });
    const { db } = team.core.store;
    async function tablesHolding(word: string) {
      const names = [];
      for (const { name, schema = "public" } of await db.introspection.getTables()) {
        if (schema !== "public" || name.startsWith("memory_index")) continue;
        if (JSON.stringify((await sql`select * from ${sql.table(name)}`.execute(db)).rows).includes(word))
          names.push(name);
      }
      return names.sort();
    }
    const owner = { agent: "default", userId: "user-ana" };
    for (const { client } of [acme, globex, team]) {
      await client.memories.create({ ...owner, content: "Likes tea." });
      await client.memories.updateProfile({ ...owner, key: "drink", value: "tea" });
    }
    const { client } = acme;
    await runToCompletion({ client, cwd: ".", prompt: "by-ana", userId: "user-ana", metadata: { order: "17" } });
    await client.vaults.create({ userId: "user-ana" });
    const tool = createClaudeCodeTool({ client, userId: "user-bo" });
    expect(await tool.execute({ prompt: "by-bo" })).toMatchObject({ success: true });
    expect(await tool.execute({ prompt: "Hello", cwd: ".." })).toMatchObject({ success: false });
    await expect
      .poll(() => hooks[0]?.data)
      .toMatchObject({ agent: "default", userId: "user-ana", tenant: "acme", metadata: { order: "17" } });
    const flow = { key: "own", title: "Own", steps: [{ id: "work", role: "Work." }] };
    await client.flows.start({ flow, workingDirectory: ".", userId: "user-ana" });
    expect((await client.threads.list({ userId: "user-ana" })).items).toHaveLength(2);
    const cost = async () => (await team.client.usage({ groupBy: "tenant", tenant: "acme" })).items[0]?.costUsd;
    const before = await cost();

    await client.users.delete("user-ana");
    expect((await client.threads.list()).items).toMatchObject([{ userId: "user-bo" }]);
    expect(await tablesHolding("by-ana")).toEqual(["audit"]);
    for (const other of [globex, team]) {
      expect((await other.client.memories.list()).items).toHaveLength(1);
      expect((await other.client.memories.profile(owner)).entries).toHaveLength(1);
    }
    await team.client.users.delete("user-ana", { tenant: "globex" });
    await team.client.users.delete("user-ana");
    expect(await tablesHolding("user-ana")).toEqual([]);

    await client.agents.create({ name: "own" });
    await client.skills.save("own", { description: "Ours.", instructions: "Do it." });
    const waiting = await start(client, "by-cy", { agent: "careful", isolation: "branch" });
    await firstEvent(client.runs.events(waiting.runId), "approval.requested");
    expect(await outcome(acme.request("DELETE", "/tenants/acme"))).toBe("403 operator_only");
    await team.client.tenants.delete("acme");

    expect(await outcome(acme.request("GET", "/info"))).toBe("401 token_invalid");
    expect(await tablesHolding("acme")).toEqual(["audit", "spending", "tenants"]);
    expect(readdirSync(join(team.home, "tenants"))).toEqual(["globex"]);
    expect(readdirSync(join(team.home, "copies"))).toEqual([]);
    expect(
      existsSync(team.core.settings.checkpointsPath) &&
        readdirSync(team.core.settings.checkpointsPath).filter((name) => name.endsWith(".git")),
    ).toEqual([]);
    expect(await cost()).toBeGreaterThan(before);
    expect(await team.client.audit.verify()).toMatchObject({ ok: true });
    expect((await team.client.tenants.list()).items).toMatchObject([{ name: "globex" }]);
    await expect(team.client.tokens.create({ name: "new", scopes: ["read"], tenant: "acme" })).rejects.toMatchObject({
      code: "tenant_deleted",
    });
  });
});
