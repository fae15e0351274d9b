import { expect, it, onTestFinished } from "vitest";
import { createClient } from "../../src/client/index.js";
import { cliSetup, jsonLines, runCli, serveCli, startCli } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { hasPostgres, POSTGRES_PASSWORD, startPostgres } from "../support/postgres.js";
import { scratchFolder } from "../support/scratch.js";
import { outcome } from "./team.js";

it.skipIf(!hasPostgres)("runs a server with no model key and a worker on one Postgres", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.close());
  const shared = { LONGREIN_DATABASE_URL: await postgres.createDatabase() };
  const { options, cwd } = await cliSetup([{ text: "Done." }]);
  const withNoKey = () => ({ cwd, env: cleanEnv({ ...shared, LONGREIN_HOME: scratchFolder() }) });
  const worker = startCli(["worker", "--port", "0"], { cwd, env: { ...options.env, ...shared } });
  const [server, [, workerUrl], made] = await Promise.all([
    serveCli(withNoKey(), ["--no-worker"]),
    worker.waitFor(/worker is ready\n.*(http:\S+)\/health/),
    runCli(["token", "create", "ci", "--scope", "run"], withNoKey()),
  ]);
  const token = made.stdout.trim();
  const get = (url: string) => fetch(url, { headers: { authorization: `Bearer ${token}` } });

  const { threads, runs } = createClient({ baseUrl: server.url, token });
  const { threadId } = await threads.create({ workingDirectory: "." });
  const { runId } = await runs.create({ threadId, prompt: "Hello." });
  expect(await runs.wait(runId)).toMatchObject({ text: "Done.", startedBy: "ci" });
  await worker.waitFor(/run completed/, "stderr");
  expect(await (await get(`${workerUrl}/metrics`)).text()).toContain('longrein_runs_total{status="completed"} 1');
  expect(await (await get(`${server.url}/metrics`)).text()).toContain('longrein_runs_total{status="completed"} 0');

  const stream = await get(`${server.url}/events`);
  expect([stream.status, (await runCli(["token", "revoke", "ci"], withNoKey())).code]).toEqual([200, 0]);
  await stream.text();
  expect(await outcome(get(`${workerUrl}/metrics`))).toBe("401 token_invalid");

  await postgres.crash();
  for (const url of [server.url, workerUrl]) expect(await outcome(fetch(`${url}/health/ready`))).toBe("503 not_ready");
  await postgres.start();
  for (const url of [server.url, workerUrl]) expect(await outcome(fetch(`${url}/health/ready`))).toBe("200");

  const logs = [server, worker].map(async ({ child, done }) => {
    child.kill("SIGTERM");
    const { code, stdout, stderr } = await done;
    expect([code, stdout + stderr]).toEqual([0, expect.not.stringContaining(POSTGRES_PASSWORD)]);
    return jsonLines(stderr).flatMap((line) => (line.runId === runId ? [line.msg] : []));
  });
  expect(await Promise.all(logs)).toEqual([["run queued"], ["run running", "run completed"]]);
});
