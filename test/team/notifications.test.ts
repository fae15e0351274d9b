import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createClient } from "../../src/client/index.js";
import { untilFirings } from "../automations/support.js";
import { handoff, playing, step } from "../flows/support.js";
import { button, chromiumPath, expectSound, openUi, PHONE, visit } from "../support/browser.js";
import { cliSetup, runCli } from "../support/cli.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { startServices } from "../support/notifications.js";
import { startProvider } from "../support/people.js";
import { bash } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { firstEvent, startTestServer } from "../support/server.js";

const databases = testDatabases();
const EVERYTHING = ["needs_you", "finished", "failed"];
const refusal = (code: string) => expect.objectContaining({ code });
const titles = ({ messages }) => messages.map(({ title, text }) => title ?? text.split("\n")[0]);
const until = (read) => expect.poll(read, { timeout: 30_000 });

/** Resolves once nothing is left to send, so that what has not arrived never will. */
function allSent(server) {
  return until(() => server.core.store.db.selectFrom("notices").select("id").execute()).toEqual([]);
}

/** A tenant cannot give a private address, so its channel is turned to the listener before anything is sent. */
async function addForTenant(server, client, inbox, choices) {
  const { channelId } = await client.notifications.add({ ...inbox.channel, url: "https://hooks.invalid/", ...choices });
  await server.core.store.db
    .updateTable("notification_channels")
    .set({ target: JSON.stringify(inbox.channel) })
    .where("id", "=", channelId)
    .execute();
  await client.notifications.test(channelId);
  expect(inbox.messages.splice(0)).toHaveLength(1);
}

it.each(DIALECTS)("tells the right people, through a restart, and lets no content out (%s)", async (dialect) => {
  const [services, provider] = await Promise.all([startServices(), startProvider()]);
  const rule = { pattern: "Bash", tier: "confirm", approvers: { groups: ["release"], excludeStarter: true } };
  const policy = join(scratchFolder({ "policy.yaml": JSON.stringify({ rules: [rule] }) }), "policy.yaml");
  const server = await startTestServer({
    ...services.settings,
    ...provider.settings({ engineers: ["run", "approve"], release: ["approve"] }),
    databaseUrl: dialect === "postgres" ? await databases.newUrl() : undefined,
    agents: { default: { policy } },
    files: { "shop/a.txt": "" },
    script: [bash("echo PRIVATE-input"), "PRIVATE-answer"],
  });
  const signIn = async (login: string, ...groups: string[]) =>
    (await provider.signIn(server.url, { login, groups })).client;
  const [ana, ben, cy] = [
    await signIn("ana", "engineers", "release"),
    await signIn("ben", "release"),
    await signIn("cy", "engineers"),
  ];
  const tenant = await server.client.tokens.create({ name: "other", scopes: ["admin"], tenant: "acme" });
  const { publicKey } = await ben.notifications.pushKey();
  const [starter, approver, bystander, stranger] = [
    services.ntfy("tk_1"),
    services.browser(publicKey),
    services.slack(),
    services.slack(),
  ];
  await ana.notifications.add({ ...starter.channel, events: EVERYTHING });
  await ben.notifications.add({ ...approver.channel, events: EVERYTHING });
  await cy.notifications.add({ ...bystander.channel, events: EVERYTHING, about: "all" });
  const outsider = createClient({ baseUrl: server.url, token: tenant.token });
  await addForTenant(server, outsider, stranger, { events: EVERYTHING, about: "all" });

  approver.statuses.push(...Array(100).fill(503));
  const { threadId } = await ana.threads.create({ workingDirectory: "shop", title: "PRIVATE-title" });
  const { runId } = await ana.runs.create({ threadId, prompt: "PRIVATE-prompt" });
  const { approvalId } = (await firstEvent(ana.runs.events(runId), "approval.requested")).payload;
  await until(async () => (await ben.notifications.list()).items[0].failure).toBe("it answered 503");
  await server.restart(() => approver.statuses.splice(0));

  await until(() => approver.messages).toEqual([
    {
      title: "Needs you: Bash",
      body: "Agent default in shop, started by ana@example.org.",
      link: `#/approvals/${approvalId}`,
      tag: approvalId,
    },
  ]);
  await ben.approvals.answer(approvalId, { decision: "approve" });
  await ana.runs.wait(runId);
  await allSent(server);
  expect(starter.messages).toMatchObject([
    { title: "A run finished", click: `${server.url}/ui/#/threads/${threadId}` },
  ]);
  expect(approver.messages).toHaveLength(1);
  expect(titles(bystander)).not.toContain("Needs you: Bash");
  expect(stranger.messages).toEqual([]);
  expect(JSON.stringify([starter, approver, bystander].map(({ messages }) => messages))).not.toContain("PRIVATE");
  expect((await ben.notifications.list()).items[0].failure).toBeNull();
});

