import { once } from "node:events";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { followFlowRun } from "../../src/flows/follow.js";
import { hasBoxes } from "../box/support.js";
import { playing, step } from "../flows/support.js";
import { APP, through, untilPorts } from "../preview/app.js";
import { collect } from "../support/engine.js";
import { INIT, shell } from "../support/git.js";
import { shared } from "../support/lifetime.js";
import { type SignedIn, startProvider } from "../support/people.js";
import { bash, calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { firstEvent, rawRequest } from "../support/server.js";
import { outcome, startTeam } from "../team/team.js";

const SECRET = "marzipan";
const POLICY = `extends: standard
rules:
  - { pattern: Write, path: "open/**", tier: confirm }
  - { pattern: Write, path: "release/**", tier: confirm, approvers: [release] }
  - { pattern: Write, path: "money/**", tier: confirm, approvers: { excludeStarter: true } }
`;
const write = (file_path: string) => calls("Write", { file_path, content: SECRET });

const world = shared(async () => {
  const provider = await startProvider();
  const team = await startTeam({
    script: playing(),
    files: { "app/a.txt": "A", "app/app.cjs": APP },
    agents: { default: { policy: join(scratchFolder({ "p.yaml": POLICY }), "p.yaml"), memory: true } },
    ...provider.settings({ engineers: ["run", "approve"], readers: ["read"], admins: ["admin"] }),
  });
  shell(join(team.root, "app"), INIT);
  const person = (login: string, ...groups: string[]) => provider.signIn(team.url, { login, groups });
  async function start({ client }: SignedIn, thread: object, ...replies) {
    const { threadId, cwd } = await client.threads.create({ workingDirectory: "app", ...thread });
    team.model.push(...replies, `Done with the ${SECRET}.`);
    const { runId } = await client.runs.create({ threadId, prompt: `Find the ${SECRET}.` });
    const asked = async () => (await firstEvent(client.runs.events(runId), "approval.requested")).payload.approvalId;
    return { threadId, cwd, runId, asked, ended: () => client.runs.wait(runId) };
  }
  return {
    team,
    start,
    ana: await person("ana", "engineers"),
    bo: await person("bo", "engineers"),
    rae: await person("rae", "engineers", "release"),
    lee: await person("lee", "readers"),
    max: await person("max", "admins"),
  };
});

/** What every route that reads says to this caller, when asked about each of these ids. */
async function everythingRead({ headers }, ids: string[], folder: string) {
  const read = (path: string) => fetch(world().team.url + path, { headers, redirect: "manual" });
  const { paths } = await (await read("/openapi.json")).json();
  const folderQuery = new URLSearchParams({ workingDirectory: folder });
  const reads = Object.entries(paths).flatMap(([path, { get }]) => {
    const takes = (name: string) => get?.parameters?.some((each) => each.name === name);
    if (!get || path === "/events" || path.startsWith("/session/")) return [];
    if (takes("workingDirectory")) return [`${path}?${folderQuery}`, `${path}?${folderQuery}&path=open/a.txt`];
    if (takes("id")) return ids.map((id) => path.replace("{id}", id).replace("{port}", "4100"));
    return [
      path,
      ...(takes("search") ? [`${path}?search=${SECRET}`] : []),
      ...(takes("groupBy") ? [`${path}?groupBy=thread`] : []),
    ];
  });
  const told: string[] = [];
  for (const path of reads) {
    const response = await read(path);
    const text = await response.text();
    const isTold =
      response.status < 400 && (text.includes(SECRET) || ids.some((id) => text.includes(id) || path.includes(id)));
    if (isTold && !path.startsWith("/chat/"))
      told.push(ids.reduce((each, id) => each.replace(id, "{id}"), path).split("?")[0]);
  }
  return [...new Set(told)];
}

it("hides a person's thread from other people on every route, admins too, until it is shared", async () => {
  const { team, start, ana, bo, max } = world();
  const run = await start(
    ana,
    { isolation: "branch" },
    write("open/a.txt"),
    calls("mcp__memory__store_memory", { content: SECRET }),
  );
  const { threadId, runId, cwd } = run;
  const approvalId = await run.asked();
  await ana.client.approvals.answer(approvalId, { decision: "approve" });
  await run.ended();
  const ids = [threadId, runId, approvalId];

  const owners = await everythingRead(ana, ids, cwd);
  expect(owners).toEqual(
    expect.arrayContaining([
      "/threads",
      "/runs/{id}/events",
      "/threads/{id}/diff",
      "/audit/export",
      "/usage",
      "/workspaces/file",
      "/memories",
    ]),
  );
  for (const who of [bo, max]) expect(await everythingRead(who, ids, cwd)).toEqual([]);
  const reader = { headers: { authorization: `Bearer ${(await team.member("reader", { scopes: ["read"] })).token}` } };
  expect(await everythingRead(reader, ids, cwd)).toEqual(owners);

  const { paths } = await (await team.request("GET", "/openapi.json")).json();
  for (const [path, methods] of Object.entries(paths).filter(([each]) => /^\/(threads|runs)\/\{id\}/.test(each))) {
    const id = { threads: threadId, runs: runId }[path.split("/")[1]];
    for (const method of Object.keys(methods).filter((each) => each !== "get")) {
      const body =
        { "/threads/{id}": { shared: true }, "/runs/{id}/tool-results": { toolId: "a", output: "" } }[path] ?? {};
      const query = path.endsWith("/file") || path.endsWith("/files") ? "?path=a.txt" : "";
      const answer = await outcome(bo.request(method.toUpperCase(), path.replace("{id}", id) + query, body));
      expect(answer, `${method} ${path}`).toMatch(/^404 (thread|run)_not_found/);
    }
  }
  expect(await outcome(bo.request("POST", "/runs", { threadId, prompt: "Tell me." }))).toBe("404 thread_not_found");
  const asAna = { workingDirectory: "app", userId: "Ana@example.org" };
  expect(await outcome(bo.request("POST", "/threads", asAna))).toBe("403 user_not_allowed");
  expect(await outcome(bo.request("POST", "/flow-runs", { ...asAna, flow: "audit" }))).toBe("403 user_not_allowed");

  const socket = new WebSocket(`${team.url.replace("http", "ws")}/gateway`, { headers: bo.headers });
  onTestFinished(() => socket.terminate());
  await once(socket, "open");
  socket.send(JSON.stringify({ type: "claude-code.start", id: "1", prompt: "Tell me.", sessionId: threadId }));
  expect(JSON.parse((await once(socket, "message"))[0])).toMatchObject({ code: "thread_not_found" });

  expect(await ana.client.threads.update(threadId, { shared: true })).toMatchObject({
    owner: "ana@example.org",
    shared: true,
  });
  expect(await everythingRead(bo, ids, cwd)).toEqual(owners.filter((path) => !path.startsWith("/memories")));
  expect(await outcome(bo.request("PATCH", `/threads/${threadId}`, { shared: false }))).toBe("403 not_the_owner");
  const fork = await bo.client.threads.fork(threadId);
  expect(fork).toMatchObject({ owner: "bo@example.org", userId: "bo@example.org", shared: false });
  expect(await outcome(ana.request("GET", `/threads/${fork.threadId}`))).toBe("404 thread_not_found");
  await bo.client.threads.delete(fork.threadId, { force: true });

  // Its audit records and its usage outlive it, and stay hidden.
  await ana.client.threads.update(threadId, { shared: false });
  await ana.client.threads.delete(threadId, { force: true });
  expect(await everythingRead(bo, ids, cwd)).toEqual([]);
  expect(await everythingRead(ana, ids, cwd)).toEqual(expect.arrayContaining(["/audit", "/usage"]));
});

it("quotes a hidden conversation to no other thread's model, and gives each person their own chats", async () => {
  const { team, start, ana, bo } = world();
  await (await start(ana, { userId: "the-team" })).ended();
  const { threadId } = await team.client.threads.create({ workingDirectory: "app", userId: "the-team" });
  await team.run("Hello.", { threadId });
  expect(JSON.stringify(team.model.requests.at(-1))).not.toContain(SECRET);
  expect(await outcome(ana.request("PATCH", `/threads/${threadId}`, { shared: false }))).toBe("409 not_a_persons");

  const chat = async (who: SignedIn, text: string) => {
    const messages = [{ id: "1", role: "user", parts: [{ type: "text", text }] }];
    await (await who.request("POST", "/chat", { id: "same", workingDirectory: "app", messages })).text();
    return JSON.stringify(team.model.requests.at(-1));
  };
  expect(await chat(ana, `More ${SECRET}.`)).toContain(SECRET);
  expect(await chat(bo, "Hello.")).not.toContain(SECRET);
});

it("lends a thread for reading to those who may answer it, for as long as it waits", async () => {
  const { team, start, ana, bo, rae, lee, max } = world();
  const stop = new AbortController();
  const heard = [bo, rae].map(({ client }) => collect(client.activity({ signal: stop.signal })));
  let goOn: () => void;
  const held = new Promise<void>((resolve) => {
    goOn = resolve;
  });
  const later = {
    text: (async function* () {
      await held;
      yield "Afterwards.";
    })(),
    toolCalls: [{ name: "Read", input: { file_path: "a.txt" } }],
  };
  const run = await start(ana, {}, write("release/a.txt"), later);
  const { threadId, runId } = run;
  const approvalId = await run.asked();

  const pending = async ({ client }) => (await client.approvals.list({ status: "pending" })).items;
  expect(await pending(ana)).toMatchObject([{ approvalId, mayAnswer: false }]);
  expect(await pending(rae)).toMatchObject([{ approvalId, mayAnswer: true }]);
  for (const who of [bo, lee, max]) {
    expect(await pending(who)).toEqual([]);
    expect(await outcome(who.request("GET", `/threads/${threadId}`))).toBe("404 thread_not_found");
  }
  expect(await outcome(bo.request("POST", `/approvals/${approvalId}`, { decision: "deny" }))).toBe(
    "404 approval_not_found",
  );
  expect(await rae.client.threads.get(threadId)).toMatchObject({ shared: false, scopes: ["read"] });
  for (const [path, body] of [
    ["/runs", { threadId, prompt: "Mine." }],
    [`/threads/${threadId}/fork`],
    [`/runs/${runId}/cancel`],
  ]) {
    expect(await outcome(rae.request("POST", path, body))).toBe("403 thread_not_shared");
  }
  expect(await outcome(team.request("GET", `/threads/${threadId}`))).toBe("200");
  const busy = await (await max.request("DELETE", "/workspaces/app")).json();
  expect([busy.code, busy.threadId]).toEqual(["workspace_busy", undefined]);

  const stream = await rae.request("GET", `/runs/${runId}/events`);
  const reader = stream.body.pipeThrough(new TextDecoderStream()).getReader();
  let seen = "";
  while (!seen.includes("approval.requested")) seen += (await reader.read()).value;
  await rae.client.approvals.answer(approvalId, { decision: "approve" });
  // The run is still going when her stream ends.
  for (let part = await reader.read(); !part.done; part = await reader.read()) seen += part.value;
  expect(seen).not.toContain("ui.tool.result");
  expect(await outcome(rae.request("GET", `/runs/${runId}`))).toBe("404 run_not_found");
  expect(await outcome(rae.request("POST", `/approvals/${approvalId}`, { decision: "deny" }))).toBe(
    "409 approval_settled",
  );
  goOn();
  await run.ended();

  stop.abort();
  const [bos, raes] = (await Promise.all(heard)).map((all) => all.filter((each) => each.threadId === threadId));
  expect(bos).toEqual([]);
  expect(raes.map(({ type, status }) => status ?? type)).toEqual(
    expect.arrayContaining(["approval.requested", "approval.resolved"]),
  );
  expect(raes.map(({ status }) => status)).not.toContain("completed");
});

it("holds at the Managed Agents door, whose stream ends when its session is hidden again", async () => {
  const { team, ana, bo } = world();
  const make = async (who, path: string, json: object) => (await who.request("POST", `/v1/${path}`, json)).json();
  const admin = await team.member("maker", { scopes: ["admin"] });
  const agent = await make(admin, "agents", { name: "helper", model: "claude-sonnet-4-5" });
  const environment = await make(admin, "environments", { name: "plain" });
  const { id } = await make(ana, "sessions", { agent: agent.id, environment_id: environment.id, title: SECRET });
  const [{ threadId }] = (await ana.client.threads.list()).items;
  const asked = (path: string) => bo.request("GET", `/v1/sessions${path}`);
  expect((await (await asked("")).json()).data).toEqual([]);
  for (const path of ["", "/events", "/events/stream"]) expect((await asked(`/${id}${path}`)).status).toBe(404);

  await ana.client.threads.update(threadId, { shared: true });
  const stream = await asked(`/${id}/events/stream`);
  expect(stream.status).toBe(200);
  await ana.client.threads.update(threadId, { shared: false });
  await stream.text();
});

it("hides and shares a flow run with its threads, and counts its starter after another has resumed it", async () => {
  const { team, ana, bo, rae } = world();
  team.model.push(write("money/a.txt"));
  const flow = { key: "pay", steps: [step("pay", { tools: ["Write"] })] };
  const begun = await ana.client.flows.start({ flow, workingDirectory: "app", isolation: "branch" });
  const { flowRunId } = begun;
  const asked = async () => {
    await expect
      .poll(async () => (await ana.client.approvals.list({ status: "pending" })).items, { timeout: 30_000 })
      .toHaveLength(1);
    return (await ana.client.approvals.list({ status: "pending" })).items[0];
  };
  await asked();
  await ana.client.flows.cancel(flowRunId);
  const threadIds = [begun.threadId, begun.steps[0].threadId];
  const seenBy = async ({ request, client }: SignedIn) => [
    (await client.flows.listRuns()).items.length,
    ...(await Promise.all(
      [`/flow-runs/${flowRunId}`, ...threadIds.map((id) => `/threads/${id}`)].map(
        async (path) => (await request("GET", path)).status,
      ),
    )),
  ];
  expect(await seenBy(bo)).toEqual([0, 404, 404, 404]);
  expect(await ana.client.flows.update(flowRunId, { shared: true })).toMatchObject({ shared: true });
  expect(await seenBy(bo)).toEqual([1, 200, 200, 200]);

  team.model.push(write("money/a.txt"));
  await bo.client.flows.resume(flowRunId);
  const { approvalId, excluded } = await asked();
  expect(excluded.toSorted()).toEqual(["ana@example.org", "bo@example.org"]);
  await rae.client.approvals.answer(approvalId, { decision: "approve" });
  await collect(followFlowRun(ana.client, ana.client.flows, await ana.client.flows.getRun(flowRunId)));
  await ana.client.threads.update(threadIds[1], { shared: false });
  expect(await seenBy(bo)).toEqual([0, 404, 404, 404]);
});

it.skipIf(!hasBoxes)(
  "makes the person the author of commits, and cuts a preview that is no longer shared",
  async () => {
    const { team, start, ana, bo } = world();
    const commands = bash(
      "echo 1 > b.txt && git add b.txt && git commit -qm agents && echo 2 > c.txt; node app.cjs 4100 >/tmp/log 2>&1 &",
    );
    const run = await start(ana, { isolation: "branch", shared: true }, commands);
    const { threadId, cwd } = run;
    await run.ended();
    await untilPorts(ana.client, threadId, [4100]);

    const opened = await rawRequest(team.url, "GET", `/threads/${threadId}/ports/4100/open`, { cookie: bo.cookie });
    const entrance = new URL(opened.headers.location);
    const { headers } = await through(team.url, entrance.href).get(entrance.pathname + entrance.search);
    const preview = through(team.url, entrance.href, { cookie: headers["set-cookie"][0].split(";")[0] });
    const socket = preview.socket();
    await once(socket, "open");
    const closed = once(socket, "close");
    await ana.client.threads.update(threadId, { shared: false });
    await closed;
    expect((await preview.get("/page")).status).toBe(404);

    shell(join(team.root, "app"), "git commit -qm later --allow-empty");
    await ana.client.threads.updateBranch(threadId);
    const authors = shell(cwd, "git log --first-parent -3 --format='%an <%ae>, %cn'").split("\n");
    expect(authors).toEqual(Array(3).fill(expect.stringMatching(/^Ana <ana@example.org>, (?!Ana)/)));
  },
);
