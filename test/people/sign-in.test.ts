import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { actorOfPerson } from "../../src/runtime/people/actors.js";
import { loadSettings } from "../../src/runtime/settings/index.js";
import { shared } from "../support/lifetime.js";
import { CLIENT_SECRET, startProvider, type Who } from "../support/people.js";
import { scratchFolder } from "../support/scratch.js";
import { outcome, startTeam } from "../team/team.js";

const world = shared(async () => {
  const provider = await startProvider();
  const team = await startTeam({
    files: { "shop/a.txt": "A", "books/b.txt": "B" },
    ...provider.settings({
      engineers: ["run", "approve"],
      staff: ["read"],
      shop: { scopes: ["run"], agents: ["careful"], workspaces: ["shop"] },
      books: { scopes: ["run"], agents: ["default"], workspaces: ["books"] },
    }),
  });
  const comeBack = (back: string, cookie: string, accept = "*/*") =>
    fetch(back, { redirect: "manual", headers: { cookie, accept } });
  async function attempt(who: Who) {
    const { back, cookie } = await provider.leave(team.url, who);
    return comeBack(back, cookie);
  }
  return { provider, team, comeBack, attempt, signIn: (who: Who) => provider.signIn(team.url, who) };
});

it("signs a person in with the rights of their groups, and knows them afterwards", async () => {
  const { provider, team, signIn } = world();
  const sent = new Promise((resolve) => provider.service.once("beforeResponse", (_, { body }) => resolve(body)));
  const ana = await signIn({ login: "ana", groups: ["engineers", "choir"] });
  expect(await sent).toMatchObject({ client_secret: CLIENT_SECRET, code_verifier: expect.any(String) });

  const { caller } = await ana.client.info();
  const person = { displayName: "Ana", email: "ana@example.org", groups: ["choir", "engineers"] };
  expect(caller).toMatchObject({ name: "ana@example.org", scopes: ["run", "approve"], person });
  expect(await outcome(ana.request("GET", "/people"))).toBe("403 scope_missing");
  expect((await team.client.people.list()).items).toMatchObject([{ personId: caller.person.personId, ...person }]);
  const stored = await actorOfPerson(team.core, { id: caller.person.personId });
  expect(stored).toMatchObject({ name: "ana@example.org", scopes: ["run", "approve"], person });
  // Her cookie is of no use to a page of another origin.
  const foreign = fetch(`${team.url}/threads`, { method: "POST", headers: { cookie: ana.cookie }, body: "{}" });
  expect(await outcome(foreign)).toBe("403 origin_required");
});

it("gives each group's scopes only within that group's limits", async () => {
  const { team, signIn } = world();
  const both = await signIn({ login: "bo", groups: ["shop", "books"] });
  const reader = await signIn({ login: "cy", groups: ["shop", "staff"] });
  const create = (who, agent: string, workingDirectory: string) =>
    outcome(who.request("POST", "/threads", { agent, workingDirectory }));
  for (const who of [both, reader]) {
    expect(await create(who, "careful", "shop")).toBe("201");
    expect(await create(who, "default", "shop")).toMatch(/^403/);
    expect(await create(who, "careful", "books")).toMatch(/^403/);
  }
  expect(await create(both, "default", "books")).toBe("201");

  const { threadId } = await team.client.threads.create({ workingDirectory: "shop" });
  expect(await outcome(both.request("GET", `/threads/${threadId}`))).toBe("404 thread_not_found");
  expect(await outcome(reader.request("GET", `/threads/${threadId}`))).toBe("200");
  expect(await outcome(reader.request("POST", "/runs", { threadId, prompt: "Go." }))).toBe("403 scope_missing");
  const flow = { flow: "none", workingDirectory: "books" };
  expect(await outcome(reader.request("POST", "/flow-runs", flow))).toBe("403 scope_missing");
  const memory = { agent: "default", userId: "cy", content: "Likes tea." };
  expect(await outcome(reader.request("POST", "/memories", memory))).toMatch(/^403/);
});

it("goes by the groups of the last sign-in, in every session of that person", async () => {
  const { signIn, attempt } = world();
  const first = await signIn({ login: "di", groups: ["engineers"] });
  const stream = await first.request("GET", "/events");
  await signIn({ login: "di", groups: ["staff"], claims: { email: "new@example.org" } });
  await stream.text();
  expect((await first.client.info()).caller).toMatchObject({
    name: "di@example.org",
    scopes: ["read"],
    person: { email: "new@example.org" },
  });
  expect(await outcome(attempt({ login: "di", groups: ["choir"] }))).toBe("403 no_group");
  expect(await outcome(first.request("GET", "/info"))).toBe("401 session_expired");
});

it("lets nobody take a name that stands for someone else", async () => {
  const { team, signIn } = world();
  await team.member("deployer", { scopes: ["run"] });
  const nameOf = async (login: string, claims: object) =>
    (await (await signIn({ login, groups: ["staff"], claims })).client.info()).caller.name;
  expect(await nameOf("eve", {})).toBe("eve@example.org");
  expect(await nameOf("e1", { email: "EVE@example.org" })).toMatch(/^EVE@example.org~\w{6}$/);
  expect(await nameOf("e2", { email: "boss@example.org", email_verified: false })).toBe("e2");
  expect(await nameOf("e3", { email: undefined, preferred_username: "boss@example.org" })).toBe("boss_example.org");
  expect(await nameOf("automation:nightly", { email: undefined })).toBe("automation_nightly");
  expect(await nameOf("Admin", { email: undefined })).toMatch(/^Admin~/);
  expect(await nameOf("deployer", { email: undefined })).toMatch(/^deployer~/);
  expect(await nameOf("e4", { email: 7, preferred_username: "a\u0000\n\u001b[2Jb" })).toBe("a [2Jb");
});

