import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { runChaos } from "../bench/chaos/chaos.js";
import { faultsIn } from "../bench/chaos/checks/index.js";
import { requestFaults } from "../bench/chaos/checks/run.js";
import { readRequest } from "../bench/chaos/model.js";
import { hasBoxes } from "./box/support.js";

/** The rest each cost a server's start, or have a test of their own with a kill in it. */
const states = [
  "streaming",
  "tool",
  "pending",
  "resuming",
  "server in a box",
  "push",
  "client tool",
  "subagent",
  "apply",
  "firing",
];

describe.skipIf(process.platform !== "linux" || !hasBoxes)("a short chaos run", () => {
  let folder = "";
  let report = {};
  beforeAll(async () => {
    folder = realpathSync(mkdtempSync(join(tmpdir(), "chaos-")));
    report = await runChaos({ kills: states.length, states, seed: 1, lanes: 3, folder });
  }, 300_000);
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  it("breaks no promise", () => {
    expect(report.faults).toEqual([]);
  });

  it("kills the server and engines, once in each state", () => {
    expect(report.kills.map(({ state }) => state).sort()).toEqual(states.toSorted());
    expect(new Set(report.kills.map(({ victim }) => victim))).toEqual(new Set(["server", "engine"]));
  });

  const find = (run, type, act = "") =>
    run.log.find((event) => event.type === type && (event.payload.toolId ?? "").includes(act));
  const idOf = (run, act) => find(run, "ui.tool.call", `_${act}_`).payload.toolId;
  const repeat = (run, event) => run.log.splice(event.seq, 0, event);
  /** Whatever became of the call, and of its run, the record now says this. */
  const settle = (run, act, result) => {
    const toolId = idOf(run, act);
    const outcome = run.log.find(({ type, payload }) => /result|blocked/.test(type) && payload.toolId === toolId);
    Object.assign(outcome, { type: "ui.tool.result", payload: { toolId, isError: false, output: "", ...result } });
    run.log.at(-1).type = "run.completed";
  };
  const withCall = (act) => (each) => each.kind === "run" && find(each, "ui.tool.call", `_${act}_`);
  const spoils = (isWanted) => (fault, spoil) => {
    const evidence = structuredClone(report.evidence.find(isWanted));
    spoil(evidence);
    expect(faultsIn(evidence).join("\n")).toContain(fault);
  };

  const pushed = (run) => ({ branch: idOf(run, "push"), isStored: true });
  it.each([
    ["a gap", (run) => run.log.splice(2, 1)],
    ["is not the log's", (run) => Object.assign(run.seen[1].payload, { text: "other" })],
    ["does not end exactly once", (run) => repeat(run, run.log.at(-1))],
    ["did not complete", (run) => Object.assign(run.log.at(-1), { type: "run.cancelled" })],
    [
      "gave up after only 0 kills",
      (run) => Object.assign(run.log.at(-1), { type: "run.failed", payload: { code: "engine_crashed" }, at: "1970" }),
    ],
    ["the audit trail has", (run) => run.auditRecords--],
    ["ran 2 times", (run) => Object.assign(run, { markers: [idOf(run, "push"), idOf(run, "push")] })],
    ["succeeded without having run", (run) => settle(Object.assign(run, { markers: [] }), "push")],
    ["exactly one outcome", (run) => repeat(run, find(run, "ui.tool.result") ?? find(run, "ui.tool.blocked"))],
    ["was asked about 2 times", (run) => repeat(run, find(run, "approval.requested"))],
    ["again under a new id", (run) => run.markers.push(`${idOf(run, "push")}0`)],
    ["leaves out", (run) => run.sightings.push({ ...run.sightings[0], at: Date.now() })],
    ["has the rewound job0", (run) => run.sightings[0].jobs.unshift("job0")],
    ["pushed 2 times", (run) => Object.assign(run, { pushes: [pushed(run), pushed(run)] })],
    ["pushed without an approval", (run) => Object.assign(run, { pushes: [pushed(run)], answers: new Map() })],
    ["succeeded without having pushed", (run) => settle(Object.assign(run, { pushes: [] }), "push")],
  ])("would have reported of a run: %s", spoils(withCall("push")));

  it.each([
    ["handed to the client 2 times", (run) => repeat(run, find(run, "tool.requested"))],
    ["lost the client's result", (run) => settle(run, "client", { outcomeUnknown: true })],
  ])("would have reported of a client tool: %s", spoils(withCall("client")));

  it.each([
    [
      "lost the subagent's report",
      (run) => settle(run, withCall("agent")(run) ? "agent" : "helper", { outcomeUnknown: true }),
    ],
  ])(
    "would have reported of a subagent: %s",
    spoils((each) => withCall("agent")(each) || withCall("helper")(each)),
  );

  const LOSS = { type: "run.notice", payload: { message: "They were lost, because of a kill: serve.mjs" } };
  const loseServer = (run) => {
    settle(run, "serve");
    run.log = run.log.filter(({ type }) => type !== "run.notice");
    Object.assign(run, { sightings: [], server: { notedAt: 0, killedAt: 1 } });
  };
  it.each([
    ["ended, though its box's host lived", (run) => Object.assign(run, { server: {} })],
    ['its preview answers "no port"', (run) => Object.assign(run.server, { page: "no port" })],
    ["the person was not told", loseServer],
    ["times that its server was lost", (run) => run.log.splice(1, 0, LOSS, LOSS)],
    ["the model was not told", loseServer],
  ])(
    "would have reported of a server: %s",
    spoils((each) => each.server?.notedAt),
  );

  it.each([
    ["cost the person untracked.txt", ({ found }) => delete found["untracked.txt"]],
    ["1 files are not so, such as draft", ({ found }) => Object.assign(found, { draft: "" })],
    ["is on record as", (change) => Object.assign(change, { isRecorded: !change.isRecorded })],
    ["was answered, and is not on record", (change) => Object.assign(change, { isAnswered: true, isRecorded: false })],
    ["outlived the apply", (change) => Object.assign(change, { isRecorded: true, hasProcesses: true })],
  ])(
    "would have reported of a change to files: %s",
    spoils(({ kind }) => kind === "change"),
  );

  it.each([
    ["fired 2 times", ({ firings }) => firings.push(firings[0])],
    ["fired 0 times", ({ firings }) => firings.pop()],
    ["made 2 threads", (firing) => firing.threads++],
    ["and 2 runs", ({ runs }) => runs.push(runs[0])],
    ["answered with another firing", ({ receipts }) => receipts.push("another")],
    ["its firing is running", ({ firings }) => Object.assign(firings[0], { status: "running" })],
  ])(
    "would have reported of a firing: %s",
    spoils(({ kind }) => kind === "firing"),
  );
});