it("tells of a failure, of a job's approval, and of a flow only at its end", async () => {
  const services = await startServices();
  const inFlow = playing();
  const server = await startTestServer({
    ...services.settings,
    agents: { careful: { policy: "careful" } },
    files: { "<!here> & co/a.txt": "" },
    script: (request) => (request.prompt.includes("Ask") ? bash("touch a") : inFlow(request)),
  });
  const [admins, jobs] = [services.slack(), services.slack()];
  const { token } = await server.client.tokens.create({ name: "job", scopes: ["run"] });
  const job = createClient({ baseUrl: server.url, token });
  await server.client.notifications.add({ ...admins.channel, events: EVERYTHING });
  await job.notifications.add(jobs.channel);

  const { threadId } = await job.threads.create({ workingDirectory: "<!here> & co", agent: "careful" });
  const { runId } = await job.runs.create({ threadId, prompt: "Ask", maxTurns: 1 });
  const { approvalId } = (await firstEvent(job.runs.events(runId), "approval.requested")).payload;
  await until(() => admins.messages).toHaveLength(1);
  await server.client.approvals.answer(approvalId, { decision: "approve" });
  await server.client.flows.start({ workingDirectory: ".", flow: { key: "two", steps: [step("a"), step("b")] } });
  await until(() => titles(admins)).toContain("Flow two finished");
  await job.runs.wait(runId);
  await allSent(server);

  expect(titles(admins)).toEqual(["Needs you: Bash", "Flow two finished"]);
  expect(titles(jobs)).toEqual(["A run failed: max_turns"]);
  expect(admins.messages[0].text).toContain("in &lt;!here&gt; &amp; co, started by job.");
  expect(admins.messages[0].blocks[1].text.text).toBe(`<${server.url}/ui/#/approvals/${approvalId}|Open in Longrein>`);
  await server.client.tokens.revoke("job");
  expect(await server.core.store.db.selectFrom("notification_channels").select("id").execute()).toHaveLength(1);
});

it("tells an automation's maker of its flow, of a firing that could not start, and of its pause, each once", async () => {
  const services = await startServices();
  const flow = { key: "check", steps: [step("a")] };
  const timed = { on: { cron: "0 0 1 1 *" }, workingDirectory: "app" };
  const server = await startTestServer({
    ...services.settings,
    files: { "app/a.txt": "", "app/.longrein/flows/check.yaml": JSON.stringify(flow), "other/a.txt": "" },
    automations: { declared: { ...timed, prompt: "Look." } },
    script: playing({ "a.finalize": handoff({ status: "UNVERIFIED" }) }),
  });
  const listening = async (name: string, limits: object, about = "mine") => {
    const { token } = await server.client.tokens.create({ name, scopes: ["run"], ...limits });
    const [client, inbox] = [createClient({ baseUrl: server.url, token }), services.slack()];
    if ("tenant" in limits) await addForTenant(server, client, inbox, { about });
    else await client.notifications.add({ ...inbox.channel, about });
    return { client, inbox };
  };
  const maker = await listening("maker", {});
  const admin = await listening("boss", { scopes: ["admin"] });
  const others = [
    await listening("bystander", {}),
    await listening("elsewhere", { workspaces: ["other"] }, "all"),
    await listening("stranger", { tenant: "acme" }, "all"),
  ];
  await maker.client.automations.create({ name: "nightly", ...timed, flow: "check", unattended: true });
  const fire = async (name: string, ...statuses: string[]) => {
    await maker.client.automations.run(name);
    await untilFirings(maker.client, name, ...statuses);
    await allSent(server);
  };

  await fire("nightly", "failed");
  rmSync(join(server.root, "app"), { recursive: true });
  await fire("nightly", "failed", "failed");
  await fire("nightly", "failed", "failed", "failed");
  expect(titles(maker.inbox)).toEqual([
    "Flow check failed: flow_not_passed",
    expect.stringMatching(/^Automation nightly failed: \w+$/),
    expect.stringMatching(/^Automation nightly has paused itself: \w+$/),
  ]);
  await fire("declared", "failed");
  expect(titles(admin.inbox)).toEqual([expect.stringMatching(/^Automation declared failed/)]);
  expect(others.flatMap(({ inbox }) => inbox.messages)).toEqual([]);
});

