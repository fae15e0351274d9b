// Limits that only a long flow run reaches, tried on the flow's state machine with no engine.

import { parseFlow } from "../../src/flows/definition/catalogue.js";
import { decide, type Outcome } from "../../src/flows/machine/decide.js";
import { applyMove } from "../../src/flows/machine/moves.js";
import { workPrompt } from "../../src/flows/machine/prompts.js";
import type { StepVisit } from "../../src/protocol/flows.js";
import { TOOLS } from "../../src/runtime/tools/index.js";
import type { FlowRecord } from "../../src/store/flows.js";
import { NOTHING_SPENT } from "../../src/util/spent.js";
import { type Case, kept, times, x } from "./case.js";

const NOW = "2026-01-01T00:00:00.000Z";
const HANDOFF = { status: "VERIFIED", summary: "Done.", confidence: 1 };
const RAN: Outcome = {
  status: "completed",
  text: "",
  output: HANDOFF,
  error: null,
  ...NOTHING_SPENT,
  durationMs: 1,
  calls: [],
  fileChanges: [],
};

/** Plays a flow to its end, and gives its record and the prompt of its last step. */
function play(steps: object[], reply: (record: FlowRecord) => Partial<Outcome>): FlowRecord & { prompt: string } {
  const flow = parseFlow({ key: "a", steps: steps.map((step, i) => ({ id: `s${i}`, role: "Work.", ...step })) }, TOOLS);
  const blank: FlowRecord = {
    ...{ id: "a", workspace: "/", agent: "default", version: 0, owner: null, createdAt: NOW, endedAt: null },
    ...{ error: null, maxBudgetUsd: null, unattended: true, cancelRequested: false, taskCount: 0, task: null },
    setup: { flow, inputs: {}, actor: { name: "admin", scopes: ["admin"] } },
    status: "running",
    visits: [],
  };
  let [record, prompt] = [applyMove(blank, { to: "step", stepId: "s0" }, NOW), ""];
  while (record.task) {
    if (record.task.phase === "work") prompt = record.task.request.prompt;
    record = decide(record, record.task, { ...RAN, ...reply(record) }, NOW);
  }
  return { ...record, prompt };
}

/** Twenty steps, of which the last sends the flow back until it has taken `count`. */
function loop(count: number): string {
  const last = { routing: { kind: "microloop", loop_target: "s0", max_iterations: 100 } };
  const { error } = play([...times(19, () => ({})), last], ({ visits }) => ({
    output: { ...HANDOFF, status: visits.length % 20 === 0 && visits.length < count ? "PARTIAL" : "VERIFIED" },
  }));
  return error?.message ?? "200";
}

function changing(count: number): ReturnType<typeof play> {
  return play([{}, {}], () => ({ fileChanges: times(count, (i) => ({ path: `${i}`, status: "added" })) }));
}

/** The prompt of a step that has paused this often, and had a full answer each time. */
function guided(pauses: number): string {
  const record = play([{}], () => ({}));
  const [step, visit] = [record.setup.flow.steps[0], record.visits[0]];
  if (!step || !visit) return "The flow took no step.";
  const paused: StepVisit = {
    ...visit,
    pause: { cause: "blocked", reason: "", answer: x(9900) },
    routing: visit.routing && { ...visit.routing, decision: "loop" },
  };
  return `200 ${workPrompt({ ...record, visits: times(pauses, () => paused) }, step, visit)}`;
}

// biome-ignore format: one case a line
export const FLOW_MACHINE: Case[] = [
  ["flow: steps taken", 1000, 2000, /has run 1000 steps/, async (n) => loop(n)],
  ["flow: file changes", 5000, 250_000, /Kept 5000\./, async (n) => kept(changing(n).visits[0]?.fileChanges.length ?? 0, n)],
  ["flow: guidance", 5, 500, /characters left out/, async (n) => guided(n)],
  ["flow: files named", 100, 5000, /and 4900 more/, async (n) => `200 ${changing(n).prompt}`],
  ["flow: handoffs in a prompt", 10, 100, /characters left out/, async (n) => `200 ${play(times(n, () => ({})), () => ({ output: { ...HANDOFF, notes_for_next_step: x(20_000) } })).prompt}`],
];
