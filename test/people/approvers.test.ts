import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { HttpAgent } from "@ag-ui/client";
import { expect, it } from "vitest";
import { openEditor } from "../doors/editor.js";
import { connectMcp } from "../doors/support.js";
import { collect } from "../support/engine.js";
import { shared } from "../support/lifetime.js";
import { type SignedIn, startProvider } from "../support/people.js";
import { calls, payloads } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { firstEvent } from "../support/server.js";
import { outcome, startTeam } from "../team/team.js";

const POLICY = `extends: careful
rules:
  - { pattern: Write, path: "release/**", tier: confirm, approvers: { groups: [release], tokens: [bot] } }
  - { pattern: Write, path: "money/**", tier: confirm, approvers: { excludeStarter: true } }
`;
const write = (file_path: string) => calls("Write", { file_path, content: "New" });

const world = shared(async () => {
  const provider = await startProvider();
  const policy = join(scratchFolder({ "policy.yaml": POLICY }), "policy.yaml");
  const team = await startTeam({
    script: [],
    files: { "release/.keep": "", "money/.keep": "", "notes/.keep": "" },
    agents: { default: { policy } },
    ...provider.settings({ engineers: ["run", "approve"] }),
  });
  const person = (login: string, ...more: string[]) =>
    provider.signIn(team.url, { login, groups: ["engineers", ...more] });
  const { threadId } = await team.client.threads.create({ workingDirectory: "." });
  /** Starts a run in the one thread, and gives a way to wait for each of its approvals in turn. */
  async function start({ client }: SignedIn, ...replies) {
    team.model.push(...replies, "Done.");
    const { runId } = await client.runs.create({ threadId, prompt: "Go." });
    let after = -1;
    async function asked() {
      const event = await firstEvent(team.client.runs.events(runId, { after }), "approval.requested");
      after = event.seq;
      return event.payload;
    }
    return { asked, events: () => collect(team.client.runs.events(runId)) };
  }
  const [ana, bo, rae] = [await person("ana"), await person("bo"), await person("rae", "release")];
  return { team, threadId, start, ana, bo, rae, has: (file: string) => existsSync(join(team.root, file)) };
});

const answer = (who, { approvalId }, more = {}) =>
  outcome(who.request("POST", `/approvals/${approvalId}`, { decision: "approve", ...more }));

it("takes an answer only from a rule's groups and tokens, and asks again every time", async () => {
  const { team, start, ana, rae, has } = world();
  const admin = { request: (method, path, json) => team.request(method, path, { json }) };
  const [bot, other] = await Promise.all(["bot", "release"].map((name) => team.member(name, { scopes: ["approve"] })));
  const run = await start(ana, write("release/a"), write("release/a"));
  const first = await run.asked();
  expect(first).toMatchObject({ approvers: [{ groups: ["release"], tokens: ["bot"] }] });
  expect(first.rememberScope).toBeUndefined();
  for (const who of [ana, other, admin]) {
    for (const decision of ["approve", "deny"])
      expect(await answer(who, first, { decision })).toBe("403 not_an_approver");
  }
  expect(has("release/a")).toBe(false);
  expect(await answer(rae, first, { remember: "thread" })).toBe("200");
  expect(await answer(bot, await run.asked())).toBe("200");

  const events = await run.events();
  expect(payloads(events, "approval.resolved").map(({ by }) => by)).toEqual(["rae@example.org", "bot"]);
  expect(payloads(events, "ui.message.user")).toEqual([{ text: "Go.", by: "ana@example.org" }]);
  expect(has("release/a")).toBe(true);
});

it("lets no edit turn an open approval into a reserved call", async () => {
  const { start, ana, bo, rae, has } = world();
  const run = await start(ana, write("notes/a"), write("release/b"));
  const open = await run.asked();
  const into = (file_path: string) => ({ input: { file_path, content: "Mine" }, remember: "thread" });
  expect(await answer(bo, open, into("release/b"))).toBe("400 edit_refused");
  expect(await answer(bo, open, into("money/b"))).toBe("400 edit_refused");
  expect(await answer(rae, open, into("release/b"))).toBe("200");
  expect(await answer(rae, await run.asked(), { decision: "deny" })).toBe("200");
  await run.events();
  expect([has("release/b"), has("money/b")]).toEqual([true, false]);
});

