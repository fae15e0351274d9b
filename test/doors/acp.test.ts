import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { cliSetup, serveCli } from "../support/cli.js";
import { calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { startTeam } from "../team/team.js";
import { openEditor } from "./editor.js";
import { failure, writes } from "./support.js";

const options = ["A", "B"].map((label) => ({ label, description: `Take ${label}` }));
const question = calls("AskUserQuestion", {
  questions: [{ question: "Which?", header: "Pick", options, multiSelect: false }],
});

it("plans, edits and asks in an editor, through a kill of the server and the editor's closing", async () => {
  const todos = [{ content: "Edit it", status: "in_progress", activeForm: "Editing" }];
  const { options, cwd, home, model } = await cliSetup(
    [
      { thinking: "Look first.", ...calls("Read", { file_path: "a.txt" }) },
      calls("ProposePlan", { plan: "1. Edit a.txt" }),
      calls("TodoWrite", { todos }),
      calls("Edit", { file_path: "a.txt", old_string: "two", new_string: "2" }),
      { text: ["Edi", "ted."] },
      question,
      "Took B.",
    ],
    { files: { "a.txt": "one\ntwo", ".claude/commands/ship.md": "---\ndescription: Ships it\n---\nShip." } },
  );
  const editor = await openEditor({ LONGREIN_HOME: home }, ["--agent", "careful"]);
  await expect(editor.start(cwd)).rejects.toThrow("longrein serve");
  const first = await serveCli(options);
  const { sessionId, modes } = await editor.start(cwd);
  expect(modes.availableModes.map(({ id }) => id)).toEqual(["default", "plan"]);
  const { availableCommands } = await editor.until(() => editor.of("available_commands_update")[0]);
  expect(availableCommands).toContainEqual(expect.objectContaining({ name: "ship", description: "Ships it" }));

  await editor.agent.request("session/set_mode", { sessionId, modeId: "plan" });
  await editor.agent.request("session/set_config_option", { sessionId, configId: "model", value: "haiku" });
  const path = join(cwd, "a.txt");
  const turn = editor.prompt(sessionId, "Fix ", { type: "resource_link", name: "a", uri: pathToFileURL(path).href });
  const plan = await editor.nextQuestion();
  expect(plan.toolCall).toMatchObject({ kind: "switch_mode", content: [{ content: { text: "1. Edit a.txt" } }] });
  expect(model.requests[0]).toMatchObject({ prompt: "Fix a.txt", model: expect.stringContaining("haiku") });
  plan.choose("approve");

  const edit = await editor.nextQuestion();
  const diff = { type: "diff", path, oldText: "one\ntwo", newText: "one\n2" };
  expect(edit.toolCall).toMatchObject({ kind: "edit", locations: [{ path }], content: [diff, { type: "content" }] });
  // The person answers while it is down, and it comes back on another port.
  first.child.kill("SIGKILL");
  await first.done;
  edit.choose("approve");
  const second = await serveCli(options);
  expect(await turn).toEqual({ stopReason: "end_turn" });
  expect(readFileSync(path, "utf8")).toBe("one\n2");
  expect([editor.said(), editor.said("agent_thought_chunk"), editor.said("user_message_chunk")]).toEqual([
    "Edited.",
    "Look first.",
    "",
  ]);
  expect(editor.of("tool_call_update").at(-1)).toMatchObject({ status: "completed", content: [diff] });
  expect(editor.of("plan")).toMatchObject([{ entries: [{ content: "Edit it", status: "in_progress" }] }]);
  expect(editor.of("current_mode_update").map(({ currentModeId }) => currentModeId)).toEqual(["plan", "default"]);

  editor.prompt(sessionId, "Choose.").catch(() => {});
  expect((await editor.nextQuestion()).options.map(({ name }) => name)).toEqual(["A", "B", "Do not answer"]);
  expect(await editor.close()).toBe(0);
  expect((await second.client.threads.get(sessionId)).status).toBe("waiting");

  const later = await openEditor({ LONGREIN_HOME: home }, [], { elicitation: { form: {} } });
  expect((await later.agent.request("session/list", { cwd })).sessions).toMatchObject([
    { sessionId, title: "Fix a.txt" },
  ]);
  const loaded = await later.agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  expect(loaded.configOptions.map(({ currentValue }) => currentValue)).toEqual(["default", "haiku", "default"]);
  expect([later.said("user_message_chunk"), later.said()]).toEqual(["Fix a.txtChoose.", "Edited."]);
  const form = await later.nextQuestion();
  expect(form.requestedSchema.properties.choice0.title).toBe("Which?");
  form.reply({ action: "accept", content: { choice0: "B" } });
  await later.until(() => later.said().endsWith("Took B."));
  expect(model.requests.at(-1).toolResults[0].text).toContain('"B"');
});

it("joins a remote server, gives way to an answer from elsewhere, cancels, and reports bad input", async () => {
  const script = [writes("b.txt"), writes("c.txt"), "Written.", { text: "Half", hang: true }];
  const server = await startTeam({
    files: { "app/a.txt": "A" },
    script: ({ prompt }) => (prompt === "Fail." ? failure : (script.shift() ?? "A summary.")),
  });
  const { token } = await server.member("laptop", { scopes: ["run"] });
  const editor = await openEditor({ LONGREIN_TOKEN: token }, [
    "--server",
    server.url,
    "--cwd",
    "app",
    "--agent",
    "careful",
  ]);
  const cwd = scratchFolder();
  const { sessionId } = await editor.start(cwd);
  const approveElsewhere = async () => {
    const [{ approvalId }] = (await server.client.approvals.list({ status: "pending" })).items;
    await server.client.approvals.answer(approvalId, { decision: "approve" });
  };

  const turn = editor.prompt(sessionId, "Write.");
  const first = await editor.nextQuestion();
  expect(first.toolCall.content[0]).toEqual({
    type: "diff",
    path: join(cwd, "b.txt"),
    oldText: null,
    newText: "written\n",
  });
  await Promise.all([once(first.signal, "abort"), approveElsewhere()]);
  (await editor.nextQuestion()).choose("approve");
  await editor.until(() => editor.said().includes("lacks the approve scope"));
  await approveElsewhere();
  expect(await turn).toEqual({ stopReason: "end_turn" });

  const stopped = editor.prompt(sessionId, "Talk.");
  await editor.until(() => editor.said().endsWith("Half"));
  await editor.agent.notify("session/cancel", { sessionId });
  expect(await stopped).toEqual({ stopReason: "cancelled" });
  expect(await editor.prompt(sessionId, "/compact")).toEqual({ stopReason: "end_turn" });
  expect(editor.said()).toContain("summarised");

  const load = (sessionId: string) => editor.agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  const elsewhere = await server.client.threads.create({ workingDirectory: "." });
  for (const [request, code, words] of [
    [() => editor.prompt(sessionId, "Fail."), -32603, "Out of order"],
    [() => editor.prompt(sessionId, " "), -32602, "is empty"],
    [() => editor.prompt(sessionId, "Hear.", { type: "audio", mimeType: "audio/wav", data: "AA==" }), -32602, "Attach"],
    [() => editor.start("relative"), -32602, "absolute"],
    [() => load("none"), -32002, "no thread"],
    [() => load(elsewhere.threadId), -32602, "Open that folder"],
    [() => editor.agent.request("session/set_mode", { sessionId, modeId: "yolo" }), -32602, "default, plan"],
  ])
    await expect(request()).rejects.toMatchObject({ code, message: expect.stringContaining(words) });

  const tenant = await server.member("laptop", { scopes: ["run"], tenant: "acme" });
  const theirs = await openEditor({ LONGREIN_TOKEN: tenant.token, LONGREIN_URL: server.url }, ["--cwd", "./"]);
  const reopen = (sessionId: string) => theirs.agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  await expect(reopen((await theirs.start(cwd)).sessionId)).resolves.toHaveProperty("modes");
  await expect(reopen(sessionId)).rejects.toMatchObject({ code: -32002 });
});
