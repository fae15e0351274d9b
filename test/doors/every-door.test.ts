// One task goes through each door. A door only translates, so the audit trail must not show which it was.
import { join } from "node:path";
import { HttpAgent } from "@ag-ui/client";
import { toFile } from "@anthropic-ai/sdk";
import { expect, it, vi } from "vitest";
import { createClaudeCodeTool, runToCompletion } from "../../src/ai/index.js";
import { runFlow } from "../../src/flows/index.js";
import { runtimeOf } from "../../src/runtime/runtime.js";
import { handoff, placeOf } from "../flows/support.js";
import { reader, stockClient } from "../managed/support.js";
import { startCliInTerminal } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { shared } from "../support/lifetime.js";
import { findProgram } from "../support/programs.js";
import { calls } from "../support/runtime.js";
import { startTestServer } from "../support/server.js";
import { openEditor } from "./editor.js";
import { connect, connectMcp, openChat, writes } from "./support.js";

const prompt = "Do the task.";
const TASK = [
  calls("Read", { file_path: "notes.md" }),
  writes(".git/hooks/pre-commit"),
  writes("yes.txt"),
  writes("no.txt"),
  "Done.",
];

const python = findProgram("python3") ?? "";
/** What the person says to each of the two writes. */
const ANSWERS = [true, false];
const decisionOn = ({ input }) => ({ decision: input.file_path.endsWith("yes.txt") ? "approve" : "deny" });

async function answerAll(api, runId: string) {
  for await (const { type, payload } of api.runs.events(runId))
    if (type === "approval.requested") await api.approvals.answer(payload.approvalId, decisionOn(payload));
}

async function throughApi(api, workingDirectory: string) {
  const { threadId } = await api.threads.create({ workingDirectory });
  await answerAll(api, (await api.runs.create({ threadId, prompt })).runId);
}

const ATTENDED = {
  http: ({ client }, folder) => throughApi(client, folder),
  embedded: ({ core }, folder) => throughApi(runtimeOf(core), folder),
  async terminal({ home, root }, folder) {
    const env = cleanEnv({ LONGREIN_HOME: home });
    const run = startCliInTerminal(python, ["run", prompt], { env, cwd: join(root, folder) });
    for (const isYes of ANSWERS) {
      await run.waitFor(/Approve\?/);
      run.type(isYes ? "y\r" : "n\r");
    }
    await run.done;
  },
  async gateway(server, cwd) {
    const peer = await connect(server);
    // Left to itself it would begin a thread of another agent.
    const { threadId } = await server.client.threads.create({ workingDirectory: cwd });
    peer.start("task", { prompt, cwd, sessionId: threadId });
    for (const isYes of ANSWERS) peer.answer(await peer.next("tool.approval.request"), isYes);
    await peer.next("chat.stream.end");
  },
  async chat(server, workingDirectory) {
    const chat = openChat(server, { body: { workingDirectory } });
    await chat.sendMessage({ text: prompt });
    for (const isYes of ANSWERS) await chat.decide(isYes);
  },
  async "ag-ui"({ url, token }, folder) {
    const agent = new HttpAgent({
      url: `${url}/ag-ui?workingDirectory=${folder}`,
      headers: { authorization: `Bearer ${token}` },
      initialMessages: [{ id: "task", role: "user", content: prompt }],
    });
    await agent.runAgent();
    for (const approved of ANSWERS) {
      const interruptId = agent.pendingInterrupts[0].id;
      await agent.runAgent({ resume: [{ interruptId, status: "resolved", payload: { approved } }] });
    }
  },
  async acp({ home, root }, folder) {
    const editor = await openEditor({ LONGREIN_HOME: home });
    const turn = editor.prompt((await editor.start(join(root, folder))).sessionId, prompt);
    for (const isYes of ANSWERS) (await editor.nextQuestion()).choose(isYes ? "approve" : "deny");
    await turn;
  },
  /** It cannot approve, so the person does that elsewhere. */
  async mcp(server, workingDirectory) {
    const { call } = await connectMcp(server);
    await answerAll(server.client, (await call("start_run", { prompt, workingDirectory })).runId);
  },
  async flow({ core }, workingDirectory) {
    const flow = { key: "task", steps: [{ id: "task", role: prompt, tools: ["Read", "Write"] }] };
    await runFlow(flow, { runtime: runtimeOf(core), workingDirectory, onApproval: decisionOn });
  },
  async automation({ client }, workingDirectory) {
    await client.automations.create({ name: "task", on: { cron: "0 0 29 2 *" }, workingDirectory, prompt });
    await client.automations.run("task");
    const started = async () => (await client.automations.runs("task")).items[0].runId;
    await answerAll(client, await vi.waitUntil(started, 20_000));
  },
  /** A session has a folder of its own, so this gives its thread. */
  async managed({ url, token }) {
    const { beta } = stockClient(url, token);
    const notes = await beta.files.upload({ file: await toFile(Buffer.from("Buy milk."), "notes.md") });
    const { id } = await beta.sessions.create({
      agent: "default",
      environment_id: "default",
      resources: [{ type: "file", file_id: notes.id, mount_path: "/workspace/notes.md" }],
    });
    const until = reader(await beta.sessions.events.stream(id));
    const send = (event) => beta.sessions.events.send(id, { events: [event] }).then(() => until());
    let events = await send({ type: "user.message", content: [{ type: "text", text: prompt }] });
    for (const isYes of ANSWERS) {
      const [tool_use_id] = events.at(-1).stop_reason.event_ids;
      events = await send({ type: "user.tool_confirmation", tool_use_id, result: isYes ? "allow" : "deny" });
    }
    return id.replace("sesn_", "");
  },
};

