import { expect, it } from "vitest";
import { fireSchedules } from "../../src/extensions/automations/clock.js";
import { SOON, untilFirings } from "../automations/support.js";
import { testDatabases } from "../support/databases.js";
import { hasPostgres } from "../support/postgres.js";
import { bash } from "../support/runtime.js";
import { lastText, MODEL, message, ofType, serveRepositories, startDoor, TOOLSET } from "./support.js";

const databases = testDatabases();
const schedule = { type: "cron", expression: "0 9 29 2 *", timezone: "Asia/Kolkata" };
const said = (text: string) => ({ type: "user.message", content: [{ type: "text", text }] });

it("starts a session of the pinned agent with its resources, by hand and on schedule, and once", {
  timeout: 120_000,
}, async () => {
  const door = await startDoor();
  const { beta, environment, client } = door;
  const token = "repository-token-0123456789";
  const site = await serveRepositories(token);
  const agent = await beta.agents.create({
    name: "Helper",
    model: MODEL,
    system: "The first brief.",
    tools: [TOOLSET],
  });
  const file = await beta.files.upload({ file: new File(["Figures\n"], "data.csv") });
  const vault = await beta.vaults.create({ display_name: "Keys" });
  const repository = { type: "github_repository", url: `${site.url}/private.git` };
  const mounted = { type: "file", file_id: file.id, mount_path: "/data.csv" };
  const budget = { type: "limit", max_list_cost: { amount: "250", currency: "USD" } };
  const made = await beta.deployments.create({
    ...{ name: "Leap day", agent: agent.id, environment_id: environment.id, schedule, budget, vault_ids: [vault.id] },
    initial_events: [message(bash("cat private/README.md /mnt/session/uploads/data.csv"))],
    resources: [mounted, { ...repository, authorization_token: token }],
    metadata: { team: "shop", stage: "test" },
  });
  const { id } = made;
  const pinned = { type: "agent", id: agent.id, version: 1 };
  expect(made).toMatchObject({ agent: pinned, status: "active", paused_reason: null, schedule: { last_run_at: null } });
  expect(made.resources).toEqual([mounted, repository]);
  expect(made.schedule.upcoming_runs_at).toEqual(Array(5).fill(expect.stringMatching(/-02-29T03:30:00/)));
  expect(JSON.stringify(await door.core.store.db.selectFrom("automations").selectAll().execute())).not.toContain(token);

  await beta.agents.update(agent.id, { system: "The second brief." });
  const renamed = await beta.deployments.update(id, { description: "Rare.", metadata: { stage: null } });
  expect([renamed.metadata, renamed.resources, renamed.agent]).toEqual([{ team: "shop" }, made.resources, pinned]);
  const first = await beta.deployments.run(id);
  expect(first).toMatchObject({ agent: pinned, deployment_id: id, error: null, trigger_context: { type: "manual" } });
  await untilFirings(client, id, "completed");
  const history = async ({ session_id }) => (await beta.sessions.events.list(session_id)).data;
  expect(lastText(await history(first))).toBe("The first draft.\nFigures");
  expect(door.model.requests[0].system).toContain("The first brief.");
  expect(await beta.sessions.retrieve(first.session_id)).toMatchObject({
    deployment_id: id,
    budget,
    vault_ids: [vault.id],
  });

  await beta.deployments.update(id, { agent: agent.id, resources: null, initial_events: [said("One.")] });
  const [scheduled_at] = made.schedule.upcoming_runs_at;
  await fireSchedules(door.core, new Date(scheduled_at));
  const [, { firingId }] = await untilFirings(client, id, "completed", "completed");
  const [second] = (await beta.deploymentRuns.list({ trigger_type: "schedule" })).data;
  expect(second).toMatchObject({ agent: { version: 2 }, trigger_context: { type: "schedule", scheduled_at } });
  expect((await beta.deployments.retrieve(id)).schedule.last_run_at).toBe(second.created_at);

  // As after a kill between two initial events.
  await beta.deployments.update(id, { initial_events: [said("One."), said("Two.")] });
  const unrecorded = { phase: "starting", status: "pending", thread_id: null, run_id: null };
  await door.core.store.db.updateTable("firings").set(unrecorded).where("id", "=", firingId).execute();
  const sent = async () => ofType(await history(second), "user.message").map(({ content }) => content[0].text);
  await expect.poll(sent, SOON).toEqual(["One.", "Two."]);
  await untilFirings(client, id, "completed", "completed");
  expect((await beta.sessions.list({ deployment_id: id })).data).toHaveLength(2);

  await beta.sessions.delete(first.session_id);
  const all = [];
  for await (const run of beta.deploymentRuns.list({ deployment_id: id, limit: 1 })) all.push(run);
  expect(all).toEqual([second, await beta.deploymentRuns.retrieve(first.id)]);
  expect(all[1]).toEqual(first);
});

