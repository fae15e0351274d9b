import { CompiledQuery } from "kysely";
import { expect, it } from "vitest";
import { sessionsBehind } from "../../src/extensions/managed/store/sessions.js";
import { searchMemories } from "../../src/extensions/memory/search.js";
import { listMemories } from "../../src/extensions/memory/store/memories.js";
import { storeMemory } from "../../src/extensions/memory/write.js";
import { nextStaleThread } from "../../src/extensions/retention/queries.js";
import { unfinishedRunsOf } from "../../src/store/erasure.js";
import { grantPlaces, tenantsHeldBack } from "../../src/store/places.js";
import { countQueuedRuns, runsNeedingWork } from "../../src/store/runs.js";
import { busyThreads, listThreads } from "../../src/store/threads.js";
import { overdueWaits } from "../../src/store/waits.js";
import { testDatabases } from "../support/databases.js";

const databases = testDatabases();

/** How SQLite goes about the queries of `work`. It keeps no statistics here, so its plans are the same at any size. */
async function planOf(db, work) {
  const queries = [];
  const watched = db.withPlugin({
    transformQuery({ node, queryId }) {
      queries.push(db.getExecutor().compileQuery(node, queryId));
      return node;
    },
    transformResult: async ({ result }) => result,
  });
  await work(watched);
  const steps = [];
  for (const { sql, parameters } of queries.filter((query) => query.sql.startsWith("select")))
    steps.push(...(await db.executeQuery(CompiledQuery.raw(`explain query plan ${sql}`, parameters))).rows);
  return steps.map(({ detail }) => detail).join("\n");
}

it("reads a page of threads from the index of its narrowest filter", async () => {
  const { db } = await databases.newStore("sqlite");
  for (const [index, filter, visibility = {}] of [
    ["activity", {}],
    ["tenant", { agent: "a" }, { tenant: "t" }],
    ["tenant", { tenant: "t", owner: "o" }],
    ["user_alone", { userId: "u", agent: "a" }, { tenant: "t" }],
    ["owner", { owner: "o", agent: "a" }],
    ["agent", { agent: "a" }],
  ]) {
    const plan = await planOf(db, (watched) => listThreads(watched, { limit: 50, ...filter }, visibility));
    expect(plan).toContain(`threads USING INDEX threads_by_${index}`);
    expect(plan).not.toContain("TEMP B-TREE");
  }
});

it("goes through no idle thread or finished run in what it does by the clock, or for each run", async () => {
  const { db } = await databases.newStore("sqlite");
  const tenant = "t";
  for (const work of [
    runsNeedingWork,
    overdueWaits,
    tenantsHeldBack,
    busyThreads,
    sessionsBehind,
    (watched) => grantPlaces(watched, tenant, 2),
    (watched) => countQueuedRuns(watched, tenant),
    (watched) => unfinishedRunsOf(watched, { tenant }),
    (watched) => nextStaleThread(watched, "2020"),
  ]) {
    const plan = await planOf(db, work);
    expect(plan).toMatch(/USING/);
    expect(plan).not.toMatch(/SCAN (threads|approvals|runs(?! USING .*runs_(unfinished|held_back)))|threads_by_tenant/);
  }
});

it("goes through no other user's memories to search, list or add to one's", async () => {
  const store = await databases.newStore("sqlite");
  const owner = { agent: "a", userId: "u" };
  await storeMemory(store.db, owner, "Likes green tea.", "fact");
  for (const work of [
    (db) => searchMemories({ ...store, db }, owner, { query: "tea", limit: 5 }),
    (db) => listMemories(db, { ...owner, limit: 50 }, {}),
    (db) => storeMemory(db, owner, "Likes green tea.", "fact"),
  ]) {
    const plan = await planOf(store.db, work);
    expect(plan).toContain("agent=? AND user_id=?");
    expect(plan).not.toMatch(/SCAN memories|memories_by_tenant|TEMP B-TREE/);
  }
});