it("keeps each caller's channels their own, and refuses addresses that the operator has not allowed", async () => {
  const [services, unlisted] = [await startServices(), await startServices()];
  const { client, url } = await startTestServer(services.settings);
  const { notifications } = client;
  const browser = services.browser((await notifications.pushKey()).publicKey);

  const hidden = unlisted.slack().channel;
  for (const target of [
    hidden,
    { ...hidden, url: hidden.url.replace("http:", "https:") },
    { ...browser.channel, url: browser.channel.url.replace("//", "//user:word@") },
    { ...browser.channel, keys: { ...browser.channel.keys, p256dh: "B".repeat(87) } },
  ])
    await expect(notifications.add(target)).rejects.toEqual(refusal("address_refused"));
  await expect(notifications.add({ kind: "ntfy", url: new URL(hidden.url).origin })).rejects.toThrow(/topic's name/);

  await notifications.add(browser.channel);
  const { channelId } = await notifications.add(browser.channel);
  const listed = await notifications.list();
  expect(listed.items).toHaveLength(1);
  expect(JSON.stringify(listed)).not.toContain("/push/");
  const other = createClient({
    baseUrl: url,
    token: (await client.tokens.create({ name: "b", scopes: ["admin"] })).token,
  });
  expect((await other.notifications.list()).items).toEqual([]);
  for (const verb of ["test", "remove"])
    await expect(other.notifications[verb](channelId)).rejects.toEqual(refusal("channel_not_found"));

  browser.statuses.push(410);
  await expect(notifications.test(channelId)).rejects.toEqual(refusal("notification_failed"));
  expect((await notifications.list()).items).toEqual([]);
  for (let count = 0; count < 20; count++) await notifications.add(services.slack().channel);
  await expect(notifications.add(services.slack().channel)).rejects.toEqual(refusal("too_many_channels"));
});

it("runs the manual's command, after which a run with no server tells of its end", async () => {
  const services = await startServices();
  const { options } = await cliSetup(["Done."], { config: services.settings });
  const topic = services.ntfy();
  const [, line] = /^longrein (notify add .*)$/m.exec(readFileSync("docs/approvals.md", "utf8"));

  const added = await runCli(line.replace(/https:\S+/, topic.channel.url).split(" "), options);
  await runCli(["run", "Hello"], options);

  expect(added.stdout).toContain("needs_you, finished, failed of mine");
  expect(titles(topic)).toEqual(["Longrein can reach you", "A run finished"]);
});

describe.skipIf(!chromiumPath)("the console", () => {
  it("subscribes a browser, whose worker shows what is pushed, with a link to the very approval", async () => {
    const services = await startServices();
    const server = await startTestServer({
      ...services.settings,
      agents: { default: { policy: "careful" } },
      script: [bash("touch asked"), "Done."],
    });
    const browser = services.browser((await server.client.notifications.pushKey()).publicKey);
    const phone = { ...PHONE, wholeBrowser: true, permissions: ["notifications"] };
    const page = await openUi(server, { ...phone, expectedErrors: /status of 400/ });
    // The browser's own push service is hosted, so ours stands in for it.
    await page.evaluate(({ url, keys }) => {
      PushManager.prototype.getSubscription = async () => null;
      PushManager.prototype.subscribe = async () => ({ endpoint: url, toJSON: () => ({ keys }) });
    }, browser.channel);
    await visit(page, "/notifications");
    await button(page, "Notify this browser").click();
    await page.getByRole("checkbox", { name: "Failed" }).uncheck();
    await button(page, "Add Slack").click();
    await page.getByLabel("Webhook address").fill("http://127.0.0.1/hook");
    await button(page.getByRole("dialog"), "Add").click();
    await page.getByText(/only to public https/).waitFor();
    await button(page, "Cancel").click();
    await expectSound(page);
    await until(async () => (await server.client.notifications.list()).items[0].events).toEqual(["needs_you"]);

    const finished = server.run("Ask");
    await until(() => browser.messages).toHaveLength(1);
    const devtools = await page.context().newCDPSession(page);
    const registered = new Promise((resolve) => devtools.once("ServiceWorker.workerRegistrationUpdated", resolve));
    await devtools.send("ServiceWorker.enable");
    const [{ registrationId }] = (await registered).registrations;
    const data = JSON.stringify(browser.messages[0]);
    await devtools.send("ServiceWorker.deliverPushMessage", { origin: server.url, registrationId, data });
    const shown = () =>
      page.evaluate(async () =>
        (await (await navigator.serviceWorker.ready).getNotifications()).map(({ title, data }) => [title, data]),
      );
    await until(shown).toEqual([["Needs you: Bash", browser.messages[0].link]]);
    expect((await devtools.send("Page.getAppManifest")).errors).toEqual([]);

    await visit(page, browser.messages[0].link.slice(1));
    await button(page, "Approve").click();
    await page.getByText("It was approved by admin.").waitFor();
    expect((await finished).status).toBe("completed");
  });
});
