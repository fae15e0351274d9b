import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { collect } from "../support/engine.js";
import { calls } from "../support/runtime.js";
import { firstEvent } from "../support/server.js";
import { outcome, startTeam } from "./team.js";

const skill = (name: string) => `---\nname: ${name}\ndescription: A skill.\n---\nDo it.\n`;
const files = {
  "app/notes.txt": "Ours",
  "app/.claude/skills/ours/SKILL.md": skill("ours"),
  "app-2/notes.txt": "Theirs",
  "app-2/.claude/skills/theirs/SKILL.md": skill("theirs"),
};
const write = calls("Write", { file_path: "new.txt", content: "New" });

it("hides other agents' and other folders' work from a limited token, and names who started and approved", async () => {
  const team = await startTeam({
    files,
    script: [write, { text: "Done." }],
    agents: { ours: { policy: "careful" } },
  });
  const ana = await team.member("ana", { scopes: ["run"], agents: ["ours"], workspaces: ["app"] });
  const ben = await team.member("ben", { scopes: ["approve"], workspaces: ["app"] });
  const { threadId } = await ana.client.threads.create({ workingDirectory: "app", agent: "ours" });
  const { runId } = await ana.client.runs.create({ threadId, prompt: "Write a file." });
  const { approvalId } = (await firstEvent(ana.client.runs.events(runId), "approval.requested")).payload;

  const outsiders = [
    await team.member("other-folder", { scopes: ["admin"], workspaces: ["app-2"] }),
    await team.member("other-agent", { scopes: ["admin"], agents: ["default"] }),
  ];
  const feeds = outsiders.map(({ client }) => client.activity()[Symbol.asyncIterator]());
  for (const feed of feeds) await feed.next();
  for (const { request } of outsiders) {
    for (const [method, path, json] of [
      ["GET", `/threads/${threadId}`],
      ["PATCH", `/threads/${threadId}`, { title: "Mine" }],
      ["DELETE", `/threads/${threadId}`],
      ["GET", `/threads/${threadId}/runs`],
      ...["", "?format=patch"].map((end) => ["GET", `/threads/${threadId}/diff${end}`]),
      ["GET", `/threads/${threadId}/branch`],
      ...["/fork", "/compact", "/branch/update", "/apply", "/apply/undo"].map((end) => [
        "POST",
        `/threads/${threadId}${end}`,
      ]),
      ...["GET", "POST"].map((method) => [method, `/threads/${threadId}/pull-request`]),
      ["POST", "/runs", { threadId, prompt: "Mine", whenBusy: "interrupt" }],
      ...["", "/events", "/diff", "/tool-requests"].map((end) => ["GET", `/runs/${runId}${end}`]),
      ...["/cancel", "/rewind", "/rewind/undo"].map((end) => ["POST", `/runs/${runId}${end}`]),
      ["POST", `/runs/${runId}/tool-results`, { toolId: "any", output: "" }],
      ["GET", `/approvals/${approvalId}`],
      ["POST", `/approvals/${approvalId}`, { decision: "approve" }],
    ]) {
      expect(await outcome(request(method, path, json)), `${method} ${path}`).toMatch(/^404 \w+_not_found$/);
    }
  }

  await expect(ana.client.approvals.answer(approvalId, { decision: "approve" })).rejects.toMatchObject({ status: 403 });
  await ben.client.approvals.answer(approvalId, { decision: "approve" });
  const events = await collect(ben.client.runs.events(runId));
  expect(events.find(({ type }) => type === "approval.resolved")?.payload).toMatchObject({ by: "ben" });
  const { items: records } = await ana.client.audit.list({ runId });
  expect(records).toContainEqual(expect.objectContaining({ startedBy: "ana", approver: "ben" }));

  const lists = ["/threads", "/approvals", "/audit", "/audit/export", "/usage?groupBy=thread"];
  for (const path of [...lists, `/approvals?runId=${runId}`, `/audit?runId=${runId}`]) {
    expect(await (await ana.request("GET", path)).text(), path).toContain(threadId);
    for (const { request } of outsiders) {
      const response = await request("GET", path);
      expect([response.status, await response.text()], path).toEqual([200, expect.not.stringContaining(threadId)]);
    }
  }

  // Changes arrive in order, so the first that an outsider hears of shows that it heard nothing of the run.
  const visible = await team.client.threads.create({ workingDirectory: "app-2" });
  for (const feed of feeds) {
    let { value } = await feed.next();
    while (value.type === "resync") ({ value } = await feed.next());
    expect(value).toEqual({ type: "thread.changed", threadId: visible.threadId });
    await feed.return?.();
  }
});

it("keeps a limited token to its own agents, folders, files and skills", async () => {
  const team = await startTeam({ files });
  symlinkSync(join(team.root, "app-2"), join(team.root, "app", "link"));
  const { client, request } = await team.member("ana", { scopes: ["admin"], agents: ["careful"], workspaces: ["app"] });

  expect((await client.agents.list()).items.map(({ name }) => name)).toEqual(["careful"]);
  expect((await client.workspaces.list()).items.map(({ name }) => name)).toEqual(["app"]);
  expect(await outcome(request("POST", "/threads", { workingDirectory: "app" }))).toBe("403 agent_not_allowed");

  const newSkill = { description: "A skill.", instructions: "Do it." };
  const attempts = (folder: string) => {
    const place = `workingDirectory=${encodeURIComponent(folder)}`;
    return Promise.all(
      [
        request("POST", "/threads", { workingDirectory: folder, agent: "careful" }),
        request("POST", "/policy/check", { tool: "Read", input: {}, workingDirectory: folder, agent: "careful" }),
        request("GET", `/workspaces/files?${place}`),
        request("GET", `/workspaces/file?${place}&path=notes.txt`),
        request("GET", `/workspaces/download?${place}&path=notes.txt`),
        request("GET", `/workspaces/branches?${place}`),
        request("GET", `/workspaces/setup?${place}`),
        request("GET", `/workspaces/find?${place}`),
        request("GET", `/commands?${place}`),
        request("GET", `/skills?${place}`),
        request("GET", `/skills/ours?${place}`),
        request("PUT", `/skills/new?${place}`, newSkill),
      ].map(outcome),
    );
  };
  for (const answer of await attempts("app")) expect(answer).toMatch(/^20\d$/);
  for (const folder of ["app-2", ".", "app/../app-2", "app/link", join(team.root, "app-2")]) {
    expect(new Set(await attempts(folder)), folder).toEqual(new Set(["403 workspace_not_allowed"]));
  }
  for (const path of ["../app-2/notes.txt", "link/notes.txt"]) {
    expect(await outcome(request("GET", `/workspaces/file?workingDirectory=app&path=${path}`))).toMatch(/^40[03]/);
  }
  expect(await outcome(request("PUT", "/skills/new?workingDirectory=app&scope=global", newSkill))).toBe(
    "403 token_limited",
  );
});
