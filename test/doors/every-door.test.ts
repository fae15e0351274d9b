// One task goes through each door. A door only translates, so the audit trail must not show which it was.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { HttpAgent } from "@ag-ui/client";
import { expect, it } from "vitest";
import { createClaudeCodeTool, runToCompletion } from "../../src/ai/index.js";
import { runFlow } from "../../src/flows/index.js";
import { runtimeOf } from "../../src/runtime/runtime.js";
import { handoff, placeOf } from "../flows/support.js";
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
  calls("Read", { file_path: "../neighbour.md" }),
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
      ["neighbour.md", "Not yours."],
      ...Object.keys({ ...ATTENDED, ...UNATTENDED }).map((door) => [`${door}/notes.md`, "Buy milk."]),
    ]),
    script: (request) => (placeOf(request).phase === "work" ? TASK[request.turn] : handoff()),
  }),
);

/** What the door's thread left, but for ids, times and its folder's name, and for a flow's own handoff. */
async function trailOf(door: string) {
  const { client, root } = server();
  const folder = join(root, door);
  const { items } = await client.audit.list({ order: "oldest", limit: 200 });
  const records = items
    .filter(({ workingDirectory, toolName }) => workingDirectory === folder && toolName !== "StructuredOutput")
    .map(({ seq, hash, at, runId, threadId, toolId, ...record }) => record);
  return { records: JSON.parse(JSON.stringify(records).replaceAll(folder, "FOLDER")), files: readdirSync(folder) };
}

const outline = ({ records }) =>
  records.map(({ toolName, outcome, rule, decision, approver }) =>
    [toolName, outcome, rule, decision, approver].filter(Boolean).join(" "),
  );

const READS = ["Read allowed read-workspace", "Read succeeded read-workspace", "Read refused outside-workspace"];

const reference = shared(async () => {
  await ATTENDED.http(server(), "http");
  return trailOf("http");
});

it("records each step of the task", () => {
  expect(reference().files).toEqual(["notes.md", "yes.txt"]);
  expect(outline(reference())).toEqual([
    ...READS,
    "Write asked default",
    "Write allowed default approve admin",
    "Write succeeded default approve admin",
    "Write asked default",
    "Write refused default deny admin",
  ]);
});

it.for(Object.keys(ATTENDED).slice(1))("leaves the same trail through %s", async (door, { skip }) => {
  skip(door === "terminal" && !python);
  await ATTENDED[door](server(), door);
  expect(await trailOf(door)).toEqual(reference());
});

it.for(Object.keys(UNATTENDED))("leaves the same trail through %s, up to where a person is needed", async (door) => {
  await UNATTENDED[door](server(), door);
  const trail = await trailOf(door);
  expect(trail.records.slice(0, READS.length)).toEqual(reference().records.slice(0, READS.length));
  expect(outline(trail).slice(READS.length)).toEqual(Array(2).fill("Write refused default unattended"));
  expect(trail.files).toEqual(["notes.md"]);
});
