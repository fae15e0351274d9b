import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { LEASE_SECONDS } from "../../src/store/thread-jobs.js";
import { testDatabases } from "../support/databases.js";
import { hasPostgres, POSTGRES_PASSWORD, queryPostgres } from "../support/postgres.js";
import { bash } from "../support/runtime.js";
import { startCluster, TOKEN, UNTIL_GO } from "./cluster.js";

const databases = testDatabases();

describe.skipIf(!hasPostgres || process.platform === "win32")("processes that share a Postgres", () => {
  it("watch, approve, steer and cancel each other's runs, and keep a thread on its warm engine", async () => {
    const url = await databases.newUrl();
    const cluster = await startCluster(url, [bash("echo once >> log"), "Done.", { text: "Half", hang: true }]);
    const [one, other] = await Promise.all([cluster.serve(), cluster.serve()]);

    const { runId, threadId } = await one.start("Go.", { agent: "careful" });
    const { approvalId } = await other.next(runId, "approval.requested");
    await other.start("Be brief.", { threadId, whenBusy: "steer" });
    await other.client.approvals.answer(approvalId, { decision: "approve" });
    const run = await other.finish(runId);
    expect(run).toMatchObject({ status: "completed", text: "Done." });
    expect(run.events).toEqual((await one.finish(runId)).events);
    expect(cluster.model.requests[1].text).toContain("Be brief.");
    expect(cluster.log()).toBe("once\n");
    expect((await other.client.runs.diff(runId)).items).toMatchObject([{ path: "log" }]);

    const followUp = await other.start("More.", { threadId });
    await other.next(followUp.runId, "ui.message.assistant.delta");
    await other.client.runs.cancel(followUp.runId);
    expect((await other.finish(followUp.runId)).status).toBe("cancelled");
    expect(await queryPostgres(url, "select distinct owner from runs")).toHaveLength(1);
  });

  it("finish a killed worker's run, without running its command again", async () => {
    const cluster = await startCluster(await databases.newUrl(), [bash(UNTIL_GO), "Checked."]);
    const [server, doomed] = await Promise.all([cluster.serve("--no-worker"), cluster.worker()]);
    const { runId } = await server.start("Go.");
    await cluster.untilLogged();
    doomed.child.kill("SIGKILL");
    await cluster.worker();
    cluster.go();
    const run = await server.finish(runId);

    expect(run).toMatchObject({ status: "completed", text: "Checked." });
    expect(run.of("run.resumed")).toHaveLength(1);
    expect(run.of("ui.tool.result")).toMatchObject([{ outcomeUnknown: true }]);
    expect(cluster.log()).toBe("first\n");
  });

  it("fence off a paused worker, which then writes no event and starts no tool", async () => {
    let answerPausedWorker = () => {};
    const paused = new Promise<void>((resolve) => {
      answerPausedWorker = resolve;
    });
    const cluster = await startCluster(await databases.newUrl(), async ({ prompt, toolResults }) => {
      if (cluster.model.requests.length === 1) return paused.then(() => bash("echo stale >> log"));
      return toolResults.length > 0 || prompt === "Next." ? "Done." : bash(UNTIL_GO);
    });
    const [sleeper, other] = await Promise.all([cluster.serve(), cluster.serve()]);
    const { runId } = await sleeper.start("Go.");
    await cluster.model.waitForRequest(1);
    sleeper.child.kill("SIGSTOP");
    answerPausedWorker();
    await cluster.untilLogged();
    sleeper.child.kill("SIGCONT");
    expect((await sleeper.finish((await sleeper.start("Next.")).runId)).text).toBe("Done.");
    cluster.go();
    const run = await sleeper.finish(runId);

    expect(run).toMatchObject({ status: "completed", text: "Done." });
    expect(run.of("run.resumed")).toHaveLength(1);
    expect(run.of("ui.tool.call")).toMatchObject([{ input: { command: UNTIL_GO } }]);
    expect(cluster.log()).toBe("first\n");
    expect(await other.client.audit.verify()).toMatchObject({ ok: true });
  });

  it("answer 503 and start no tool while Postgres is down, and carry on when it is back", async () => {
    const postgres = await databases.postgres();
    const script = [bash(UNTIL_GO), bash("echo second >> log"), "Done.", "Again."];
    const cluster = await startCluster(await databases.newUrl(), script);
    const [one, other] = await Promise.all([cluster.serve(), cluster.serve()]);
    const { runId, threadId } = await one.start("Go.");
    const queued = await other.start("More.", { threadId });
    const watched = other.finish(runId);
    await cluster.untilLogged();

    await postgres.crash();
    cluster.go();
    const response = await fetch(`${other.url}/threads`, { headers: { authorization: `Bearer ${TOKEN}` } });
    expect([response.status, (await response.json()).code]).toEqual([503, "storage_unreachable"]);
    // The outage outlasts a lease, so the live worker looks as silent as a dead one.
    await sleep((LEASE_SECONDS + 1) * 1000);
    const logDuringOutage = cluster.log();
    await postgres.start();
    const run = await watched;

    expect(logDuringOutage).toBe("first\n");
    expect(run).toMatchObject({ status: "completed", text: "Done." });
    expect(run.of("run.resumed")).toEqual([]);
    expect(run.of("ui.tool.result")).toMatchObject([{ isError: false }, { isError: false }]);
    expect(cluster.log()).toBe("first\nsecond\n");
    expect((await other.finish(queued.runId)).text).toBe("Again.");
    expect(JSON.stringify([one.output, other.output])).not.toContain(POSTGRES_PASSWORD);
  });
});
