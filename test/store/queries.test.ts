import { runSessionStoreConformance } from "@anthropic-ai/claude-agent-sdk/testing";
import { sql } from "kysely";
import { describe, expect, it } from "vitest";
import { addDelivery, DELIVERIES, dueDeliveries } from "../../src/extensions/webhooks/deliveries.js";
import { toolLabel } from "../../src/protocol/tool-labels.js";
import { appendAudit, listAudit, verifyAudit } from "../../src/store/audit.js";
import { insertEvents, readEvents } from "../../src/store/events.js";
import { deleteSpareSteps, findStep, insertStep, stepsOfOthers, stepsOfThread } from "../../src/store/file-steps.js";
import { findKey, saveKey } from "../../src/store/idempotency.js";
import { completeRecords } from "../../src/store/migrations/007-records.js";
import { addModelColumns } from "../../src/store/migrations/010-patience.js";
import { SCHEMA_VERSION } from "../../src/store/migrations/index.js";
import { prepared } from "../../src/store/prepared.js";
import { removeRewind, rewindsOf, saveRewind } from "../../src/store/rewinds.js";
import * as runs from "../../src/store/runs.js";
import { now } from "../../src/store/schema.js";
import { addSpending, costToday, summariseSpending } from "../../src/store/spending.js";
import { addSteer, closeSteering, readSteers } from "../../src/store/steers.js";
import { deleteThread, describeThread, listThreads } from "../../src/store/threads.js";
import { Transcripts } from "../../src/store/transcripts.js";
import * as approvals from "../../src/store/waits.js";
import { NOTHING_SPENT } from "../../src/util/spent.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { AWKWARD, addRun, addThread, auditEntry } from "./rows.js";

const databases = testDatabases();
const several = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, n) => make(n));

