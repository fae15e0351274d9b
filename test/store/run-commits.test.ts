import { sql } from "kysely";
import { describe, expect, it } from "vitest";
import { verifyAudit } from "../../src/store/audit.js";
import { readEvents } from "../../src/store/events.js";
import { RunCommits } from "../../src/store/run-commits.js";
import { findRun, updateRun } from "../../src/store/runs.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { AWKWARD, addRun, addThread, auditEntry } from "./rows.js";

const databases = testDatabases();

async function addRuns({ db }, count: number) {
  const ids = [];
  while (ids.length < count) ids.push((await addRun(db, (await addThread(db)).id)).runId);
  return ids;
}

const commitOf = (id: string, seq = 0, more = {}) => ({
  claim: { id, epoch: 0, next_seq: seq },
  events: [{ seq, type: "run.notice", json: JSON.stringify(AWKWARD) }],
  audit: [auditEntry({ runId: id, toolId: `call-${seq}` })],
  changes: {},
  writes: [],
  durable: false,
  ...more,
});

describe.each(DIALECTS)("commits that share a transaction, on %s", (dialect) => {
  it("keep the chain whole between two processes, with each run's records in order", async () => {
    const open = await databases.newDatabase(dialect);
    const stores = [await open(), await open()];
    const { db } = stores[0];
    const ids = await addRuns(stores[0], 20);
    const workers = stores.map((store) => new RunCommits(store));
    await Promise.all(
      ids.map(async (id, index) => {
        for (let seq = 0; seq < 10; seq++) expect(await workers[index % 2].add(commitOf(id, seq))).toBe(true);
      }),
    );
    expect(await verifyAudit(db)).toMatchObject({ ok: true, records: 200 });
    const records = await db.selectFrom("audit").select(["run_id", "entry"]).orderBy("seq").execute();
    for (const id of ids) {
      const calls = records.filter(({ run_id }) => run_id === id).map(({ entry }) => JSON.parse(entry).toolId);
      expect(calls).toEqual((await readEvents(db, id, -1)).map(({ seq }) => `call-${seq}`));
    }
  });

  it("leave out a run that was taken over, and wait for the disk if one of them must", async () => {
    const store = await databases.newStore(dialect);
    const [first, plain, taken, behind, changed, takenAndChanged] = await addRuns(store, 6);
    for (const id of [taken, takenAndChanged]) await updateRun(store.db, id, { epoch: 1 });
    await updateRun(store.db, behind, { next_seq: 1 });
    const transactions = [];
    const transaction = (work, options) => transactions.push(options) && store.transaction(work, options);
    const commits = new RunCommits({ ...store, transaction });
    const changes = { status: "waiting" };
    const all = [
      commitOf(first),
      commitOf(plain, 0, { durable: true }),
      commitOf(taken, 0, { writes: [(trx) => updateRun(trx, taken, changes)] }),
      commitOf(behind),
      commitOf(changed, 0, { changes }),
      commitOf(takenAndChanged, 0, { changes }),
    ];

    expect(await Promise.all(all.map((each) => commits.add(each)))).toEqual([true, true, false, false, true, false]);
    expect(transactions).toEqual([{ durable: false }, { durable: true }]);
    expect(await findRun(store.db, changed)).toMatchObject({ status: "waiting", next_seq: 1 });
    expect(await findRun(store.db, taken)).toMatchObject({ status: "queued", next_seq: 0 });
    for (const table of ["events", "audit"]) {
      const rows = await store.db.selectFrom(table).select("run_id").execute();
      expect(rows.map(({ run_id }) => run_id).sort()).toEqual([first, plain, changed].sort());
    }
    // As after a connection that broke once the commit had gone through.
    expect([await commits.retry(all[1]), await commits.retry(all[2])]).toEqual([true, false]);
    expect(await verifyAudit(store.db)).toMatchObject({ ok: true, records: 3 });
  });

  it("fail only the run whose write was at fault", async () => {
    const store = await databases.newStore(dialect);
    const commits = new RunCommits(store);
    const writes = [(trx) => sql`select * from nowhere`.execute(trx)];
    const ids = await addRuns(store, 4);
    const all = ids.map((id, index) => commits.add(commitOf(id, 0, index === 2 ? { writes } : {})));
    const outcomes = (await Promise.allSettled(all)).map(({ value, reason }) => value ?? reason.message);
    expect(outcomes).toEqual([true, true, expect.stringContaining("nowhere"), true]);
    expect(await readEvents(store.db, ids[2], -1)).toEqual([]);
    expect(await verifyAudit(store.db)).toMatchObject({ ok: true, records: 3 });
  });
});
