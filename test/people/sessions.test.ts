import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { startProvider, withCookie } from "../support/people.js";
import { hasPostgres, startPostgres } from "../support/postgres.js";
import { outcome, signIn, startTeam } from "../team/team.js";

const ANA = { login: "ana", groups: ["engineers"] };
const BO = { login: "bo", groups: ["engineers"] };

it.skipIf(!hasPostgres)("ends a session on every server, with its streams and sockets, and no other", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.close());
  const provider = await startProvider();
  const databaseUrl = await postgres.createDatabase();
  const options = { databaseUrl, token: "the-admin-token-of-both", ...provider.settings({ engineers: ["run"] }) };
  const [one, two] = [await startTeam(options), await startTeam(options)];

  // A sign-in that begins at one server may end at the other.
  const { back, cookie } = await provider.leave(one.url, ANA);
  const end = await fetch(back.replace(one.url, two.url), { redirect: "manual", headers: { cookie } });
  const phone = withCookie(two.url, end.headers.getSetCookie()[0].split(";")[0]);
  const [desk, bo] = [await provider.signIn(one.url, ANA), await provider.signIn(one.url, BO)];

  const { items } = await desk.client.sessions.list();
  expect(items).toMatchObject([
    { name: "ana@example.org", current: true, address: "127.0.0.1", userAgent: "node" },
    { name: "ana@example.org", current: false },
  ]);
  expect((await one.client.sessions.list()).items).toHaveLength(3);
  expect((await bo.client.sessions.list({ name: "ana@example.org" })).items).toEqual([]);
  await expect(bo.client.sessions.end(items[1].sessionId)).rejects.toMatchObject({ code: "session_not_found" });

  // The queries of owners, on Postgres too.
  const { threadId } = await phone.client.threads.create({ workingDirectory: "." });
  const seenByBo = async () => (await bo.client.threads.list()).items.length;
  for (const path of ["/approvals", "/audit", "/usage", "/flow-runs", "/memories", "/memories/owners"]) {
    expect((await (await bo.request("GET", path)).json()).items).toEqual([]);
  }
  expect([await seenByBo(), await outcome(bo.request("GET", `/threads/${threadId}`))]).toEqual([
    0,
    "404 thread_not_found",
  ]);
  await desk.client.threads.update(threadId, { shared: true });
  expect(await seenByBo()).toBe(1);

  const stream = await phone.request("GET", "/events");
  const socket = new WebSocket(`${two.url.replace("http", "ws")}/gateway`, { headers: phone.headers });
  await once(socket, "open");
  const closed = once(socket, "close");
  await desk.client.sessions.end(items[1].sessionId);
  expect(await outcome(phone.request("GET", "/info"))).toBe("401 session_expired");
  await stream.text();
  expect((await closed)[0]).toBe(1008);

  const last = await withCookie(two.url, desk.cookie).request("GET", "/events");
  expect(last.status).toBe(200);
  await one.client.people.remove(items[0].personId, { stopRuns: true });
  await last.text();
  expect((await two.client.sessions.list()).items).toMatchObject([{ name: "bo@example.org" }]);
});

it("keeps people signed in and runs going while the provider is down, even through a restart", async () => {
  const provider = await startProvider();
  const team = await startTeam({ script: ["Done."], ...provider.settings({ engineers: ["run"] }) });
  const { client } = await provider.signIn(team.url, ANA);
  await provider.stop();
  await team.restart();

  expect(await outcome(fetch(`${team.url}/session/oidc`))).toBe("503 provider_unreachable");
  const { threadId } = await client.threads.create({ workingDirectory: "." });
  const { runId } = await client.runs.create({ threadId, prompt: "Go." });
  expect(await client.runs.wait(runId)).toMatchObject({ text: "Done.", startedBy: "ana@example.org" });
  await provider.startAgain();
  expect(await outcome((await provider.signIn(team.url, BO)).request("GET", "/info"))).toBe("200");
});

it("ends a session when it is signed out of, when it expires and when its token does", async () => {
  const provider = await startProvider();
  const team = await startTeam(provider.settings({ engineers: ["run"] }, { sessionHours: 2 }));
  const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
  const brief = await team.member("brief", { scopes: ["read"], expiresAt });
  const [admin, byToken] = await Promise.all(
    [team, brief].map(async ({ token }) => withCookie(team.url, await signIn(team.url, token))),
  );
  const callers = [admin, byToken, brief, await provider.signIn(team.url, ANA)];
  const streams = await Promise.all(callers.map((each) => each.request("GET", "/events")));
  expect(streams.map(({ status }) => status)).toEqual([200, 200, 200, 200]);

  const [ofPerson, ...ofTokens] = (await team.client.sessions.list()).items;
  expect(Date.parse(ofPerson.expiresAt) - Date.parse(ofPerson.createdAt)).toBeCloseTo(7_200_000, -3);
  expect(ofTokens).toContainEqual(expect.objectContaining({ name: "brief", expiresAt }));

  await admin.client.session.signOut();
  await streams.shift().text();
  // Their time comes, with no signal to tell of it.
  const now = new Date().toISOString();
  for (const table of ["tokens", "sessions"])
    await team.core.store.db.updateTable(table).set({ expires_at: now }).execute();
  await Promise.all(streams.map((each) => each.text()));
  for (const each of callers) expect(await outcome(each.request("GET", "/info"))).toMatch(/^401/);
  expect((await team.client.sessions.list()).items).toEqual([]);
});