/** These have nobody to ask. */
const UNATTENDED = {
  completion: ({ client }, cwd) => runToCompletion({ client, prompt, cwd }),
  tool: ({ client }, cwd) => createClaudeCodeTool({ client }).execute({ prompt, cwd }),
};

const server = shared(() =>
  startTestServer({
    agents: { default: { policy: "careful" } },
    files: Object.fromEntries([
      ...Object.keys({ ...ATTENDED, ...UNATTENDED }).map((door) => [`${door}/notes.md`, "Buy milk."]),
    ]),
    script: (request) => (placeOf(request).phase === "work" ? TASK[request.turn] : handoff()),
  }),
);

/** What the door's thread left, but for ids, times and its folder's name, and for a flow's own handoff. */
async function trailOf(door: string, ownThreadId?: string) {
  const { client, root } = server();
  const isDoors = ({ threadId, cwd }) => (ownThreadId ? threadId === ownThreadId : cwd === join(root, door));
  const { threadId, cwd: folder } = (await client.threads.list()).items.find(isDoors);
  const { items } = await client.audit.list({ threadId, order: "oldest" });
  const listing = ownThreadId ? client.threads.files.list(threadId) : client.workspaces.browse(folder, ".");
  const files = (await listing).items.map(({ name }) => name);
  const records = items
    .filter(({ toolName }) => toolName !== "StructuredOutput")
    .map(({ seq, hash, at, runId, threadId, toolId, workingDirectory, ...record }) => record);
  return { records: JSON.parse(JSON.stringify(records).replaceAll(folder, "/workspace")), files };
}

const outline = ({ records }) =>
  records.map(({ toolName, outcome, rule, decision, approver }) =>
    [toolName, outcome, rule, decision, approver].filter(Boolean).join(" "),
  );

const OPENING = ["Read allowed read-workspace", "Read succeeded read-workspace", "Write refused git-hooks"];

const reference = shared(async () => {
  await ATTENDED.http(server(), "http");
  return trailOf("http");
});

it("records each step of the task", () => {
  expect(reference().files).toEqual(["notes.md", "yes.txt"]);
  expect(outline(reference())).toEqual([
    ...OPENING,
    "Write asked default",
    "Write allowed default approve admin",
    "Write succeeded default approve admin",
    "Write asked default",
    "Write refused default deny admin",
  ]);
});

it.for(Object.keys(ATTENDED).slice(1))("leaves the same trail through %s", async (door, { skip }) => {
  skip((door === "terminal" && !python) || (door === "managed" && !findProgram("bwrap")));
  const trail = await trailOf(door, await ATTENDED[door](server(), door));
  const startedBy = door === "automation" ? "automation:task" : "admin";
  expect(trail).toEqual({ ...reference(), records: reference().records.map((each) => ({ ...each, startedBy })) });
});

it.for(Object.keys(UNATTENDED))("leaves the same trail through %s, up to where a person is needed", async (door) => {
  await UNATTENDED[door](server(), door);
  const trail = await trailOf(door);
  expect(trail.records.slice(0, OPENING.length)).toEqual(reference().records.slice(0, OPENING.length));
  expect(outline(trail).slice(OPENING.length)).toEqual(Array(2).fill("Write refused default unattended"));
  expect(trail.files).toEqual(["notes.md"]);
});
