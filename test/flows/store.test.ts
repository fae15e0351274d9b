import { expect, it } from "vitest";
import { commit } from "../../src/flows/commit.js";
import { parseFlow } from "../../src/flows/definition/catalogue.js";
import { applyMove } from "../../src/flows/machine/moves.js";
import { TOOLS } from "../../src/runtime/tools/index.js";
import { findFlowRun, listFlowRuns, unfinishedFlowRuns } from "../../src/store/flows.js";
import { now } from "../../src/store/schema.js";
import { listThreads } from "../../src/store/threads.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { step } from "./support.js";

const databases = testDatabases();

it.each(DIALECTS)("on %s, stores one of two states that were decided from the same version", async (dialect) => {
  const store = await databases.newStore(dialect);
  const { db } = store;
  const flow = parseFlow({ key: "demo", steps: [step("one", { role: "A NUL: \0" }), step("two")] }, TOOLS);
  const place = {
    id: "run",
    workspace: "/app",
    agent: "default",
    version: 0,
    owner: null,
    createdAt: now(),
    endedAt: null,
  };
  const blank = {
    ...place,
    setup: { flow, inputs: {}, actor: { name: "ada" } },
    status: "running",
    maxBudgetUsd: null,
    taskCount: 0,
    visits: [],
  };
  const first = applyMove(blank, { to: "step", stepId: "one" }, now());
  const begun = await commit(store, first);
  expect(await commit(store, first)).toBeUndefined();

  const next = applyMove(begun, { to: "step", stepId: "two" }, now());
  const saved = (await Promise.all([commit(store, next), commit(store, next)])).filter(Boolean);
  expect(saved).toEqual([await findFlowRun(db, "run")]);
  expect((await listThreads(db, { limit: 10 }, {})).items).toHaveLength(2);
  expect(await unfinishedFlowRuns(db)).toMatchObject([{ id: "run" }]);
  expect((await listFlowRuns(db, { limit: 1 }, { workspaces: ["/app"] })).items).toMatchObject([{ stepId: "two" }]);
  expect((await listFlowRuns(db, { limit: 1 }, { agents: ["careful"] })).items).toEqual([]);
});
