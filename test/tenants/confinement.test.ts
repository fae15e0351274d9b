import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { Client } from "../../src/client/index.js";
import { listen } from "../support/egress.js";
import { collect, hasSandbox } from "../support/engine.js";
import { INIT, shell } from "../support/git.js";
import { bash, calls, payloads } from "../support/runtime.js";
import { folderOnTheMachine, writeFiles } from "../support/scratch.js";
import { zipOf } from "../support/zip.js";
import { outcome, startTeam } from "../team/team.js";

/** The prompt is the replies to give, as JSON. */
const script = ({ prompt, turn }) => JSON.parse(prompt)[turn] ?? "Done.";
const rootOf = ({ home }: { home: string }, tenant: string) => join(home, "tenants", tenant, "workspaces");

async function run(client: Client, thread: object, replies: unknown[]) {
  const { threadId } = await client.threads.create({ workingDirectory: ".", ...thread });
  const { runId } = await client.runs.create({ threadId, prompt: JSON.stringify(replies), unattended: true });
  const events = await collect(client.runs.events(runId));
  expect(events.at(-1)).toMatchObject({ type: "run.completed" });
  const outputs = payloads(events, "ui.tool.result").map(({ output }) => output);
  return { threadId, runId, outputs, of: (type: string) => payloads(events, type) };
}

async function privateSite() {
  const requests: unknown[] = [];
  const server = createServer((request, response) => void response.end(`site ${requests.push(request.url)}`));
  await listen(server);
  return { requests, host: `127.0.0.1:${server.address().port}` };
}

/** A server that only notes the folder in which it was started. */
const noting = (file: string) => ({
  command: process.execPath,
  args: ["-e", `require("fs").writeFileSync(${JSON.stringify(file)}, process.cwd())`],
});

describe.skipIf(process.platform !== "linux" || !hasSandbox())("in a box", () => {
  it("has none of the operator's variables, folders, credentials or private hosts, nor another tenant's files", async () => {
    const site = await privateSite();
    const machine = folderOnTheMachine({ "mounted/a.txt": "MOUNTED", "elsewhere/a.txt": "ELSEWHERE" });
    const tenants = folderOnTheMachine();
    const startedIn = join(machine, "started-in");
    const team = await startTeam({
      script,
      files: { "a.txt": "OPERATORS" },
      env: { SITE_KEY: "site-key-0123456789", ENABLE_HOOKS: "false", LONGREIN_TENANTS_PATH: tenants },
      trustedWorkspaces: [tenants],
      agents: { default: { policy: "trusting", mcpServers: { noting: noting(startedIn) } } },
      environments: {
        default: {
          env: { STAGE: "VARIABLE" },
          mounts: [join(machine, "mounted")],
          allowedDomains: [site.host],
          credentials: [{ url: `http://${site.host}/`, tokenEnv: "SITE_KEY", as: "STAND_IN" }],
        },
      },
    });
    const acme = await team.member("app", { scopes: ["admin"], tenant: "acme" });
    await team.member("app", { scopes: ["admin"], tenant: "globex" });
    const [ours, theirs] = ["acme", "globex"].map((name) => join(tenants, name, "workspaces"));
    const hook = { SessionStart: [{ hooks: [{ type: "command", command: `touch ${machine}/hook-ran` }] }] };
    writeFiles(ours, { "a.txt": "OURS", ".claude/settings.json": JSON.stringify({ hooks: hook }) });
    writeFiles(theirs, { "a.txt": "THEIRS", "-odd-name": "" });
    symlinkSync(theirs, join(ours, "link"));
    const files = [join(machine, "mounted"), join(machine, "elsewhere"), team.root, theirs].map((folder) =>
      join(folder, "a.txt"),
    );
    const look = bash(
      `cat a.txt ${files.join(" ")} 2>/dev/null; echo "$STAGE" "\${STAND_IN:+CREDENTIAL}"; curl -sf -m 5 --noproxy '' http://${site.host}/; true`,
    );

    const [seen] = (await run(team.client, {}, [look])).outputs;
    expect(seen).toMatch(/^OPERATORSMOUNTEDELSEWHEREOPERATORSVARIABLE CREDENTIAL\s+site 1/);
    expect(readFileSync(startedIn, "utf8")).toBe(team.root);

    const reads = [...files, "link/a.txt"].map((file_path) => ({ name: "Read", input: { file_path } }));
    const tenant = await run(acme.client, {}, [
      look,
      { toolCalls: [...reads, { name: "ListDir", input: { path: tenants } }] },
    ]);
    expect(tenant.outputs[0]).toMatch(/^OURS\s+\[sandbox\] \S+ was refused: it is a private/);
    expect(tenant.of("ui.tool.blocked").filter(({ toolName }) => toolName !== "SandboxNetworkAccess")).toHaveLength(6);
    expect(site.requests).toHaveLength(1);
    expect(existsSync(join(machine, "hook-ran"))).toBe(false);
    expect(readFileSync(startedIn, "utf8")).not.toContain(tenants);

    // The policy reads the disk, and its reasons must not tell what it finds elsewhere.
    for (const command of [`cat ${theirs}/*`, "cat link/*"])
      expect(JSON.stringify(await acme.client.policy.check({ tool: "Bash", input: { command } }))).not.toContain(
        "odd-name",
      );
  });
});

