import { expect, it } from "vitest";
import { outcome, signIn, startTeam } from "../team/team.js";

const inMs = (ms: number) => new Date(Date.now() + ms).toISOString();

it("keeps each tenant's tokens, threads and idempotency keys apart, even under the same names", async () => {
  const team = await startTeam({ script: () => ({ text: "Done." }) });
  const acme = await team.member("app", { scopes: ["admin"], tenant: "acme" });
  const globex = await team.member("app", { scopes: ["admin"], tenant: "globex" });
  const runs = [];
  for (const { client } of [acme, globex]) {
    const { threadId } = await client.threads.create({ workingDirectory: ".", userId: "ana" });
    const { runId } = await client.runs.create({ threadId, prompt: "Hello" }, { idempotencyKey: "first" });
    runs.push(await client.runs.wait(runId));
    expect((await client.threads.list()).items.map((thread) => thread.threadId)).toEqual([threadId]);
  }
  expect(runs.map(({ status }) => status)).toEqual(["completed", "completed"]);
  expect(await outcome(globex.request("GET", `/runs/${runs[0]?.runId}`))).toBe("404 run_not_found");
  expect((await team.client.threads.list({ tenant: "acme" })).items).toMatchObject([{ tenant: "acme" }]);
  const keys = async ({ usage }: typeof team.client, query: object) => (await usage(query)).items.map(({ key }) => key);
  expect((await keys(team.client, { groupBy: "tenant" })).sort()).toEqual(["acme", "globex"]);
  expect(await keys(acme.client, { groupBy: "tenant" })).toEqual(["acme"]);
  expect(await keys(acme.client, { groupBy: "user" })).toEqual(["ana"]);
  expect(await keys(acme.client, { tenant: "globex" })).toEqual([]);

  expect(await acme.client.tokens.create({ name: "reader", scopes: ["read"] })).toMatchObject({ tenant: "acme" });
  const foreign = { name: "spy", scopes: ["read"], tenant: "globex" };
  expect(await outcome(acme.request("POST", "/tokens", foreign))).toBe("403 operator_only");
  expect((await globex.client.tokens.list()).items).toMatchObject([{ name: "app", tenant: "globex" }]);
  expect((await globex.client.tokens.list({ tenant: "acme" })).items).toEqual([]);
  expect(await outcome(globex.request("DELETE", "/tokens/reader?tenant=acme"))).toBe("404 token_not_found");
  await expect(team.client.tokens.create({ ...foreign, scopes: ["read"], tenant: "ACME" })).rejects.toMatchObject({
    code: "tenant_exists",
  });

  const cookie = await signIn(team.url, globex.token);
  const info = await (await fetch(`${team.url}/info`, { headers: { cookie } })).json();
  expect(info.caller).toMatchObject({ name: "app", tenant: "globex" });
  await expect(team.client.tokens.revoke("app")).rejects.toMatchObject({ code: "token_ambiguous" });
  await team.client.tokens.revoke("app", { tenant: "globex" });
  await team.client.tokens.revoke("reader");
  expect((await team.client.tokens.list()).items).toMatchObject([{ name: "app", tenant: "acme" }]);
});

it("ends a token, its streams and the tokens that it made when it expires", async () => {
  const team = await startTeam();
  const make = (expiresAt: string) =>
    outcome(team.request("POST", "/tokens", { json: { name: "brief", scopes: ["read"], expiresAt } }));
  expect([await make(inMs(-1)), await make("tomorrow")]).toEqual(["400 invalid_request", "400 invalid_request"]);
  const expiresAt = inMs(2000);
  const brief = await team.member("brief", { scopes: ["admin"], expiresAt });
  const stream = await brief.request("GET", "/events");
  expect(await brief.client.tokens.create({ name: "heir", scopes: ["read"] })).toMatchObject({ expiresAt });
  const longer = { name: "longer", scopes: ["read"], expiresAt: inMs(60_000) };
  expect(await outcome(brief.request("POST", "/tokens", longer))).toBe("400 invalid_request");

  await stream.text().catch(() => {});
  expect(await outcome(brief.request("GET", "/info"))).toBe("401 token_invalid");
  expect((await team.client.tokens.list()).items).toEqual([]);
  expect(await make(inMs(60_000))).toBe("201");
});

it("keeps metadata on threads and runs, and filters by exact pairs", async () => {
  const { client, request } = await startTeam({ script: () => ({ text: "Done." }) });
  const odd = { "a.b": 'x",\n "plan": "pro', "%": "", nul: "\0" };
  const make = async (metadata: Record<string, string>) =>
    (await client.threads.create({ workingDirectory: ".", metadata })).threadId;
  const [pro, other] = [await make({ plan: "pro", order: "17" }), await make({ ...odd, plan: "Pro" })];
  const found = async (metadata: Record<string, string>) =>
    (await client.threads.list({ metadata })).items.map(({ threadId }) => threadId);
  expect(await found({ plan: "pro" })).toEqual([pro]);
  expect(await found({ plan: "pro", order: "1" })).toEqual([]);
  expect(await found(odd)).toEqual([other]);
  expect((await (await request("GET", "/threads?metadata[order]=17")).json()).items).toHaveLength(1);
  expect(await outcome(request("GET", "/threads?metadata.a=1&metadata.a=2"))).toBe("400 invalid_request");

  const patched = await client.threads.update(pro, { metadata: { order: null, seat: "4" } });
  expect(patched.metadata).toEqual({ plan: "pro", seat: "4" });
  expect((await client.threads.fork(pro)).metadata).toEqual(patched.metadata);
  const many = Object.fromEntries(Array.from({ length: 49 }, (_, index) => [`k${index}`, ""]));
  await expect(client.threads.update(pro, { metadata: many })).rejects.toThrow("more than 50 pairs");

  for (const step of ["one", "two"]) await client.runs.create({ threadId: pro, prompt: step, metadata: { step } });
  expect((await client.threads.runs(pro, { metadata: { step: "two" } })).items).toMatchObject([
    { prompt: "two", metadata: { step: "two" } },
  ]);
});
