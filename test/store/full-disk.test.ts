import { chownSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { cliSetup, serveCli } from "../support/cli.js";
import { testDatabases } from "../support/databases.js";
import { hasPostgres, queryPostgres, unprivilegedUser } from "../support/postgres.js";
import { bash } from "../support/runtime.js";
import { firstEvent } from "../support/server.js";
import { smallDisk } from "../support/small-disk.js";

const databases = testDatabases();

async function readiness({ url }) {
  const response = await fetch(`${url}/health/ready`);
  return `${response.status} ${await response.text()}`;
}

async function stop(server) {
  server.child.kill("SIGTERM");
  expect((await server.done).code).toBe(0);
}

it("says that the disk is full, starts on it all the same, and goes on when there is room", async ({ skip }) => {
  const disk = smallDisk(16, skip);
  const config = { agents: { default: { policy: "careful" } } };
  const setup = await cliSetup([bash("touch ran"), "Done."], { config });
  const [home, temporary] = [join(disk.folder, "home"), join(disk.folder, "tmp")];
  mkdirSync(temporary);
  const env = { ...setup.options.env, LONGREIN_HOME: home, TMPDIR: temporary };
  const serve = () => serveCli({ ...setup.options, env }, ["--config", join(setup.home, "longrein.yaml")]);
  const sandboxOf = async ({ client }) => (await client.info()).sandbox;

  const first = await serve();
  const sandbox = await sandboxOf(first);
  const thread = await first.client.threads.create({ workingDirectory: "." });
  const { runId } = await first.client.runs.create({ threadId: thread.threadId, prompt: "Go." });
  const { approvalId } = (await firstEvent(first.client.runs.events(runId), "approval.requested")).payload;
  expect(await readiness(first)).toMatch(/^200/);
  disk.fill();
  const refusal = await readiness(first);
  expect(refusal).toMatch(/^503 .*LONGREIN_HOME\) is full.*Free some space/);
  expect(refusal).not.toContain(disk.folder);
  // SQLite first uses up the room that its log already has.
  const addThread = () => {
    disk.fill();
    return first.client.threads.create({ workingDirectory: "." }).catch((error) => error);
  };
  await expect.poll(addThread, { interval: 1 }).toMatchObject({ code: "storage_failed" });
  expect(existsSync(join(home, "reserve"))).toBe(false);
  await stop(first);

  // Another program takes all that the server has let go of.
  disk.fill();
  const second = await serve();
  disk.fill();
  expect(await readiness(second)).toBe(refusal);
  expect((await fetch(`${second.url}/health`)).status).toBe(200);
  expect(await sandboxOf(second)).toEqual(sandbox);
  expect((await second.client.approvals.get(approvalId)).status).toBe("pending");

  disk.free();
  expect(await readiness(second)).toMatch(/^200/);
  await second.client.approvals.answer(approvalId, { decision: "approve" });
  expect(await second.client.runs.wait(runId)).toMatchObject({ status: "completed", text: "Done." });
  expect(existsSync(join(setup.cwd, "ran"))).toBe(true);
  expect(await second.client.audit.verify()).toMatchObject({ ok: true, records: 3 });
  await expect.poll(() => ["reserve", "server.json"].every((name) => existsSync(join(home, name)))).toBe(true);
});

it.runIf(hasPostgres)("says that the disk of Postgres is full, once a write has found it so", async ({ skip }) => {
  const disk = smallDisk(24, skip);
  const space = join(disk.folder, "space");
  mkdirSync(space);
  const { uid, gid } = unprivilegedUser();
  chownSync(space, uid, gid);
  await queryPostgres(await databases.newUrl(), `create tablespace small location '${space}'`);
  const LONGREIN_DATABASE_URL = await (await databases.postgres()).createDatabase("tablespace small");
  const { options } = await cliSetup();
  const serve = () => serveCli({ ...options, env: { ...options.env, LONGREIN_DATABASE_URL } }, ["--no-worker"]);
  const addThread = ({ client }) => client.threads.create({ workingDirectory: "." });

  const first = await serve();
  expect(await readiness(first)).toMatch(/^200/);
  disk.fill();
  await expect(addThread(first)).rejects.toMatchObject({ code: "storage_failed" });
  expect(await readiness(first)).toMatch(/^503 .*database server's disk is full. Free some space/);
  await stop(first);

  const second = await serve();
  expect(await readiness(second)).toMatch(/^503 .*database server's disk is full/);
  disk.free();
  expect(await readiness(second)).toMatch(/^200/);
  await addThread(second);
});