it("pauses, refuses and archives as the API does, and keeps to its tenant", async () => {
  const logged = [];
  const door = await startDoor({
    databaseUrl: hasPostgres ? await databases.newUrl() : undefined,
    server: { onError: ({ code }) => logged.push(code) },
  });
  const [beta, other] = [
    await door.as("app", ["admin"], { tenant: "acme" }),
    await door.as("app", ["admin"], { tenant: "other" }),
  ];
  const environment = await beta.environments.create({ name: "plain" });
  const agent = await beta.agents.create({ name: "Helper", model: MODEL });
  const fields = {
    name: "Daily",
    agent: agent.id,
    environment_id: environment.id,
    initial_events: [said("Hello.")],
    schedule,
  };
  const refusal = (more, by = beta) =>
    by.deployments.create({ ...fields, ...more }).then(
      () => "made",
      ({ status, error }) => `${status} ${error.error.message}`,
    );
  for (const [more, words] of [
    [{ schedule: { ...schedule, expression: "0 25 * * *" } }, /^400 schedule.expression: .*no cron line/],
    [{ schedule: { ...schedule, expression: "0 0 9 * * *" } }, /^400 .*five fields/],
    [{ schedule: { ...schedule, expression: "0 9 L * *" } }, /^400 .*not part of this API/],
    [{ schedule: { ...schedule, timezone: "Oslo" } }, /^400 schedule.timezone: .*no time zone/],
    [{ initial_events: [] }, /^400 initial_events/],
    [{ initial_events: [{ type: "system.message", content: [] }] }, /^400 .*does not support system.message/],
    [{ resources: [{ type: "memory_store", memory_store_id: "m" }] }, /^400 .*does not support memory stores/],
    [{ environment_id: door.environment.id }, /^404/],
    [{ vault_ids: ["vlt_none"] }, /^404/],
  ])
    expect(await refusal(more)).toMatch(words);
  expect(await refusal({}, await door.as("runner", ["run"], { tenant: "acme" }))).toMatch(/^403/);

  const { id } = await beta.deployments.create(fields);
  const paused = await beta.deployments.pause(id);
  expect([paused.paused_reason, paused.schedule.upcoming_runs_at.length]).toEqual([{ type: "manual" }, 5]);
  expect((await beta.deployments.list({ status: "active" })).data).toEqual([]);
  expect((await beta.deployments.unpause(id)).status).toBe("active");

  await beta.environments.archive(environment.id);
  const failed = await beta.deployments.run(id);
  const error = { type: "environment_archived_error" };
  expect(failed).toMatchObject({ session_id: null, error });
  expect((await beta.deployments.list({ agent_id: agent.id })).data).toMatchObject([
    { paused_reason: { type: "error", error } },
  ]);
  await expect.poll(() => logged).toEqual(["automation_paused"]);
  expect((await beta.deploymentRuns.list({ has_error: false })).data).toEqual([]);

  for (const outsider of [other, door.beta]) {
    for (const action of ["retrieve", "pause", "unpause", "run", "archive"])
      await expect(outsider.deployments[action](id)).rejects.toMatchObject({ status: 404 });
    await expect(outsider.deployments.update(id, { name: "Mine" })).rejects.toMatchObject({ status: 404 });
    await expect(outsider.deploymentRuns.retrieve(failed.id)).rejects.toMatchObject({ status: 404 });
    expect([(await outsider.deployments.list()).data, (await outsider.deploymentRuns.list()).data]).toEqual([[], []]);
  }
  expect((await door.client.automations.list()).items).toMatchObject([
    { name: id, description: "Daily", source: "deployment" },
  ]);

  expect((await beta.deployments.archive(id)).schedule.upcoming_runs_at).toEqual([]);
  for (const action of ["run", "unpause"])
    await expect(beta.deployments[action](id)).rejects.toMatchObject({ status: 400 });
  expect([(await beta.deployments.list()).data, (await door.client.automations.list()).items]).toEqual([[], []]);
  expect((await beta.deployments.list({ include_archived: true })).data).toHaveLength(1);
});
