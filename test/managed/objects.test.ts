// What the Managed Agents door stores, through the stock client, on both databases.
import { buffer } from "node:stream/consumers";
import { toFile } from "@anthropic-ai/sdk";
import { describe, expect, it } from "vitest";
import { unpackSkill } from "../../src/extensions/managed/skill-archive.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { collect } from "../support/engine.js";
import { shared } from "../support/lifetime.js";
import { zipOf } from "../support/zip.js";
import { asking, custom, MODEL, startDoor, TOOLSET } from "./support.js";

const databases = testDatabases();
const fileOf = (name: string, content: string | Buffer) => toFile(Buffer.from(content), name);
const skillText = (body: string) => `\ufeff---\r\nname: notes\r\ndescription: Takes notes.\r\n---\r\n${body}`;
const ids = async (list) => (await collect(list)).map(({ id }) => id);

/** The status and the message of a refusal. */
const fault = (request: Promise<unknown>) =>
  request.then(
    () => "accepted",
    (error) => `${error.status} ${error.error.error.message}`,
  );

describe.each(DIALECTS)("on %s", (dialect) => {
  const door = shared(async () =>
    startDoor({ databaseUrl: dialect === "postgres" ? await databases.newUrl() : undefined }),
  );
  const newSession = async (more = {}) => {
    const { beta, environment } = door();
    const agent = more.agent ?? (await beta.agents.create({ name: "Plain", model: MODEL })).id;
    return beta.sessions.create({ environment_id: environment.id, ...more, agent });
  };

  it("keeps an agent's versions, which are the runtime's own", async () => {
    const { beta, client } = door();
    const server = { type: "url", name: "my crm", url: "https://crm.example.org/mcp" };
    const tools = [
      asking("bash"),
      { type: "mcp_toolset", mcp_server_name: "my crm", configs: [{ name: "drop", enabled: false }] },
      custom("find"),
    ];
    const first = await beta.agents.create({
      name: "Desk",
      model: { id: MODEL, effort: "low" },
      tools,
      mcp_servers: [server],
      metadata: { a: "1", b: "2" },
    });
    expect(first).toMatchObject({
      id: expect.stringMatching(/^agent_/),
      version: 1,
      system: null,
      skills: [],
      model: { id: MODEL, effort: { type: "low" } },
    });
    expect(first.tools).toEqual([
      {
        ...TOOLSET,
        default_config: { enabled: true, permission_policy: { type: "always_allow" } },
        configs: [{ name: "bash", type: "bash", enabled: true, permission_policy: { type: "always_ask" } }],
      },
      {
        ...tools[1],
        default_config: { enabled: true, permission_policy: { type: "always_ask" } },
        configs: [{ name: "drop", enabled: false, permission_policy: { type: "always_ask" } }],
      },
      tools[2],
    ]);
    const tierOf = async (tool: string) =>
      (await client.policy.check({ agent: first.id, tool, input: { command: "ls" } })).tier;
    expect(await Promise.all(["Bash", "mcp__my_crm__list", "mcp__my_crm__drop"].map(tierOf))).toEqual([
      "confirm",
      "confirm",
      "forbidden",
    ]);

    const second = await beta.agents.update(first.id, { version: 1, system: "Be kind.", metadata: { a: null } });
    expect(second).toEqual({
      ...first,
      version: 2,
      system: "Be kind.",
      metadata: { b: "2" },
      updated_at: second.updated_at,
    });
    expect((await beta.agents.update(first.id, { system: "Be kind." })).version).toBe(2);
    expect(await fault(beta.agents.update(first.id, { version: 1, name: "Late" }))).toMatch(/^409 .* at version 2/);
    expect(await beta.agents.retrieve(first.id, { version: 1 })).toEqual(first);
    expect(await collect(beta.agents.versions.list(first.id, { limit: 1 }))).toEqual([second, first]);
    expect((await newSession({ agent: { type: "agent", id: first.id, version: 1 } })).agent).toMatchObject({
      version: 1,
      system: null,
    });

    // An edit in the console shows here.
    await client.agents.update(first.id, {
      ...(await client.agents.get(first.id)).definition,
      tools: ["Read"],
      mcpServers: {},
    });
    const [toolset] = (await beta.agents.retrieve(first.id)).tools;
    expect(toolset).toMatchObject({ default_config: { enabled: false }, configs: [{ name: "read", enabled: true }] });

    expect(await ids(beta.agents.list({ limit: 1, "created_at[lte]": first.created_at }))).toEqual([first.id]);
    await beta.agents.archive(first.id);
    expect(await ids(beta.agents.list())).not.toContain(first.id);
    expect(await ids(beta.agents.list({ include_archived: true }))).toContain(first.id);
    expect(await fault(newSession({ agent: first.id }))).toMatch(/^400 .* is archived/);
  });

  it("keeps environments", async () => {
    const { beta, client } = door();
    const networking = { type: "limited", allowed_hosts: ["api.example.org"], allow_package_managers: true };
    const made = await beta.environments.create({
      name: "plain",
      config: { type: "cloud", networking },
      metadata: { a: "1" },
    });
    const changed = await beta.environments.update(made.id, {
      config: { type: "cloud", packages: { pip: ["pandas>=2"] } },
      metadata: { a: "" },
    });
    expect(changed).toMatchObject({
      name: "plain",
      config: { networking: { ...networking, allow_mcp_servers: false }, packages: { pip: ["pandas>=2"], apt: [] } },
    });
    expect(changed.metadata).toEqual({});
    expect((await client.environments.get(made.id)).definition).toMatchObject({
      view: "system",
      otherHosts: "deny",
      setup: expect.stringContaining("install 'pandas>=2'"),
    });
    const mcp = {
      mcp_servers: [{ type: "url", name: "crm", url: "https://crm.example.org/" }],
      tools: [{ type: "mcp_toolset", mcp_server_name: "crm" }],
    };
    const agent = await beta.agents.create({ name: "Far", model: MODEL, ...mcp });
    expect(await fault(newSession({ agent: agent.id, environment_id: made.id }))).toMatch(/^400 .*allow_mcp_servers/);
    await beta.environments.archive(made.id);
    expect(await ids(beta.environments.list())).toEqual([door().environment.id]);
    expect(await fault(newSession({ environment_id: made.id }))).toMatch(/^400 .* is archived/);
    await beta.environments.delete(made.id);
    expect(await fault(beta.environments.retrieve(made.id))).toMatch(/^404/);
  });

  it("pages sessions both ways, and changes one", async () => {
    const { beta, client } = door();
    const agent = (await beta.agents.create({ name: "Paged", model: MODEL })).id;
    const made = [];
    for (const title of ["a", "b", "c"]) made.push(await newSession({ agent, title, metadata: { title } }));
    const titles = ({ data }) => data.map(({ title }) => title).join("");
    const list = (query = {}) => beta.sessions.list({ agent_id: agent, limit: 2, ...query });
    const first = await list();
    const second = await first.getNextPage();
    expect([titles(first), first.prev_page, titles(second), second.next_page]).toEqual(["cb", null, "a", null]);
    const back = await list({ page: second.prev_page });
    expect([titles(back), back.prev_page, titles(await back.getNextPage())]).toEqual(["cb", null, "a"]);
    expect(titles(await (await list({ order: "asc" })).getNextPage())).toBe("c");
    await beta.sessions.archive(made[2].id);
    expect([
      titles(await list()),
      titles(await list({ include_archived: true, statuses: ["terminated", "running"] })),
    ]).toEqual(["ba", "c"]);

    const { id } = made[0];
    const changed = await beta.sessions.update(id, {
      title: "New\nname",
      metadata: { title: null, b: "2" },
      agent: { tools: [custom("find")] },
    });
    expect(changed).toMatchObject({ title: "New\nname", agent: { version: 1, tools: [{ name: "find" }] } });
    expect((await beta.sessions.events.list(id)).data).toMatchObject([
      { type: "session.updated", title: "New\nname", metadata: { b: "2" }, agent: changed.agent },
    ]);
    expect(await client.threads.get(id.replace("sesn_", ""))).toMatchObject({
      title: "New name",
      overrides: { clientTools: [{ name: "find" }] },
    });
    await client.threads.delete(id.replace("sesn_", ""));
    expect(await fault(beta.sessions.retrieve(id))).toMatch(/^404/);
  });

  it("keeps files whole, and mounts copies of them", async () => {
    const { beta, client } = door();
    const bytes = Buffer.from(Array.from({ length: 2_000_000 }, (_, at) => at % 251));
    const large = await beta.files.upload({ file: await fileOf("deep/größe.png", bytes) });
    const empty = await beta.files.upload({ file: await fileOf("empty.txt", ""), expires_in_seconds: 3600 });
    expect(large).toMatchObject({
      filename: "größe.png",
      mime_type: "image/png",
      size_bytes: bytes.length,
      expires_at: null,
    });
    const download = async (id: string) => buffer((await beta.files.download(id)).body);
    expect((await download(large.id)).equals(bytes)).toBe(true);
    expect(await ids(beta.files.list({ limit: 1 }))).toEqual([empty.id, large.id]);
    expect(await ids(beta.files.list({ ids: [large.id, "file_none"] }))).toEqual([large.id]);

    const session = await newSession({ resources: [{ type: "file", file_id: large.id }] });
    const session_id = session.id;
    const add = (mount_path: string) =>
      beta.sessions.resources.add(session_id, { type: "file", file_id: empty.id, mount_path });
    const older = await add("/workspace/data.txt");
    expect(
      (await collect(beta.sessions.resources.list(session_id, { limit: 1 }))).map(({ mount_path }) => mount_path),
    ).toEqual([`/mnt/session/uploads/${large.id}`, "/workspace/data.txt"]);
    const paths = async (path: string) =>
      (await client.threads.files.list(session_id.replace("sesn_", ""), { path, recursive: true })).items.map(
        ({ name }) => name,
      );
    expect([await paths("/workspace"), await paths("/mnt/session/uploads")]).toEqual([
      ["data.txt"],
      [large.id, "data.txt"],
    ]);
    expect(await fault(add("/workspace/data.txt"))).toMatch(/^400 .*overlaps/);
    expect(await fault(add("a/../../b"))).toMatch(/^400 .*must not hold `..`/);
    await beta.sessions.resources.delete(older.id, { session_id });
    expect(await paths("/mnt/session/uploads")).toEqual([large.id]);

    await beta.files.delete(large.id);
    expect(await fault(beta.files.download(large.id))).toMatch(/^404/);
    expect((await download(session.resources[0].file_id)).equals(bytes)).toBe(true);
    const threads = async () => (await client.threads.list()).items.length;
    const before = await threads();
    expect(await fault(newSession({ resources: [{ type: "file", file_id: large.id }] }))).toMatch(
      /^404 There is no file/,
    );
    expect(await threads()).toBe(before);
  });

  it("keeps a skill's versions", async () => {
    const { beta } = door();
    const skill = await beta.skills.create({
      files: [await fileOf("mine/skill.md", skillText("One.")), await fileOf("mine/data/a.txt", "a")],
    });
    const skill_id = skill.id;
    expect(skill).toMatchObject({ display_name: "notes", source: { type: "custom" } });
    const second = await beta.skills.versions.create(skill_id, {
      files: [await fileOf("notes.zip", await zipOf({ "SKILL.md": skillText("Two.") }))],
    });
    expect(second).toMatchObject({ name: "notes", description: "Takes notes.", skill_id });
    expect(await collect(beta.skills.list())).toMatchObject([{ id: skill_id, latest_version_id: second.id }]);
    expect(await ids(beta.skills.versions.list(skill_id, { limit: 1 }))).toEqual([second.id, skill.latest_version_id]);
    const zip = await buffer((await beta.skills.versions.download(skill.latest_version_id, { skill_id })).body);
    expect([...(await unpackSkill(zip)).keys()].sort()).toEqual(["SKILL.md", "data/a.txt"]);

    const add = async (name: string, content: string) =>
      fault(beta.skills.versions.create(skill_id, { files: [await fileOf(name, content)] }));
    expect(await add("a/README.md", "Nothing.")).toMatch(/^400 .*SKILL.md at its top/);
    expect(await add("a/../../SKILL.md", skillText(""))).toMatch(/^400 .*is not the path/);
    expect(await add("a/SKILL.md", "---\nname: other\ndescription: Other.\n---\n")).toMatch(
      /^400 This skill is named notes/,
    );
    await beta.skills.versions.delete(second.id, { skill_id });
    expect(await fault(beta.skills.versions.delete("latest", { skill_id }))).toMatch(/^400 .*only version/);
    await beta.skills.delete(skill_id);
    expect(
      await fault(beta.agents.create({ name: "Noting", model: MODEL, skills: [{ type: "custom", skill_id }] })),
    ).toMatch(/^404/);
  });

  it("keeps vaults, and never shows a secret", async () => {
    const { beta } = door();
    const { id: vault_id } = await beta.vaults.create({ display_name: "Ann", metadata: { user: "ann" } });
    const { credentials } = beta.vaults;
    const bearer = { type: "static_bearer", mcp_server_url: "https://crm.example.org/mcp" };
    const variable = { type: "environment_variable", secret_name: "KEY", networking: { type: "unrestricted" } };
    const first = await credentials.create(vault_id, { auth: { ...bearer, token: "secret-one" } });
    const second = await credentials.create(vault_id, { auth: { ...variable, secret_value: "secret-two" } });
    expect([first.auth, second.auth]).toEqual([
      bearer,
      { ...variable, injection_location: { header: true, body: false } },
    ]);
    expect(await fault(credentials.create(vault_id, { auth: { ...bearer, token: "secret-again" } }))).toMatch(/^409/);
    const networking = { type: "limited", allowed_hosts: ["*.example.org"] };
    const changed = await credentials.update(second.id, {
      vault_id,
      auth: { type: variable.type, secret_value: "secret-three", networking },
    });
    await credentials.archive(first.id, { vault_id });
    expect(await collect(credentials.list(vault_id))).toEqual([{ ...changed, auth: { ...second.auth, networking } }]);
    await credentials.delete(second.id, { vault_id });
    expect(await beta.vaults.update(vault_id, { display_name: "Bo" })).toMatchObject({
      id: expect.stringMatching(/^vlt_/),
      display_name: "Bo",
      metadata: { user: "ann" },
    });
    await beta.vaults.archive(vault_id);
    expect(await ids(beta.vaults.list())).toEqual([]);
    expect(await fault(newSession({ vault_ids: [vault_id] }))).toMatch(/^40\d .*archived/);
    await beta.vaults.delete(vault_id);
    expect(await fault(beta.vaults.retrieve(vault_id))).toMatch(/^404/);
  });

  if (dialect !== "sqlite") return;

  it("refuses by name what it lacks", async () => {
    const { beta } = door();
    const { id } = await newSession();
    const vault = await beta.vaults.create({ display_name: "Spare" });
    const agent = (more) => beta.agents.create({ name: "No", model: MODEL, ...more });
    const environment = (config) => beta.environments.create({ name: "no", config });
    const send = (event) => beta.sessions.events.send(id, { events: [event] });
    const refusals = {
      multiagent: agent({ multiagent: { type: "coordinator", agents: [] } }),
      aws_role: agent({ execution_identity: { type: "aws_role", role_arn: "arn" } }),
      "Anthropic's own skills": agent({ skills: [{ type: "anthropic", skill_id: "xlsx" }] }),
      "fast mode": agent({ model: { id: MODEL, speed: "fast" } }),
      self_hosted: environment({ type: "self_hosted" }),
      "apt packages": environment({ type: "cloud", packages: { apt: ["jq"] } }),
      async_tools: newSession({ async_tools: { type: "enabled" } }),
      "memory stores": newSession({ resources: [{ type: "memory_store", memory_store_id: "memstore_1" }] }),
      outcomes: send({ type: "user.define_outcome", description: "", rubric: { type: "text", content: "" } }),
      "user.tool_result": send({ type: "user.tool_result", tool_use_id: "sevt_1" }),
      "system.message": send({ type: "system.message", content: [] }),
      "content by URL": send({
        type: "user.message",
        content: [{ type: "image", source: { type: "url", url: "https://example.org/a.png" } }],
      }),
      mcp_oauth: beta.vaults.credentials.create(vault.id, {
        auth: { type: "mcp_oauth", access_token: "a", mcp_server_url: "https://example.org" },
      }),
      "a session's threads": beta.sessions.threads.list(id),
    };
    const faults = await Promise.all(Object.values(refusals).map(fault));
    expect(faults).toEqual(
      Object.keys(refusals).map((name) =>
        expect.stringMatching(new RegExp(`^400 .*Longrein does not support (an )?${name}`)),
      ),
    );
    expect(await fault(send({ type: "user.message", content: [{ type: "text", text: " " }] }))).toMatch(
      /^400 content: has no text/,
    );
    expect(await fault(agent({ colour: "red" }))).toMatch(/^400 .*colour/);
    expect((await beta.sessions.events.list(id)).data).toEqual([]);
  });

  it("holds each token to its scopes, and each tenant to its own", async () => {
    const { environment, as } = door();
    const { id, agent } = await newSession();
    const [reader, runner] = [await as("reader", ["read"]), await as("runner", ["run"])];
    const upload = async (beta) => beta.files.upload({ file: await fileOf("a.txt", "a") });
    const addSkill = async (beta) => beta.skills.create({ files: [await fileOf("a/SKILL.md", skillText(""))] });
    const start = (beta, more = {}) =>
      beta.sessions.create({ agent: agent.id, environment_id: environment.id, ...more });
    const forbidden = [
      upload(reader),
      start(reader),
      reader.sessions.events.send(id, { events: [{ type: "user.interrupt" }] }),
      reader.sessions.update(id, { budget: null }),
      reader.sessions.archive(id),
      reader.sessions.delete(id),
      addSkill(runner),
      runner.agents.create({ name: "Mine", model: MODEL }),
      runner.agents.update(agent.id, { tools: [TOOLSET] }),
      runner.environments.create({ name: "mine" }),
      runner.vaults.create({ display_name: "Mine" }),
      start(runner, { agent: { type: "agent_with_overrides", id: agent.id, tools: [TOOLSET] } }),
      runner.sessions.update(id, { agent: { tools: [TOOLSET] } }),
    ];
    expect(await Promise.all(forbidden.map(fault))).toEqual(
      forbidden.map(() => expect.stringMatching(/^403 .* lacks the/)),
    );
    expect(await fault(start(runner))).toBe("accepted");

    const [acme, zenith] = [
      await as("owner", ["admin"], { tenant: "acme" }),
      await as("owner", ["admin"], { tenant: "zenith" }),
    ];
    const [file, skill] = [await upload(acme), await addSkill(acme)];
    const own = await start(acme, {
      agent: "default",
      environment_id: "default",
      resources: [{ type: "file", file_id: file.id }],
    });
    const hidden = [
      zenith.files.download(file.id),
      zenith.files.download(own.resources[0].file_id),
      zenith.files.list({ scope_id: own.id }),
      zenith.skills.versions.download("latest", { skill_id: skill.id }),
      zenith.sessions.events.stream(own.id),
      start(zenith),
      start(zenith, { agent: "default", environment_id: "default", resources: [{ type: "file", file_id: file.id }] }),
    ];
    expect(await Promise.all(hidden.map(fault))).toEqual(hidden.map(() => expect.stringMatching(/^404/)));
    expect(await Promise.all([zenith.files, zenith.skills, zenith.sessions].map((each) => ids(each.list())))).toEqual([
      [],
      [],
      [],
    ]);
  });
});