describe.each(DIALECTS)("the store on %s", (dialect) => {
  async function withRun() {
    const store = await databases.newStore(dialect);
    const { id: threadId } = await addThread(store.db);
    const { runId } = await addRun(store.db, threadId);
    return { store, db: store.db, threadId, runId, row: () => runs.findRun(store.db, runId) };
  }

  it("builds a prepared query once for each set of names, and runs it with each call's values where it is asked", async () => {
    const { store, db, threadId } = await withRun();
    let builds = 0;
    const change = prepared((db, { id, ...changes }) => {
      builds++;
      return db.updateTable("threads").set(changes).where("id", "=", id).returning(["title", "run_count"]);
    });
    const rowAfter = async (where, changes) => (await change(where, { id: threadId, ...changes })).rows[0];
    expect(await rowAfter(db, { title: "'; --", run_count: 7 })).toEqual({ title: "'; --", run_count: 7 });
    expect(await rowAfter(db, { title: null, run_count: undefined })).toEqual({ title: null, run_count: 7 });
    const undone = store.transaction(async (trx) => Promise.reject(await rowAfter(trx, { title: "b", run_count: 8 })));
    await expect(undone).rejects.toEqual({ title: "b", run_count: 8 });
    expect(await rowAfter(db, { title: "c" })).toEqual({ title: "c", run_count: 7 });
    expect(builds).toBe(2);
  });

  it("pages through threads, each once, and searches them literally in any letter case", async () => {
    const { db } = await databases.newStore(dialect);
    const titles = ["Émile", "100% done", "100 done", "a_b", "axb"];
    for (const title of titles) await addThread(db, { title });
    const seen = [];
    for (let cursor: string | undefined | null; cursor !== null; ) {
      const page = await listThreads(db, { limit: 2, cursor }, {});
      seen.push(...page.items.map(({ title }) => title));
      cursor = page.nextCursor;
    }
    expect(seen.sort()).toEqual(titles.toSorted());
    const found = async (filter: object) =>
      (await listThreads(db, { limit: 9, ...filter }, {})).items.map(({ title }) => title);
    for (const [search, title] of Object.entries({ éMILE: "Émile", "0%": "100% done", a_b: "a_b" }))
      expect(await found({ search })).toEqual([title]);
    expect(await found({ agent: "no\0ne" })).toEqual([]);
  });

  it("shows a limited caller its own folders and agents, and not a folder with a longer name", async () => {
    const { db } = await databases.newStore(dialect);
    for (const workspace of ["/srv/é🐎", "/srv/é🐎/sub", "/srv/é🐎2"]) await addThread(db, { workspace });
    const visible = async (visibility: object) =>
      (await listThreads(db, { limit: 9 }, visibility)).items.map((thread) => thread.workingDirectory).sort();
    expect(await visible({ workspaces: ["/srv/é🐎"], agents: ["default"] })).toEqual(["/srv/é🐎", "/srv/é🐎/sub"]);
    expect(await visible({ agents: [] })).toEqual([]);
  });

  it("keeps any text, and a long log in order, until the thread is deleted", async () => {
    const { db, threadId, runId } = await withRun();
    const events = several(600, (seq) => ({ seq, type: "run.notice" as const, json: JSON.stringify([seq, AWKWARD]) }));
    await insertEvents(db, runId, events);
    expect(await readEvents(db, runId, 399)).toEqual(events.slice(400));
    expect((await runs.listRuns(db, threadId, { limit: 1 })).items).toMatchObject([{ prompt: AWKWARD }]);
    await deleteThread(db, threadId);
    expect([await runs.findRun(db, runId), await readEvents(db, runId, -1)]).toEqual([undefined, []]);
  });

  it("keeps nothing of a transaction that fails", async () => {
    const { store, db, threadId } = await withRun();
    const twice = store.transaction(async (trx) => {
      await addRun(trx, threadId, 2);
      await addRun(trx, threadId, 2);
    });
    await expect(twice).rejects.toThrow(/unique/i);
    expect(await runs.countQueuedRuns(db)).toBe(1);
  });

  it("gives a run to one of those who claim it, and shuts out its earlier owner", async () => {
    const { db, threadId, row } = await withRun();
    const seen = await row();
    const claims = (await Promise.all(several(5, (n) => runs.claimRun(db, seen, `worker-${n}`)))).filter(Boolean);
    expect(claims).toMatchObject([{ epoch: 1, crashes: 0 }]);
    const heir = await runs.claimRun(db, claims[0], "heir");
    expect(heir).toMatchObject({ epoch: 2, crashes: 1 });
    expect(await runs.updateClaimedRun(db, claims[0], { next_seq: 1 })).toBe(false);
    expect(await runs.updateClaimedRun(db, heir, { next_seq: 1 })).toBe(true);
    await addRun(db, threadId, 2, "asker");
    expect(await runs.lastOwner(db, threadId)).toBe("heir");
  });

  it("lets one answer settle an approval, which wakes its parked run and nothing behind it", async () => {
    const { store, db, threadId, runId } = await withRun();
    await addRun(db, threadId, 2, "behind");
    await runs.updateRun(db, runId, { status: "waiting" });
    await approvals.insertWait(db, runId, threadId, { shown: { approvalId: "a1", expiresAt: now() } });
    expect(await runs.runsNeedingWork(db)).toEqual([]);

    const [pending] = await approvals.overdueWaits(db);
    const answer = (by: string) =>
      store.transaction((trx) =>
        approvals.settleWait(trx, pending, { status: "approved", by, rememberedKey: AWKWARD }),
      );
    const [winner, ...others] = (await Promise.all(["ada", "bo", "cy"].map(answer))).filter(Boolean);
    expect(others).toEqual([]);
    expect(await approvals.rememberedBy(db, threadId, AWKWARD)).toBe(winner.resolvedBy);
    expect((await approvals.listApprovals(db, { limit: 9, status: "approved" }, {})).items).toHaveLength(1);
    expect(await runs.runsNeedingWork(db)).toEqual([{ thread_id: threadId, owner: null, active: 0 }]);
  });

  it("keeps the waits for client tools out of the approvals", async () => {
    const { db, runId, threadId } = await withRun();
    const shown = { approvalId: "w1", toolId: "call", expiresAt: now() };
    await approvals.insertWait(db, runId, threadId, { shown, handedOver: {} });
    expect(await approvals.findResultWait(db, runId, "call")).toMatchObject({ id: "w1" });
    expect(await approvals.pendingResultWaits(db, runId)).toHaveLength(1);
    expect((await approvals.listApprovals(db, { limit: 9 }, {})).items).toEqual([]);
  });

  it("takes steering messages until the run has answered them all", async () => {
    const { store, db, runId } = await withRun();
    const steer = () => store.transaction((trx) => addSteer(trx, runId, { text: AWKWARD }));
    await Promise.all([steer(), steer()]);
    expect(await readSteers(db, runId, 1)).toMatchObject([{ text: AWKWARD }]);
    expect([await closeSteering(db, runId, 1), await closeSteering(db, runId, 2), await steer()]).toEqual([
      false,
      true,
      false,
    ]);
  });

  it("gives an idempotency key, and a webhook's attempt, to one taker", async () => {
    const { db, runId } = await withRun();
    const key = { key: "k", request_hash: "h", run_id: runId };
    expect((await Promise.all(several(3, () => saveKey(db, key)))).sort()).toEqual([false, false, true]);
    expect(await findKey(db, "k")).toEqual(key);
    await addDelivery(db, { url: "hook", body: "{}", tenant: null, user_id: null });
    const [due] = await dueDeliveries(db, ["hook"], 9);
    const claims = await Promise.all(several(2, () => DELIVERIES.reschedule(db, due, 1, 60_000)));
    expect(claims.sort()).toEqual([false, true]);
    expect(await dueDeliveries(db, ["hook"], 9)).toEqual([]);
  });

  it("adds up spending as numbers, past 32 bits", async () => {
    const { db, threadId, runId } = await withRun();
    const spender = { run_id: runId, thread_id: threadId, agent: "default", workspace: "/srv/app", user_id: "ann" };
    const amount = { usage: { ...NOTHING_SPENT.usage, inputTokens: 3e9 }, costUsd: 0.25 };
    await Promise.all(several(2, () => addSpending(db, spender, amount)));
    const total = { usage: { inputTokens: 6e9 }, costUsd: 0.5 };
    expect(await runs.describeRun(db, runId)).toMatchObject(total);
    expect([await costToday(db, { agent: "default" }), await costToday(db, { agent: "other" })]).toEqual([0.5, 0]);
    expect(await describeThread(db, threadId)).toMatchObject({ status: "queued", costUsd: 0.5 });
    for (const groupBy of ["day", "agent", "thread"] as const)
      expect(await summariseSpending(db, { groupBy }, {})).toMatchObject([{ runs: 1, ...total }]);
    expect(await summariseSpending(db, { groupBy: "day", userId: "ann" }, {})).toHaveLength(1);
    expect(await summariseSpending(db, { groupBy: "day", userId: "bo" }, {})).toEqual([]);
  });

  it("finds audit records by their approver, and by a tool's name or label", async () => {
    const { db } = await databases.newStore(dialect);
    const tools = ["mcp__reachy__nod", "mcp__longrein__ListDir", "SandboxNetworkAccess", "Bash"];
    await appendAudit(db, [...tools.map((toolName) => auditEntry({ toolName })), auditEntry({ approver: "ann" })]);
    const found = async (filter) =>
      (await listAudit(db, { limit: 9, order: "oldest", ...filter }, {})).items.map(({ seq }) => seq);
    const typed = [tools[0], ...tools.map(toolLabel), "bash", "Ba"];
    expect(await Promise.all(typed.map((toolName) => found({ toolName })))).toEqual([
      [1],
      [1],
      [2],
      [3],
      [4, 5],
      [4, 5],
      [],
    ]);
    expect(await found({ approver: "ann" })).toEqual([5]);
  });

  it("gives the records of an earlier format their approver, their user and their unbilled runs", async () => {
    const { db } = await databases.newStore(dialect);
    await addRun(db, (await addThread(db, { user_id: "ann" })).id);
    await appendAudit(db, [auditEntry({ input: { approver: "bo" } }), auditEntry({ approver: "ann" })]);
    const undone = [
      "drop index audit_by_approver",
      "alter table audit drop column approver",
      "alter table spending drop column user_id",
      "alter table spending drop column unpriced_tokens",
      "alter table runs drop column resume_at",
    ];
    for (const statement of [...undone, "update runs set next_seq = 3"]) await sql.raw(statement).execute(db);
    await completeRecords(db);
    await addModelColumns(db);
    expect(await verifyAudit(db)).toMatchObject({ ok: true, records: 2 });
    expect((await listAudit(db, { limit: 9, order: "oldest", approver: "ann" }, {})).items).toMatchObject([{ seq: 2 }]);
    expect(await summariseSpending(db, { groupBy: "day", userId: "ann" }, {})).toMatchObject([{ runs: 1, costUsd: 0 }]);
  });

  it("keeps steps in order, finds those that others made nearby, and drops them once they explain nothing", async () => {
    const { db, threadId } = await withRun();
    const other = (await addThread(db)).id;
    const add = (id: string, thread_id: string, folder: string, [began_at, ended_at]: string) =>
      insertStep(db, { id, thread_id, run_id: null, folder, began_at, ended_at, step: { by: "command" } });
    for (const id of ["second", "first", "second"]) await add(id, threadId, "/w/app", "35");
    const others = { above: "/w", below: "/w/app/lib", beside: "/w/app2" };
    for (const [id, folder] of Object.entries(others)) await add(id, other, folder, "46");
    await add("later", other, "/w/app", "67");
    const ids = (rows) => rows.map(({ id }) => id);
    const nearby = async () => ids(await stepsOfOthers(db, threadId, "/w/app", { from: "3", to: "5" })).sort();
    expect([ids(await stepsOfThread(db, threadId)), await nearby()]).toEqual([
      ["second", "first"],
      ["above", "below"],
    ]);

    await deleteThread(db, other);
    await deleteSpareSteps(db);
    expect([await nearby(), await findStep(db, "beside"), await findStep(db, "later")]).toEqual([
      ["above", "below"],
      undefined,
      undefined,
    ]);
    await deleteThread(db, threadId);
    await deleteSpareSteps(db);
    expect(await db.selectFrom("file_steps").selectAll().execute()).toEqual([]);
  });

  it("continues a transcript from the start of another, through a repair too", async () => {
    const { db, threadId } = await withRun();
    const transcripts = new Transcripts(db);
    const key = (sessionId: string) => ({ projectKey: threadId, sessionId });
    const entries = (ids: string) => [...ids].map((uuid) => ({ type: "user", uuid }));
    await transcripts.append(key("one"), entries("abc"));
    await transcripts.continueFrom(key("one"), 2, "two");
    await transcripts.append(key("two"), entries("bde"));
    await transcripts.replace(key("two"), entries("abdf"));
    await transcripts.continueFrom(key("two"), 3, "three");
    await transcripts.continueFrom(key("three"), 1, "four");
    const loaded = await Promise.all(["one", "two", "three", "four"].map((id) => transcripts.load(key(id))));
    expect(loaded).toEqual(["abc", "abdf", "abd", "a"].map(entries));
  });

  it("records a rewind, and its undoing", async () => {
    const { db, runId, row } = await withRun();
    const record = { runIds: [runId] };
    await saveRewind(db, await row(), record);
    expect([await rewindsOf(db, (await row()).thread_id), (await row()).rewound]).toEqual([[record], 1]);
    await removeRewind(db, runId, record);
    expect([await rewindsOf(db, (await row()).thread_id), (await row()).rewound]).toEqual([[], 0]);
  });

  it.each([
    ["update audit set entry = replace(entry, 'admin', 'other') where seq = 4", "Record 4 was changed."],
    ["update audit set outcome = 'refused' where seq = 4", "Record 4 was changed."],
    ["delete from audit where seq = 4", "Record 4 is missing."],
    ["delete from audit where seq = 12", "Record 12 is missing."],
  ])("chains the audit of writers at once, and notices: %s", async (tampering, message) => {
    const store = await databases.newStore(dialect);
    await Promise.all(
      several(6, () =>
        store.transaction((trx) =>
          appendAudit(
            trx,
            several(2, () => auditEntry()),
          ),
        ),
      ),
    );
    expect(await verifyAudit(store.db)).toMatchObject({ ok: true, records: 12 });
    const page = await listAudit(store.db, { limit: 1, order: "newest", cursor: "5", toolName: "Bash" }, {});
    expect(page.items).toMatchObject([{ seq: 4, input: { command: AWKWARD } }]);
    await sql.raw(tampering).execute(store.db);
    expect(await verifyAudit(store.db)).toMatchObject({ ok: false, problem: { message } });
  });

  it("refuses a database from a newer release, and leaves it untouched", async () => {
    const open = await databases.newDatabase(dialect);
    const { db } = await open();
    await sql`update migrations set version = ${SCHEMA_VERSION + 1} where version = ${SCHEMA_VERSION}`.execute(db);
    await sql`drop table webhook_deliveries`.execute(db);
    const state = async () => [await db.introspection.getTables(), await sql`select * from migrations`.execute(db)];
    const before = await state();
    await expect(open()).rejects.toMatchObject({ kind: "invalid", code: "database_too_new" });
    expect(await state()).toEqual(before);
  });

  describe("as the Agent SDK's session store", () => {
    runSessionStoreConformance(async () => new Transcripts((await databases.newStore(dialect)).db), { test: it });
  });
});
