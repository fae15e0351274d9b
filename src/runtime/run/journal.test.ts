import { expect, it, onTestFinished } from "vitest";
import { addRun, addThread } from "../../../test/store/rows.js";
import { scratchFolder } from "../../../test/support/scratch.js";
import { LongreinError } from "../../protocol/errors.js";
import { RunCommits } from "../../store/run-commits.js";
import { describeRun, findRun } from "../../store/runs.js";
import { openSqlite } from "../../store/sqlite/index.js";
import { STORAGE_UNREACHABLE } from "../../store/store.js";
import { NOTHING_SPENT } from "../../util/spent.js";
import { EventHub } from "../event-hub.js";
import { Journal } from "./journal.js";
import { Recap } from "./recap.js";

it("counts a cost once when its commit went through and only the answer was lost", async () => {
  const store = await openSqlite(scratchFolder());
  onTestFinished(() => store.close());
  const thread = await addThread(store.db);
  const run = await findRun(store.db, (await addRun(store.db, thread.id)).runId);
  let commits = 0;
  const transaction = async (work) => {
    const result = await store.transaction(work);
    if (++commits === 1) throw new LongreinError("unavailable", STORAGE_UNREACHABLE, "The connection broke.");
    return result;
  };
  const hub = new EventHub(store, () => {});
  const context = {
    store,
    commits: new RunCommits({ ...store, transaction }),
    hub,
    closed: new AbortController().signal,
  };
  const journal = new Journal(context, run, thread, new Recap(), NOTHING_SPENT);

  journal.spend({ ...NOTHING_SPENT, costUsd: 0.02 });
  await journal.flush();
  expect(commits).toBe(2);
  expect((await describeRun(store.db, run.id)).costUsd).toBe(0.02);
});
