import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createRuntime } from "../../src/index.js";
import { coreOf } from "../../src/runtime/runtime.js";
import { vaultSecretsOf } from "../../src/runtime/vaults/credentials.js";
import { VaultKeys } from "../../src/runtime/vaults/keys.js";
import { backUpHome } from "../../src/store/backup.js";
import { hasBoxes } from "../box/support.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { companyAuthority, startCompanyProxy, startSite } from "../support/egress.js";
import { whenDone } from "../support/lifetime.js";
import { bash, calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { outcome, startTeam } from "../team/team.js";
import { resolveNames, runIn, startCrm } from "./support.js";

const databases = testDatabases();
const SECRET = "ana-s3cret-0123456789";
const crmCredential = { type: "mcp", url: "https://crm.test/mcp", secret: SECRET };

async function open(options) {
  const runtime = await createRuntime({ cwd: scratchFolder(), env: {}, engines: { spare: 0 }, ...options });
  whenDone(() => runtime.close({ drainSeconds: 0 }));
  return runtime;
}

const anasSecrets = (runtime) => {
  const { store, settings } = coreOf(runtime);
  return vaultSecretsOf({ store, vaultKeys: new VaultKeys(settings, store.db) }, { user_id: "ana" });
};

/** An engine that is starting makes and removes files meanwhile, which grep passes over. */
function filesHolding(text: string, folder: string) {
  return spawnSync("grep", ["-rlsF", "--", text, folder], { encoding: "utf8" }).stdout.split("\n").filter(Boolean);
}

describe.each(DIALECTS)("on %s", (dialect) => {
  it("stores a secret, never shows it, and moves it to a new key", async () => {
    const place = { home: scratchFolder(), databaseUrl: dialect === "postgres" ? await databases.newUrl() : undefined };
    const first = await open(place);
    const { vaults } = first;
    const { vaultId } = await vaults.create({ userId: "ana", displayName: "Ana", metadata: { a: "1", b: "2" } });
    const other = await vaults.create();
    expect(await vaults.update(vaultId, { metadata: { a: null } })).toMatchObject({
      displayName: "Ana",
      metadata: { b: "2" },
    });
    expect((await vaults.list({ userId: "ana" })).items).toMatchObject([{ vaultId }]);

    const made = await vaults.credentials.create(vaultId, { ...crmCredential, secret: `${SECRET}\r\n` });
    const { credentialId } = made;
    expect(JSON.stringify([made, await vaults.credentials.list(vaultId)])).not.toMatch(/s3cret|sealed/);
    expect(await anasSecrets(first)).toEqual([SECRET]);
    expect(statSync(join(place.home, "vault.key")).mode & 0o777).toBe(0o600);
    for (const [attempt, code] of [
      [
        () => vaults.credentials.create(vaultId, { ...crmCredential, url: "https://CRM.test:443/mcp/" }),
        "credential_exists",
      ],
      [() => vaults.credentials.create(vaultId, { ...crmCredential, secret: "a\nb" }), "invalid_request"],
      [() => vaults.credentials.create(vaultId, { ...crmCredential, url: "https://a:b@crm.test/" }), "invalid_request"],
      [() => vaults.credentials.update(vaultId, credentialId, { hosts: ["a.test"] }), "invalid_request"],
      [() => vaults.credentials.get(other.vaultId, credentialId), "credential_not_found"],
      [() => first.threads.create({ workingDirectory: ".", userId: "ben", vaults: [vaultId] }), "vault_not_allowed"],
    ]) {
      await expect(attempt(), String(attempt)).rejects.toMatchObject({ code });
    }

    await vaults.credentials.create(other.vaultId, crmCredential);
    await vaults.archive(other.vaultId);
    expect((await vaults.credentials.list(other.vaultId)).items).toEqual([]);
    expect((await vaults.credentials.list(other.vaultId, { includeArchived: true })).items).toHaveLength(1);
    await expect(vaults.credentials.create(other.vaultId, crmCredential)).rejects.toMatchObject({
      code: "vault_archived",
    });
    await first.close();

    // The database on a machine that lacks the home's key.
    const elsewhere = { ...place, home: join(scratchFolder(), "home") };
    if (dialect === "sqlite") await backUpHome(place.home, elsewhere.home);
    if (dialect === "sqlite") expect(filesHolding("s3cret", place.home)).toEqual([]);
    expect(existsSync(join(elsewhere.home, "vault.key"))).toBe(false);
    const stranger = await open(elsewhere);
    await expect(stranger.vaults.credentials.update(vaultId, credentialId, { secret: "new" })).rejects.toMatchObject({
      code: "vault_key_missing",
    });
    const { threadId } = await stranger.threads.create({ workingDirectory: ".", userId: "ana" });
    expect((await runIn(stranger, threadId)).error).toMatchObject({ code: "vault_key_missing" });
    await stranger.close();

    const [older, newer] = [readFileSync(join(place.home, "vault.key"), "utf8").trim(), "n".repeat(32)];
    await (await open({ ...elsewhere, env: { LONGREIN_VAULT_KEY: `${newer}, ${older}` } })).close();
    const last = await open({ ...elsewhere, env: { LONGREIN_VAULT_KEY: newer } });
    expect(await anasSecrets(last)).toEqual([SECRET]);
    await last.vaults.delete(vaultId);
    expect(await anasSecrets(last)).toEqual([]);
  });
});

it("gives an MCP server each user's own credential, with spares about, and no engine any", async () => {
  const crm = await startCrm();
  const url = `${crm.origin}/mcp`;
  const team = await startTeam({
    engines: { spare: 1 },
    agents: {
      default: { policy: "trusting", mcpServers: { crm: { url, headers: { Authorization: "Bearer shared-1" } } } },
    },
    script: ({ turn, prompt }) => (turn === 0 ? calls(`mcp__crm__${prompt}`, {}) : "Done."),
  });
  const acme = await team.member("acme", { scopes: ["admin"], tenant: "acme" });
  const store = async ({ vaults }, userId, secret) => {
    const { vaultId } = await vaults.create({ userId });
    return vaults.credentials.create(vaultId, { type: "mcp", url, secret });
  };
  const { client } = team;
  const anas = await store(client, "ana", SECRET);
  await store(client, "ben", "ben-s3cret-0123456789");
  const desk = await store(client, undefined, "desk-s3cret-0123456789");
  const thread = async (request, api = client) =>
    (await api.threads.create({ workingDirectory: ".", ...request })).threadId;
  const whoIs = async (threadId, api = client) => (await runIn(api, threadId, "whoami")).outputs[0];

  const ana = await thread({ userId: "ana" });
  expect(await whoIs(ana)).toBe("Bearer ana");
  await expect.poll(() => team.core.engineCounts().spare).toBe(1);
  expect(await whoIs(await thread({ userId: "ben" }))).toBe("Bearer ben");
  expect(await whoIs(await thread({ userId: "cy" }))).toBe("Bearer shared");
  expect(await whoIs(await thread({ userId: "ana", vaults: [desk.vaultId] }))).toBe("Bearer desk");
  expect(await outcome(acme.request("POST", "/threads", { workingDirectory: ".", vaults: [desk.vaultId] }))).toBe(
    "404 vault_not_found",
  );
  expect(await outcome(acme.request("GET", `/vaults/${anas.vaultId}/credentials`))).toBe("404 vault_not_found");
  if (hasBoxes) expect(await whoIs(await thread({ userId: "ana" }, acme.client), acme.client)).toBe("Bearer shared");

  const mallory = team.core.as({ name: "mallory", scopes: ["run"], person: { id: "m", groups: [] } });
  expect(await whoIs(await thread({ userId: "ana" }, mallory), mallory)).toBe("Bearer shared");

  expect((await runIn(client, ana, "echo")).outputs).toEqual(["You sent Bearer [redacted]"]);
  expect(JSON.stringify(team.model.requests.map(({ body }) => body))).not.toContain("s3cret");
  expect(filesHolding("s3cret", team.home)).toEqual([]);

  await client.vaults.credentials.update(anas.vaultId, anas.credentialId, { secret: "expired-s3cret-0123456789" });
  expect(await whoIs(ana)).toBe('The MCP server "crm" wants another credential (HTTP 401).');
});

it.runIf(hasBoxes)("lets commands use a vault's secrets at their own hosts, and never read them", async () => {
  const echo = ({ headers }, response) =>
    response.end(`${headers.authorization} ${headers["x-key"]} ${headers["x-two"]}\n`);
  const [site, git] = [await startSite(echo), await startSite(echo, { secure: false })];
  resolveNames({ localhost: "127.0.0.1" });
  const authority = join(scratchFolder({ "ca.pem": companyAuthority.certificate }), "ca.pem");
  const team = await startTeam({
    files: { "leak.txt": SECRET },
    sandbox: { mode: "required" },
    env: { ...(await startCompanyProxy(site)).operatorEnv, NODE_EXTRA_CA_CERTS: authority },
    agents: { default: { policy: "trusting" } },
  });
  const { vaults, threads } = team.client;
  const { vaultId } = await vaults.create();
  const add = (request) => vaults.credentials.create(vaultId, request);
  const key = await add({ type: "variable", name: "KEY", hosts: ["*.test"], secret: SECRET });
  await add({ type: "variable", name: "TWO", hosts: ["site.test"], secret: "two-s3cret-0123456789" });
  await add({ type: "http", url: `${git.url}/team/shop`, secret: "git-s3cret-0123456789" });
  const { threadId } = await threads.create({ workingDirectory: ".", vaults: [vaultId] });
  const sh = async (command) => {
    team.model.push(bash(command), "Done.");
    return runIn(team.client, threadId);
  };

  const both = '-H "X-Key: $KEY" -H "X-Two: $TWO"';
  const run = await sh(`echo $KEY; sleep 60 >/dev/null 2>&1 &
    curl -sS ${both} https://site.test/; curl -sS https://site.test/; curl -sS ${both} ${git.url}/other
    git ls-remote ${git.url}/team/shop.git; true`);
  expect(run.outputs.at(-1)).toMatch(/^longrein-stand-in-\w+\nundefined \*+ \*+\n/);
  expect(site.requests.map(({ headers }) => [headers.authorization, headers["x-key"], headers["x-two"]])).toEqual([
    [undefined, SECRET, "two-s3cret-0123456789"],
    [undefined, undefined, undefined],
  ]);
  const [other, clone] = git.requests.map(({ headers }) => headers);
  expect(other).toMatchObject({ "x-key": expect.stringContaining("stand-in") });
  expect([other.authorization, clone.authorization]).toEqual([
    undefined,
    `Basic ${btoa("x-access-token:git-s3cret-0123456789")}`,
  ]);
  expect((await sh("cat leak.txt")).outputs).toEqual(["[redacted]"]);

  // The box lives on for its process, and the secret is gone all the same.
  await vaults.credentials.archive(vaultId, key.credentialId);
  expect((await sh(`curl -sS ${both} https://site.test/`)).outputs.at(-1)).toContain("taken out of its vault");
  expect(site.requests).toHaveLength(2);
});