it("reports a request that the API would take, but that recovery has spoiled", () => {
  const prompt = { role: "user", content: "Please do job1." };
  const messages = [prompt, { role: "assistant", content: "No response requested." }, prompt];
  expect(readRequest({ body: { messages } }).flaws).toEqual([
    "the engine has spoken for the model",
    "a prompt is there twice (job1, job1)",
  ]);
});

describe("a result that the model was sent, and that the log calls unknown", () => {
  const toolId = "toolu_job1_0_free_0123456789ab";
  const event = (seq, type, payload) => ({ seq, type, payload, at: new Date(10 * seq).toISOString() });
  const unknown = event(2, "ui.tool.result", { toolId, isError: true, outcomeUnknown: true });
  const faults = (log, at) => {
    const sighting = { at, job: "job1", jobs: ["job1"], flaws: [], results: new Map([[toolId, { isError: false }]]) };
    return [...requestFaults({ job: "job1", log, earlier: [], sightings: [sighting] })];
  };

  it("is no fault if the kill took the request too", () => {
    expect(faults([unknown], 5)).toEqual([]);
  });

  it.each([
    ["the request came later", [unknown], 25],
    ["its answer was shown", [event(1, "ui.message.assistant.delta", {}), unknown], 5],
    ["its answer's call was taken up", [event(1, "ui.tool.call", {}), unknown], 5],
    ["the log has a known failure", [event(2, "ui.tool.result", { toolId, isError: true })], 5],
  ])("is a fault if %s", (_, log, at) => {
    expect(faults(log, at)).toEqual([`the model and the log disagree on the outcome of ${toolId}`]);
  });
});