it("asks for the groups where the ID token has none", async () => {
  const { provider, signIn } = world();
  provider.service.once("beforeUserinfo", (answer) => Object.assign(answer.body, { sub: "id-flo", groups: "staff" }));
  const flo = await signIn({ login: "flo", groups: undefined });
  expect((await flo.client.info()).caller.scopes).toEqual(["read"]);
});

it("refuses an answer that is not for this sign-in", async () => {
  const { provider, team, comeBack, attempt } = world();
  const gil = { login: "gil", groups: ["engineers"] };
  for (const claims of [{ aud: "another" }, { iss: "https://id.example.org" }, { nonce: "old" }, { exp: 1 }]) {
    expect(await outcome(attempt({ ...gil, claims }))).toBe("401 sign_in_failed");
  }
  provider.service.once("beforeResponse", ({ body }) => {
    const [head, payload, signature] = body.id_token.split(".");
    const changed = { ...JSON.parse(Buffer.from(payload, "base64url").toString()), sub: "id-ana" };
    body.id_token = [head, Buffer.from(JSON.stringify(changed)).toString("base64url"), signature].join(".");
  });
  expect(await outcome(attempt(gil))).toBe("401 sign_in_failed");

  const [mine, theirs] = [await provider.leave(team.url, gil), await provider.leave(team.url, gil)];
  expect(await outcome(comeBack(theirs.back, mine.cookie))).toBe("401 sign_in_expired");
  const denied = mine.back.replace(/code=[^&]*/, "error=access_denied");
  expect(await outcome(comeBack(denied, mine.cookie))).toBe("403 sign_in_refused");
  const page = await comeBack(theirs.back, "", "text/html");
  expect(page.headers.get("location")).toBe("../../ui/?signIn=sign_in_expired");
  expect((await team.client.people.list()).items.map(({ name }) => name)).not.toContain("gil@example.org");
});

it("ends a sign-in in the console, whatever the link says", async () => {
  const { provider, team, comeBack } = world();
  for (const [next, end] of [
    ["/threads/1?a=b c", "/ui/#/threads/1?a=b%20c"],
    ["//example.org", "/ui/#//example.org"],
    ["https://example.org", "/ui/"],
    ["token=planted", "/ui/"],
    // Encoded, it would not fit in a cookie.
    [`/${"é".repeat(500)}`, "/ui/"],
  ]) {
    const query = `?${new URLSearchParams({ next })}`;
    const { back, cookie } = await provider.leave(team.url, { login: "ana", groups: ["engineers"] }, query);
    expect(new URL((await comeBack(back, cookie)).headers.get("location"), back).href).toBe(team.url + end);
  }
});

it("takes the manual's examples", () => {
  const manual = readFileSync(new URL("../../docs/people.md", import.meta.url), "utf8");
  const [settings, policy] = Array.from(manual.matchAll(/```yaml\n(.*?)```/gs), ([, text]) => text);
  const folder = scratchFolder({
    "longrein.yaml": `${settings}agents: { default: { policy: p.yaml } }`,
    "p.yaml": policy,
  });
  const workspace = scratchFolder();
  const places = { config: join(folder, "longrein.yaml"), home: scratchFolder(), workspacesRoot: workspace };
  const { oidc, agents, warnings } = loadSettings({ ...places, env: { OIDC_SECRET: "a-secret" } });
  expect([oidc.groups.get("shop-contractors").workspaces, warnings]).toEqual([[join(workspace, "shop")], []]);
  const call = { tool: "Bash", input: { command: "make migrate" } };
  expect(agents.get("default").policy.judge(call, { workspace, sandbox: true }).approvers).toEqual([
    { groups: ["dba"], tokens: ["change-board"], excludeStarter: true },
  ]);
});

it("refuses settings that would not do what they say, with their line", () => {
  const load = (oidc: string) => {
    const config = join(scratchFolder({ "longrein.yaml": `port: 1\noidc:\n${oidc}` }), "longrein.yaml");
    const folders = { home: scratchFolder(), workspacesRoot: scratchFolder() };
    return () => loadSettings({ config, ...folders, env: { SECRET: "a-secret" } }).oidc;
  };
  const head = "  issuer: https://id.example.org\n  clientId: 007\n";
  const good = load(`${head}  clientSecretEnv: SECRET\n  groups: { a: Run, b: { scopes: [read], agents: careful } }`)();
  expect(good).toMatchObject({ clientId: "007", clientSecret: "a-secret" });
  expect([...good.groups.values()]).toEqual([{ scopes: ["run"] }, { scopes: ["read"], agents: ["careful"] }]);
  for (const [text, fault] of [
    ["  issuer: http://id.example.org\n  clientId: a\n  groups: { a: [run] }", /:3: oidc.issuer: use https/],
    [`${head}  clientSecretEnv: UNSET\n  groups: { a: [run] }`, /:5: .*UNSET is not set/],
    [`${head}  groups:\n    a: [rnu]`, /:6: .*Choose from read, run/],
    [`${head}  groups:\n    a:\n      scopes: [run]\n      workspaces:`, /oidc.groups.a/],
    [`${head}  groups:\n    a: { scopes: [run], workspace: [shop] }`, /:6: .*workspace/],
    [`${head}  groups:\n    a: { scopes: [run], workspaces: [..] }`, /:6: .*outside the workspaces root/],
    [`${head}  groups:\n    a: { scopes: [admin], agents: [careful] }`, /:6: .*whole server/],
    [`${head}  groups: {}`, /nobody could sign in/],
  ] as const) {
    expect(load(text)).toThrow(fault);
  }
});
