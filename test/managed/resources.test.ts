// What a session's agent finds when it runs: repositories, skills, packages, documents and MCP servers.
import { existsSync } from "node:fs";
import { toFile } from "@anthropic-ai/sdk";
import { describe, expect, it } from "vitest";
import { startCrm } from "../agents/support.js";
import { shared } from "../support/lifetime.js";
import { startPackageMirror } from "../support/package-mirror.js";
import { findProgram } from "../support/programs.js";
import { bash, calls } from "../support/runtime.js";
import { lastText, MODEL, message, ofType, outline, reader, serveRepositories, startDoor, TOOLSET } from "./support.js";

const TOKEN = "repository-token-0123456789";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const repository = (url: string, mount_path: string, more = {}) => ({
  type: "github_repository",
  url,
  mount_path,
  ...more,
});
const errorsIn = (events) => ofType(events, "session.error").map(({ error }) => error);

describe.skipIf(!findProgram("bwrap"))("a session's agent", () => {
  const door = shared(startDoor);

  it("finds its repositories cloned, and is told of those that could not be", async () => {
    const { beta, model, core, client } = door();
    const git = await serveRepositories(TOKEN);
    const [open, closed] = [`${git.url}/public.git`, `${git.url}/private.git`];
    const resources = [
      repository(open, "at/first", { checkout: { type: "commit", sha: git.first } }),
      repository(closed, "closed", { authorization_token: "an-expired-token" }),
      repository(open, "it's", { checkout: { type: "branch", name: "$(none)" } }),
      repository(`${git.url}/none.git`, "none"),
    ];
    const session = await door().session({ tools: [TOOLSET] }, { resources });
    const first = await session.turn(message(calls("Read", { file_path: "/workspace/at/first/README.md" })));
    expect(errorsIn(first).map(({ type, repository_url }) => [type, repository_url])).toEqual([
      ["repository_authentication_error", closed],
      ["repository_checkout_error", open],
      ["repository_not_found_error", `${git.url}/none.git`],
    ]);
    expect(lastText(first)).toContain("The first draft.");
    expect(model.requests.at(-1).text).toContain(`${closed} could not be made ready`);

    const session_id = session.id;
    const changed = await beta.sessions.resources.update(session.resources[1].id, {
      session_id,
      authorization_token: TOKEN,
    });
    expect(JSON.stringify([changed, await beta.sessions.retrieve(session_id)])).not.toContain(TOKEN);
    for (const { id } of session.resources.slice(2)) await beta.sessions.resources.delete(id, { session_id });
    const second = await session.turn(
      message(bash("ls -A; git -C closed fetch -q && git -C closed branch --show-current")),
    );
    expect([errorsIn(second), lastText(second)]).toEqual([[], "at\nclosed\nmain"]);

    expect((await client.vaults.list()).items).toEqual([]);
    const secrets = () => core.store.db.selectFrom("vault_credentials").select("id").execute();
    expect(await secrets()).toHaveLength(1);
    await beta.sessions.delete(session_id);
    expect(await secrets()).toEqual([]);
  });

  it.for([
    ["a token that is no admin's", ["run"], {}],
    ["a tenant's admin", ["admin"], { tenant: "acme" }],
  ])("gets no private address from %s", async ([, scopes, more]) => {
    const git = await serveRepositories(TOKEN);
    const beta = await door().as("caller", scopes, more);
    const owner = more.tenant ? beta : door().beta;
    const { id } = await beta.sessions.create({
      agent: (await owner.agents.create({ name: "Cloner", model: MODEL })).id,
      environment_id: (await owner.environments.create({ name: "open" })).id,
      resources: [
        repository(`${git.url}/public.git`, "a"),
        repository(`${git.url}/private.git`, "b", { authorization_token: TOKEN }),
      ],
    });
    const until = reader(await beta.sessions.events.stream(id));
    await beta.sessions.events.send(id, { events: [message("Done.")] });
    const events = await until();
    expect([errorsIn(events).length, lastText(events), git.requests]).toEqual([2, "Done.", []]);
  });

  it("has its skills, reads what it is sent, and keeps to its tools' settings", async () => {
    const { beta, model } = door();
    const fileOf = (name: string, content: string) => toFile(Buffer.from(content), name);
    const skill = await beta.skills.create({
      files: [
        await fileOf("n/SKILL.md", "---\nname: notes\ndescription: Takes notes.\n---\nRun hello.sh."),
        await fileOf("n/hello.sh", "echo hello"),
      ],
    });
    const configs = [
      { name: "web_fetch", allowed_domains: ["docs.example.org"] },
      { name: "write", enabled: false },
    ];
    const session = await door().session({
      tools: [{ ...TOOLSET, configs }],
      skills: [{ type: "custom", skill_id: skill.id }],
    });
    expect(session.agent.skills).toEqual([{ type: "custom", skill_id: skill.id, version: skill.latest_version_id }]);
    const events = await session.turn(
      message(
        calls("Skill", { skill: "notes" }),
        bash("sh .claude/skills/notes/hello.sh"),
        calls("WebFetch", { url: "https://other.invalid/", prompt: "Read." }),
      ),
    );
    expect(ofType(events, "agent.tool_result").map(({ content }) => content[0].text)).toEqual([
      expect.stringContaining("Run hello.sh."),
      "hello",
      "This agent may fetch only from docs.example.org.",
    ]);
    expect(model.requests.at(-1).toolNames.toSorted()).toEqual([
      "Bash",
      "Edit",
      "Glob",
      "Grep",
      "Read",
      "Skill",
      "WebFetch",
      "WebSearch",
    ]);

    const { threadId } = await door().client.threads.fork(session.threadId);
    const fetching = JSON.stringify([calls("WebFetch", { url: "https://other.invalid/", prompt: "Read." })]);
    expect((await door().run(fetching, { threadId })).text).toContain("may fetch only from docs.example.org");

    const table = await beta.files.upload({ file: await fileOf("table.xlsx", "cells") });
    const content = [
      { type: "text", text: "Compare these." },
      { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } },
      { type: "document", title: "Minutes", source: { type: "text", media_type: "text/plain", data: "All agreed." } },
      { type: "document", source: { type: "file", file_id: table.id } },
    ];
    const compared = await session.turn({ type: "user.message", content });
    expect(errorsIn(compared)).toEqual([]);
    expect(compared[0].content).toEqual(content);
    expect(JSON.stringify(model.requests.at(-1).body)).toContain('"type":"image"');
    const [, path] = /Minutes\nAll agreed.*attached at (\S+)\./s.exec(model.requests.at(-1).text);
    expect(lastText(await session.turn(message(bash(`cat ${path}`))))).toBe("cells");

    const large = await beta.files.upload({ file: await fileOf("large.bin", "a".repeat(2 ** 20)) });
    const often = Array(60).fill({ type: "document", source: { type: "file", file_id: large.id } });
    const twice = Array(2).fill({ type: "user.message", content: often });
    await expect(beta.sessions.events.send(session.id, { events: twice })).rejects.toThrow("bytes together");
  });

  it("has a tenant's skill and file, and gives the tenant its output", async () => {
    const beta = await door().as("owner", ["admin"], { tenant: "zenith" });
    const text = "---\nname: shout\ndescription: Shouts.\n---\nUse capitals.";
    const skill = await beta.skills.create({ files: [await toFile(Buffer.from(text), "shout/SKILL.md")] });
    const file = await beta.files.upload({ file: await toFile(Buffer.from("quiet"), "in.txt") });
    const skills = [{ type: "custom", skill_id: skill.id }];
    const { id } = await beta.sessions.create({
      agent: (await beta.agents.create({ name: "Loud", model: MODEL, tools: [TOOLSET], skills })).id,
      environment_id: (await beta.environments.create({ name: "open" })).id,
      resources: [{ type: "file", file_id: file.id, mount_path: "in.txt" }],
    });
    const until = reader(await beta.sessions.events.stream(id));
    const command = "cd /mnt/session; tr a-z A-Z < uploads/in.txt > outputs/out.txt";
    await beta.sessions.events.send(id, { events: [message(bash(command), calls("Skill", { skill: "shout" }))] });
    const events = await until();
    expect(lastText(events)).toContain("are in /workspace/.claude/skills/shout\n\nUse capitals.");
    expect(JSON.stringify(events)).not.toContain(door().home);
    const [output] = (await beta.files.list({ scope_id: id })).data;
    expect(await (await beta.files.download(output.id)).text()).toBe("QUIET");
  });

  it("calls an MCP server with the vault's token, and reports one that refuses", async () => {
    const { beta } = door();
    const crm = await startCrm();
    const mcp_servers = ["my crm", "old"].map((name, at) => ({ type: "url", name, url: `${crm.origin}/${at}` }));
    const vault = await beta.vaults.create({ display_name: "Ann" });
    for (const [at, token] of ["ann-0123456789", "expired-0123456789"].entries())
      await beta.vaults.credentials.create(vault.id, {
        auth: { type: "static_bearer", mcp_server_url: mcp_servers[at].url, token },
      });
    const tools = mcp_servers.map(({ name }) => ({ type: "mcp_toolset", mcp_server_name: name }));
    const session = await door().session({ tools, mcp_servers }, { vault_ids: [vault.id] });

    const asked = await session.turn(message(calls("mcp__my_crm__whoami", {})));
    expect(errorsIn(asked)).toMatchObject([{ type: "mcp_authentication_failed_error", mcp_server_name: "old" }]);
    const [use] = ofType(asked, "agent.mcp_tool_use");
    expect(use).toMatchObject({ mcp_server_name: "my crm", name: "whoami", evaluation: { type: "always_ask" } });
    const answered = await session.turn({ type: "user.tool_confirmation", tool_use_id: use.id, result: "allow" });
    expect(outline(answered)).toBe("user.tool_confirmation running mcp_tool_result ( message ) usage idle:end_turn");
    expect(answered[2]).toMatchObject({ mcp_tool_use_id: use.id, content: [{ text: "Bearer ann" }] });
  });

  it.skipIf(!existsSync("/usr/bin/pip"))("has its environment's packages", async () => {
    const { host } = await startPackageMirror();
    const mirrored = await startDoor({
      // The system's own Python, since a version manager would not find itself in a scratch home.
      env: {
        PATH: `/usr/bin:${process.env.PATH}`,
        PIP_INDEX_URL: `http://${host}/pip/`,
        NPM_CONFIG_REGISTRY: `http://${host}/npm/`,
      },
    });
    const networking = { type: "limited", allowed_hosts: [host], allow_package_managers: true };
    const config = { type: "cloud", networking, packages: { pip: ["greet==1.0"], npm: ["greet@1.0.0"] } };
    const environment = await mirrored.beta.environments.create({ name: "stocked", config });
    const session = await mirrored.session({ tools: [TOOLSET] }, { environment_id: environment.id });
    expect(lastText(await session.turn(message(bash("greet-python; greet-node"))))).toMatch(
      /^hello from Python\nhello from Node/,
    );
  });
});