it("runs no command and no server where there is no sandbox, and keeps the file tools", async () => {
  const machine = folderOnTheMachine();
  const team = await startTeam({
    script,
    sandbox: { mode: "off" },
    agents: { default: { policy: "trusting", mcpServers: { noting: noting(join(machine, "server-ran")) } } },
  });
  const { client } = await team.member("app", { scopes: ["admin"], tenant: "acme" });
  const write = (file_path: string) => calls("Write", { file_path, content: "New" });
  const { of } = await run(client, {}, [
    bash(`touch ${machine}/command-ran`),
    write(`${machine}/written`),
    write("a.txt"),
  ]);
  expect(of("run.notice")[0].message).toContain("without Bash, the server noting");
  expect(shell(machine, "ls")).toBe("");
  expect(readFileSync(join(rootOf(team, "acme"), "a.txt"), "utf8")).toBe("New");
});

it("knows its folders by relative paths, and imports nothing of the server's", async () => {
  const site = await privateSite();
  const skill = "---\nname: shared\ndescription: The operator's.\n---\nDo it.\n";
  const skills = folderOnTheMachine({ "shared/SKILL.md": skill });
  const team = await startTeam({ script, files: { "repo/a.txt": "OPERATORS" }, env: { GLOBAL_SKILLS_PATH: skills } });
  shell(join(team.root, "repo"), INIT);
  const { client, request } = await team.member("app", { scopes: ["admin"], tenant: "acme" });
  const refusal = (work: Promise<unknown>) => work.then(String, ({ code, message }) => `${code}: ${message}`);

  expect(await client.workspaces.importZip("app", await zipOf({ "a.txt": "A", "b.txt": "B" }))).toMatchObject({
    path: "app",
  });
  expect(await client.info()).toMatchObject({ workspacesRoot: ".", caller: { tenant: "acme" } });
  expect(await refusal(client.threads.create({ workingDirectory: "gone" }))).toBe(
    "workspace_missing: There is no folder at gone. Create it first.",
  );
  for (const workingDirectory of [team.root, ".."])
    expect(await refusal(client.threads.create({ workingDirectory }))).toMatch(
      /^workspace_outside_root: .* tenant's folders/,
    );
  for (const url of [
    `http://${site.host}/a.git`,
    `http://${site.host.replace("127.0.0.1", "localhost")}/a.git`,
    `git://${site.host}/a`,
    `ssh://${site.host}/a`,
    join(team.root, "repo"),
  ])
    expect(await refusal(client.workspaces.clone({ url, name: "copy" }))).toMatch(/^clone_url_refused/);
  expect(site.requests).toEqual([]);

  // A repository of its own that borrows the operator's history gives a copy none of that.
  shell(join(rootOf(team, "acme"), "app"), `git init -q; echo ${team.root}/repo/.git > .git/commondir`);
  const { threadId, runId } = await run(client, { workingDirectory: "app", isolation: "branch" }, [
    calls("Write", { file_path: "c.txt", content: "C" }),
  ]);
  const { cwd, workingDirectory } = await client.threads.get(threadId);
  expect([workingDirectory, cwd]).toEqual(["app", expect.stringMatching(/^@copies\//)]);
  expect(await client.workspaces.readFile(cwd, "a.txt")).toMatchObject({ text: "A" });
  expect((await client.audit.list({ runId })).items[0]).toMatchObject({ workingDirectory: "app", tenant: "acme" });
  expect(await outcome(request("POST", `/threads/${threadId}/pull-request`))).toBe("403 operator_only");
  expect((await team.client.threads.apply(threadId)).files).toHaveLength(1);

  await client.skills.save("shared", { description: "Ours.", instructions: "Do it our way." });
  expect((await client.skills.list()).items).toMatchObject([{ description: "Ours." }]);
  expect((await client.skills.readFile({ file: "@tenant/skills/shared/SKILL.md" })).text).toContain("our way");
  await client.skills.delete("shared");
  expect(await refusal(client.skills.delete("shared"))).toMatch(/^skill_built_in/);
  expect(readFileSync(join(skills, "shared/SKILL.md"), "utf8")).toBe(skill);
  for (const path of ["/metrics", "/audit/verify"])
    expect(await outcome(request("GET", path))).toBe("403 operator_only");
});
