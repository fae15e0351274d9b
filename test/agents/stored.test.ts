import { describe, expect, it } from "vitest";
import { createRuntime } from "../../src/index.js";
import { setupColumn } from "../../src/runtime/definitions/choose.js";
import { agentOf } from "../../src/runtime/plan/agents.js";
import { createSdkMcpServer } from "../../src/sdk/index.js";
import { hasBoxes } from "../box/support.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { whenDone } from "../support/lifetime.js";
import { bash, calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { outcome, startTeam } from "../team/team.js";
import { resolveNames, runIn, startCrm } from "./support.js";

const databases = testDatabases();
const names = ({ items }) => items.map(({ name }) => name);

describe.each(DIALECTS)("on %s", (dialect) => {
  it("keeps every version, refuses a stale change, and archives and deletes", async () => {
    const databaseUrl = dialect === "postgres" ? await databases.newUrl() : undefined;
    const root = scratchFolder();
    const runtime = await createRuntime({
      home: scratchFolder(),
      cwd: root,
      env: {},
      databaseUrl,
      engines: { spare: 0 },
    });
    whenDone(() => runtime.close({ drainSeconds: 0 }));
    const { agents, environments, threads } = runtime;

    const labels = { displayName: "Help", description: "a\0b", metadata: { team: "care" }, annotations: { any: [1] } };
    const first = await agents.create({ name: "help", systemPrompt: "One.", tools: [], ...labels });
    expect(first).toMatchObject({ name: "help", version: 1, updatedBy: "admin", definition: labels, tools: [] });
    await agents.create({ name: "other", displayName: "Help" });
    expect(await agents.update("help", first.definition)).toEqual(first);

    const racing = ["Two.", "Three."].map((systemPrompt) =>
      agents.update("help", { systemPrompt, expectedVersion: 1 }),
    );
    const results = await Promise.allSettled(racing);
    expect(results.map(({ value, reason }) => value?.version ?? reason.code).sort()).toEqual([2, "version_conflict"]);
    expect(await agents.get("help", { version: 1 })).toEqual(first);
    const newest = await agents.versions("help", { limit: 1 });
    expect((await agents.versions("help", { cursor: newest.nextCursor })).items).toEqual([first]);

    const page = await agents.list({ limit: 1 });
    const all = [...names(page), ...names(await agents.list({ cursor: page.nextCursor }))];
    expect(all.sort()).toEqual(["careful", "default", "help", "other", "robot"]);
    expect(await agents.get("default")).not.toHaveProperty("version");

    for (const [attempt, code] of [
      [() => agents.create({ name: "HELP" }), "agent_exists"],
      [() => agents.create({ name: "careful" }), "agent_exists"],
      [() => agents.update("default", {}), "agent_in_settings"],
      [() => agents.delete("careful"), "agent_in_settings"],
      [() => agents.get("help", { version: 3 }), "agent_not_found"],
      [() => agents.get("a\0"), "agent_not_found"],
      [() => agents.create({ name: "x", environment: "none" }), "unknown_environment"],
      [() => agents.create({ name: "x", annotations: { big: "x".repeat(1_000_000) } }), "definition_too_large"],
      [() => threads.create({ workingDirectory: ".", agent: "help", agentVersion: 3 }), "unknown_agent"],
    ]) {
      await expect(attempt(), String(attempt)).rejects.toMatchObject({ code });
    }
    for (const [fields, field] of [
      [{ tools: ["Bash", "Teleport"] }, "tools.1"],
      [{ toolTiers: { Teleport: "confirm" } }, "toolTiers.Teleport"],
      [{ policy: "/etc/policy.yaml" }, "policy"],
      [{ mcpServers: { crm: { url: "ftp://example.org" } } }, "mcpServers.crm.url"],
    ]) {
      await expect(agents.create({ name: "x", ...fields })).rejects.toMatchObject({ details: { faults: [{ field }] } });
    }

    await environments.create({ name: "box", env: { STAGE: "one" } });
    const thread = await threads.create({ workingDirectory: ".", agent: "help", agentVersion: 1, environment: "box" });
    expect(thread).toMatchObject({ agentVersion: 1, environment: "box", environmentVersion: 1 });
    expect((await agents.archive("help")).archivedAt).not.toBeNull();
    await expect(agents.update("help", {})).rejects.toMatchObject({ code: "agent_archived" });
    await expect(threads.create({ workingDirectory: ".", agent: "help" })).rejects.toMatchObject({
      code: "agent_archived",
    });
    expect(names(await agents.list({ only: "stored" }))).toEqual(["other"]);
    expect(names(await agents.list({ only: "stored", includeArchived: true }))).toContain("help");

    await Promise.all([agents.delete("help"), environments.delete("box")]);
    expect(await threads.fork(thread.threadId)).toMatchObject({ agentVersion: 1, environmentVersion: 1 });
    expect((await agents.create({ name: "help" })).version).toBe(1);
    expect((await agents.versions("help")).items).toHaveLength(1);
  });
});

it.runIf(hasBoxes)("holds a thread to the versions that it began with, and to its own overrides", async () => {
  const team = await startTeam({
    sandbox: { mode: "required" },
    environments: { default: { env: { OPERATORS: "only" } } },
  });
  const { client, model } = team;
  await client.environments.create({ name: "box", env: { STAGE: "one" } });
  const fields = { environment: "box", policy: "careful", toolTiers: { bash: "autonomous" }, maxTurns: "unlimited" };
  await client.agents.create({ name: "help", systemPrompt: "Edition one.", ...fields });
  const { threadId } = await client.threads.create({ workingDirectory: ".", agent: "help" });
  await client.environments.update("box", { env: { STAGE: "two" } });
  await client.agents.update("help", { systemPrompt: "Edition two.", ...fields });
  await team.restart();
  expect((await client.agents.get("help")).maxTurns).toBe(Number.MAX_SAFE_INTEGER);

  model.push(bash('echo "$STAGE/$OPERATORS"'), "Done.");
  expect((await runIn(client, threadId)).outputs).toEqual(["one/"]);
  expect(model.requests.at(-1).system).toContain("Edition one.");

  await client.threads.update(threadId, { overrides: { systemPrompt: "Its own.", tools: [], mcpServers: {} } });
  await client.agents.delete("help");
  model.push("Hello.");
  expect((await runIn(client, threadId)).text).toBe("Hello.");
  expect(model.requests.at(-1)).toMatchObject({ system: expect.stringContaining("Its own."), toolNames: [] });
});

it("lets a token that only runs agents neither loosen one nor read its secrets", async () => {
  const team = await startTeam({ environments: { live: { env: { KEY: "k" } } } });
  const mcpServers = { crm: { url: "https://crm.test/mcp", headers: { Authorization: "Bearer sesame" } } };
  await team.client.agents.create({ name: "help", policy: "trusting" });
  await team.client.agents.update("help", { mcpServers });
  await team.client.environments.create({ name: "plain", env: { KEY: "sesame" } });
  await team.client.threads.create({ workingDirectory: ".", overrides: { mcpServers } });
  const { request } = await team.member("app", { scopes: ["run"] });
  const limited = await team.member("one", { scopes: ["run"], agents: ["help"] });

  const start = (more, send = request) =>
    outcome(send("POST", "/threads", { workingDirectory: ".", agent: "help", ...more }));
  expect(await start({ agentVersion: 2, environment: "plain" })).toBe("201");
  for (const more of [{ agentVersion: 1 }, { environment: "live" }, { overrides: { policy: "trusting" } }])
    expect(await start(more)).toBe("403 scope_missing");
  expect(await start({ environment: "plain" }, limited.request)).toBe("403 token_limited");
  expect(names(await limited.client.agents.list())).toEqual(["help"]);
  for (const path of ["/agents", "/agents/help", "/agents/help/versions", "/environments/plain", "/threads"])
    expect(await (await request("GET", path)).text(), path).toMatch(/^(?!.*sesame).*redacted/);
  expect((await team.client.agents.get("help")).definition).toEqual({ mcpServers });
});

it("gives a tenant's admin nothing of the operator's, nor of another tenant's", async () => {
  const policy = `extends: standard
rules:
  - { pattern: Bash, command: "make deploy", tier: forbidden }
  - { pattern: Bash, command: "make release", tier: confirm, approvers: [ops] }
  - { pattern: SandboxNetworkAccess, tier: forbidden }`;
  const team = await startTeam({
    cwd: scratchFolder({ "policy.yaml": policy }),
    environments: { default: { limits: { memoryMb: 512 } }, live: {} },
    agents: {
      default: {
        policy: "policy.yaml",
        models: ["haiku"],
        tools: ["Bash", "mcp__desk__find"],
        maxBudgetUsd: 2,
        mcpServers: { local: { command: "true" }, desk: createSdkMcpServer({ name: "desk" }) },
      },
    },
  });
  const acme = await team.member("acme", { scopes: ["admin"], tenant: "acme" });
  const globex = await team.member("globex", { scopes: ["admin"], tenant: "globex" });
  const variable = ["$", "{HOME}"].join("");

  for (const fields of [
    { mcpServers: { s: { command: "true" } } },
    { mcpServers: { local: true } },
    { mcpServers: { reachy: true } },
    { mcpServers: { s: { url: "http://127.0.0.1:1/" } } },
    { mcpServers: { s: { url: "http://0x7f.1/" } } },
    { mcpServers: { s: { url: `https://crm.test/${variable}` } } },
    { mcpServers: { s: { url: "https://crm.test/", headers: { Key: variable } } } },
    { policy: "policy.yaml" },
    { maxBudgetUsd: 3 },
    { model: "opus" },
    { tools: ["mcp__desk__erase"] },
    { tools: ["mcp__desk__*"] },
    { models: ["haiku", "opus"] },
  ]) {
    const answers = [
      acme.request("POST", "/agents", { name: "x", ...fields }),
      acme.request("POST", "/threads", { workingDirectory: ".", overrides: fields }),
    ];
    for (const answer of answers) expect(await outcome(answer), JSON.stringify(fields)).toBe("403 operator_only");
  }
  for (const fields of [
    { env: { STOLEN: variable } },
    { credentials: [{ url: "https://crm.test/", tokenEnv: "HOME" }] },
    { credentials: [{ url: "https://crm.test/", fromGit: true }] },
    { mounts: [team.root] },
    { view: "machine" },
    { allowedDomains: ["127.0.0.1:5432"] },
    { allowedDomains: ["*.internal"] },
    { limits: { memoryMb: 1024 } },
  ]) {
    const answer = acme.request("POST", "/environments", { name: "x", ...fields });
    expect(await outcome(answer), JSON.stringify(fields)).toBe("403 operator_only");
  }
  expect(await outcome(acme.request("POST", "/agents", { name: "x", environment: "live" }))).toBe(
    "400 unknown_environment",
  );

  await acme.client.environments.create({ name: "open", allowedDomains: ["*.test"], otherHosts: "deny" });
  const loose = { policy: "trusting", toolTiers: { "*": "autonomous", Write: "confirm" }, environment: "open" };
  expect(await acme.client.agents.create({ name: "help", ...loose })).toMatchObject({
    mcpServers: ["desk"],
    maxBudgetUsd: 2,
  });
  const tierOf = async (tool, input) => (await acme.client.policy.check({ agent: "help", tool, input })).tier;
  expect(await tierOf("Bash", { command: "git push" })).toBe("autonomous");
  expect(await tierOf("Write", { file_path: "a", content: "" })).toBe("confirm");
  expect(await tierOf("Bash", { command: "make deploy" })).toBe("forbidden");
  expect(await tierOf("Bash", { command: "make release" })).toBe("confirm");
  expect(await tierOf("ProposePlan", { plan: "Go." })).toBe("confirm");
  const bare = setupColumn({ agent: { version: 1, fields: { tools: [] } } });
  expect(agentOf(team.settings, { agent: "bare", tenant: "acme", setup: bare }).tools).toEqual(["mcp__desk__find"]);
  expect(await tierOf("Read", { file_path: `${team.home}/token` })).toBe("forbidden");
  expect(await tierOf("SandboxNetworkAccess", { host: "docs.test" })).toBe("forbidden");

  await team.client.environments.create({ name: "closed", allowedDomains: ["*.test"], otherHosts: "deny" });
  await team.client.agents.create({ name: "own", policy: "trusting", environment: "closed" });
  const hosts = ["docs.test", "example.org"].map((host) =>
    team.client.policy.check({ agent: "own", tool: "SandboxNetworkAccess", input: { host } }),
  );
  expect(await Promise.all(hosts)).toMatchObject([{ tier: "autonomous" }, { tier: "forbidden" }]);

  for (const { client } of [globex, team]) {
    await expect(client.agents.get("help")).rejects.toMatchObject({ status: 404 });
    await expect(client.environments.delete("open")).rejects.toMatchObject({ status: 404 });
    expect((await client.agents.create({ name: "help" })).version).toBe(1);
  }
});

it.runIf(hasBoxes)("keeps a tenant's servers and commands from private addresses, by name or by redirect", async () => {
  const [crm, inside] = [await startCrm(), await startCrm()];
  resolveNames({ "inside.test": "127.0.0.1" });
  const team = await startTeam({
    env: { HTTP_PROXY: crm.origin, NO_PROXY: "inside.test" },
    sandbox: { mode: "required" },
  });
  const { client } = await team.member("acme", { scopes: ["admin"], tenant: "acme" });
  const mcpServers = {
    crm: { url: "http://crm.test/?to=/mcp", headers: { "Content-Length": "1" } },
    wordy: { url: "http://crm.test/wordy" },
    named: { url: `http://inside.test:${inside.port}/` },
    moved: { url: `http://crm.test/?to=${inside.origin}/` },
  };
  await client.environments.create({ name: "open", allowedDomains: ["inside.test"], otherHosts: "allow" });
  await client.agents.create({
    name: "help",
    mcpServers,
    policy: "trusting",
    toolTiers: { mcp__crm__echo: "forbidden" },
    environment: "open",
  });
  const { threadId } = await client.threads.create({ workingDirectory: ".", agent: "help" });

  team.model.push(calls("mcp__crm__whoami", {}), bash(`curl -s http://inside.test:${inside.port}/`), "Done.");
  const run = await runIn(client, threadId);
  expect(run.outputs[0]).toBe("nobody");
  expect(team.model.requests[0].toolNames.filter((name) => name.includes("crm"))).toEqual(["mcp__crm__whoami"]);
  expect(run.outputs.at(-1)).toContain("private");
  expect(
    run
      .of("run.notice")
      .map(({ message }) => message)
      .sort(),
  ).toEqual([
    expect.stringMatching(/"moved" failed: it redirects to http:\/\/127.0.0.1/),
    expect.stringMatching(/"named" failed: inside.test is a private address/),
    expect.stringMatching(/"wordy" failed: its list of tools is over/),
  ]);
  expect(inside.seen).toEqual([]);
});