it("takes a second person, who has neither started the run, steered it nor edited the call", async () => {
  const { team, threadId, start, ana, bo, rae, has } = world();
  const run = await start(ana, write("money/a"), write("money/c"));
  const first = await run.asked();
  const anasToken = await team.member("Ana@example.org", { scopes: ["approve"] });
  for (const who of [ana, anasToken]) expect(await answer(who, first)).toBe("403 not_an_approver");
  expect(await answer(bo, first, { input: { file_path: "money/a", content: "More" } })).toBe("400 edit_refused");
  await bo.client.runs.create({ threadId, prompt: "And another.", whenBusy: "steer" });
  // That call was asked for before he had a say.
  expect(await answer(bo, first)).toBe("200");

  const second = await run.asked();
  expect(second.excluded).toEqual(["ana@example.org", "bo@example.org"]);
  expect(await answer(bo, second)).toBe("403 not_an_approver");
  expect(await answer(rae, second)).toBe("200");
  expect(payloads(await run.events(), "ui.message.user").map(({ by }) => by)).toEqual(second.excluded);
  expect([has("money/a"), has("money/c")]).toEqual([true, true]);
});

it("counts whoever rewrote the plan among those who asked for the work, but not whoever only accepted it", async () => {
  const { team, threadId, ana, bo, rae } = world();
  for (const [edit, excluded] of [
    [{}, ["ana@example.org"]],
    [{ input: { plan: "Pay bo." } }, ["ana@example.org", "bo@example.org"]],
  ]) {
    team.model.push(calls("ProposePlan", { plan: "Tidy up." }), write("money/planned"), "Done.");
    const { runId } = await ana.client.runs.create({ threadId, prompt: "Go.", mode: "plan" });
    const asked = (after: number) => firstEvent(team.client.runs.events(runId, { after }), "approval.requested");
    const plan = await asked(-1);
    expect(await answer(bo, plan.payload, edit)).toBe("200");
    const { payload } = await asked(plan.seq);
    expect(payload.excluded).toEqual(excluded);
    if (edit.input) expect(await answer(bo, payload)).toBe("403 not_an_approver");
    expect(await answer(rae, payload, { decision: "deny" })).toBe("200");
    await ana.client.runs.wait(runId);
  }
});

it("holds at AG-UI, MCP and an editor, for a subagent's call too, and each says who may answer", async () => {
  const { team, rae, has } = world();
  const { token } = await team.member("desk", { scopes: ["run", "approve"] });
  const who = "Only someone in release, or the token bot may answer.";
  async function letThrough(file: string) {
    const [approval] = (await rae.client.approvals.list({ status: "pending" })).items;
    expect(has(file)).toBe(false);
    await rae.client.approvals.answer(approval.approvalId, { decision: "approve" });
    await team.client.runs.wait(approval.runId);
    expect(has(file)).toBe(true);
  }

  team.model.push(calls("Agent", { description: "Write", prompt: "Write." }), write("release/ui"), "Wrote.", "Done.");
  const headers = { authorization: `Bearer ${token}` };
  const agent = new HttpAgent({ url: `${team.url}/ag-ui?workingDirectory=.`, headers });
  agent.addMessage({ id: "1", role: "user", content: "Go." });
  await agent.runAgent();
  const [{ id, message, metadata }] = agent.pendingInterrupts;
  expect([message.endsWith(who), metadata.longrein.mayAnswer]).toEqual([true, false]);
  const resume = [{ interruptId: id, status: "resolved", payload: { approved: true } }];
  await expect(agent.runAgent({ resume })).rejects.toThrow("not_an_approver");
  await letThrough("release/ui");

  team.model.push(write("release/editor"), "Done.");
  const editor = await openEditor({ LONGREIN_TOKEN: token, LONGREIN_URL: team.url });
  const { sessionId } = await editor.start(team.root);
  const turn = editor.prompt(sessionId, "Go.");
  await editor.until(() => editor.said().includes(who));
  const [{ runId }] = (await team.client.threads.runs(sessionId)).items;
  const { waitingFor } = await (await connectMcp({ url: team.url, token })).call("get_run", { runId });
  expect(waitingFor).toMatchObject([{ from: "person", reason: expect.stringContaining(who) }]);
  await letThrough("release/editor");
  expect(await turn).toMatchObject({ stopReason: "end_turn" });
});

it("refuses a call that has come under a rule while it waited", async () => {
  const { team, start, ana, bo, has } = world();
  const run = await start(ana, write("notes/late"));
  const open = await run.asked();
  rmSync(join(team.root, "notes"), { recursive: true });
  symlinkSync("release", join(team.root, "notes"));
  expect(await answer(bo, open)).toBe("200");
  expect(payloads(await run.events(), "ui.tool.blocked")).toMatchObject([{ rule: "not-an-approver" }]);
  expect(has("release/late")).toBe(false);
});
