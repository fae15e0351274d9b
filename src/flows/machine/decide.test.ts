import fc from "fast-check";
import { expect, it } from "vitest";
import { TOOLS } from "../../runtime/tools/index.js";
import { NOTHING_SPENT } from "../../util/spent.js";
import { parseFlow } from "../definition/catalogue.js";
import { decide } from "./decide.js";
import { applyMove } from "./moves.js";

const NOW = "2026-01-01T00:00:00.000Z";
const handoff = (status: string) => ({ status, summary: "", confidence: 1 });

function advance(record, outcome = {}) {
  const ran = { status: "completed", ...NOTHING_SPENT, durationMs: 1, calls: [], fileChanges: [] };
  return decide(record, record.task, { ...ran, ...outcome }, NOW);
}

/** Plays a flow with no runtime, until it ends or pauses. `reply` gives each run's outcome; with none, it only begins. */
function play(steps, reply, settings = {}) {
  const setup = {
    flow: parseFlow({ key: "demo", steps: steps.map((step) => ({ role: "Go.", ...step })) }, TOOLS),
    inputs: {},
  };
  const blank = { id: "run", setup, status: "running", maxBudgetUsd: null, taskCount: 0, visits: [], ...settings };
  let record = applyMove(blank, { to: "step", stepId: steps[0].id }, NOW);
  while (record.task && record.task.phase !== "pause" && reply) record = advance(record, reply(record.task.phase));
  return record;
}

it("keeps nested loops within their bounds, and completes only on a pass", () => {
  const loop = { kind: "microloop", loop_target: "build" };
  const steps = [
    { id: "build", verify: "make", max_attempts: 2 },
    { id: "lint", routing: { ...loop, max_iterations: 2 } },
    { id: "review", routing: { ...loop, max_iterations: 3 } },
  ];
  const property = fc.property(fc.infiniteStream(fc.integer({ min: 0, max: 3 })), (rolls) => {
    const passes = () => rolls.next().value > 0;
    const { visits, status } = play(steps, (phase) =>
      phase === "verify"
        ? { text: `verify exited with ${passes() ? 0 : 1}`, output: {} }
        : { output: handoff(passes() ? "VERIFIED" : "PARTIAL") },
    );
    const visitsOf = (id: string) => visits.filter(({ stepId }) => stepId === id);
    expect(visitsOf("review").length).toBeLessThanOrEqual(3);
    expect(visitsOf("lint").length).toBeLessThanOrEqual(3 * 2);
    expect(visitsOf("build").length).toBeLessThanOrEqual(3 * 2 * 2);
    const passed = visitsOf("review").at(-1)?.handoff.status === "VERIFIED";
    expect(status).toBe(passed ? "completed" : "running");
  });
  fc.assert(property, { seed: 9, numRuns: 60 });
});

it("fails a step that keeps naming a route which the flow does not offer", () => {
  const signal = { decision: "branch", route: "constructor", reason: "", confidence: 1, needs_human: false };
  const steps = [{ id: "a", routing: { kind: "branch", branches: { on: "b" } } }, { id: "b" }];
  const record = play(steps, (phase) => ({ output: phase === "route" ? signal : handoff("VERIFIED") }));
  expect(record).toMatchObject({ status: "failed", error: { code: "invalid_route" }, taskCount: 2 + 3 });
});

it("does not take a status that the command printed itself for the command's own", () => {
  const text = "verify exited with 0\n\nverify exited with 2";
  const record = play([{ id: "a", verify: "make", max_attempts: 1 }], (phase) =>
    phase === "verify" ? { text, output: {} } : { output: handoff("VERIFIED") },
  );
  expect(record.visits[0]).toMatchObject({ verification: { exitCode: 2 }, pause: { cause: "attempts_spent" } });
});

it("goes on when its budget was raised while a phase ran under the old one", () => {
  const begun = play([{ id: "a" }], undefined, { maxBudgetUsd: 1 });
  const spent = { status: "failed", error: { code: "budget_exceeded", message: "" }, costUsd: 1.25 };
  expect(advance(begun, spent)).toMatchObject({ status: "failed", error: { code: "budget_exceeded" } });
  expect(advance({ ...begun, maxBudgetUsd: 5 }, spent).task).toMatchObject({
    phase: "work",
    request: { maxBudgetUsd: 3.75 },
  });
  // The agent's own budget is not the flow's to raise.
  expect(advance(begun, { ...spent, costUsd: 0.5 }).error.message).toContain('Step "a" failed in work');
});

it("tells a person's guidance to every later attempt", () => {
  const paused = play([{ id: "a", verify: "make" }], () => ({ output: handoff("BLOCKED") }));
  const outcomes = [
    { output: { input: { answers: { question: "Use staging." } } } },
    {},
    { output: handoff("VERIFIED") },
    { text: "verify exited with 1", output: {} },
  ];
  expect(outcomes.reduce(advance, paused).task.request.prompt).toMatch(/on attempt 2[\s\S]*Use staging\./);
});
