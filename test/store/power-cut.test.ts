import { execFileSync } from "node:child_process";
import { existsSync, readlinkSync, realpathSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { openReadOnly } from "../../src/store/sqlite/index.js";
import { testDatabases } from "../support/databases.js";
import { hasPostgres, queryPostgres } from "../support/postgres.js";
import { bash, calls, startRuntime } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";

const databases = testDatabases();
const SLOW_DISK_MS = 150;
const options = [
  { label: "Red", description: "Warm" },
  { label: "Blue", description: "Cold" },
];
const script = [
  bash("touch ran"),
  bash("touch refused"),
  calls("AskUserQuestion", { questions: [{ question: "Which?", header: "Colour", multiSelect: false, options }] }),
  calls("look_up", {}),
  { text: [..."Streamed."], chunkDelayMs: 5 },
];

function start(more = {}) {
  const rules = "extends: standard\nrules:\n  - { pattern: Bash, tier: confirm }\n";
  const policy = join(scratchFolder({ "policy.yaml": rules }), "policy.yaml");
  const clientTools = [{ name: "look_up", description: "Looks it up.", inputSchema: { type: "object" } }];
  return startRuntime(script, { agents: { default: { policy, clientTools } }, ...more });
}

/** Gives each kind of answer, and calls `acknowledged` with how many there have been. */
async function answerAll(world, acknowledged = (_count: number) => {}) {
  const { approvals, runs } = world.runtime;
  const { runId } = await world.start("Go.");
  const answers = [
    { decision: "approve" },
    { decision: "deny" },
    { decision: "approve", answers: { "Which?": "Red" } },
  ];
  for (const [index, answer] of answers.entries()) {
    await approvals.answer((await world.next(runId, "approval.requested", index + 1)).approvalId, answer);
    acknowledged(index + 1);
  }
  await runs.sendToolResult(runId, { toolId: (await world.next(runId, "tool.requested")).toolId, output: "Found." });
  acknowledged(4);
  const run = await world.finish(runId);
  expect(run.status).toBe("completed");
  expect(run.of("ui.message.assistant.delta").length).toBeGreaterThan(5);
}

/** A slow disk, which keeps only what had been written when a sync of the database's log began. */
async function watchDisk(home: string, onSynced: (kept) => void, fault?: Error) {
  const handle = await open(import.meta.filename);
  await handle.close();
  const prototype = Object.getPrototypeOf(handle);
  const { datasync } = prototype;
  const spy = vi.spyOn(prototype, "datasync").mockImplementation(async function () {
    if (readlinkSync(`/proc/self/fd/${this.fd}`) !== join(realpathSync(home), "longrein.db-wal"))
      return datasync.call(this);
    if (fault) throw fault;
    const copy = scratchFolder();
    // In another process, since closing the database's file would release this one's locks.
    execFileSync("cp", [join(home, "longrein.db"), join(home, "longrein.db-wal"), copy]);
    const database = openReadOnly(copy);
    const count = (from: string) => database.prepare(`select count(*) as count from ${from}`).get().count;
    const kept = {
      starts: count("events where type = 'ui.tool.call.start'"),
      answers: count("approvals where status != 'pending'"),
    };
    database.close();
    await Promise.all([datasync.call(this), sleep(SLOW_DISK_MS)]);
    onSynced(kept);
  });
  onTestFinished(() => spy.mockRestore());
}

it.runIf(process.platform === "linux")("on SQLite, syncs each start and answer first, and nothing else", async () => {
  const world = await start();
  const syncs = [];
  await watchDisk(world.home, (kept) => syncs.push({ ...kept, hasRun: existsSync(join(world.workspace, "ran")) }));

  await answerAll(world, (count) => expect(Math.max(...syncs.map(({ answers }) => answers))).toBe(count));
  expect(syncs.find(({ starts }) => starts === 1)).toMatchObject({ hasRun: false });
  expect(syncs.at(-1)).toEqual({ starts: 3, answers: 4, hasRun: true });
  expect(syncs).toHaveLength(3 + 4);
});

it.runIf(process.platform === "linux")("does not run a tool whose start the disk refused", async () => {
  const world = await startRuntime([calls("Write", { file_path: "ran", content: "" }), "Done."]);
  await watchDisk(world.home, () => {}, Object.assign(new Error("EIO: i/o error, fdatasync"), { code: "EIO" }));
  expect(await world.run("Go.")).toMatchObject({ status: "failed", error: { code: "storage_failed" } });
  expect(existsSync(join(world.workspace, "ran"))).toBe(false);
});

it.runIf(hasPostgres)("on a Postgres that does not wait for the disk, makes each start and answer wait", async () => {
  const databaseUrl = await databases.newUrl();
  await queryPostgres(databaseUrl, `alter database ${databaseUrl.split("/").at(-1)} set synchronous_commit = off`);
  const world = await start({ databaseUrl });
  // A deferred trigger runs as its transaction commits.
  await queryPostgres(
    databaseUrl,
    `create table commits (what text, setting text);
    create function note() returns trigger language plpgsql as $$ begin
      insert into commits values (to_jsonb(new) ->> tg_argv[0], current_setting('synchronous_commit'));
      return null;
    end $$;
    create constraint trigger noted after insert on events initially deferred for each row execute function note('type');
    create constraint trigger noted after update on approvals initially deferred for each row execute function note('status')`,
  );

  await answerAll(world);
  const rows = await queryPostgres(databaseUrl, "select what, array_agg(distinct setting) from commits group by what");
  expect(Object.fromEntries(rows.map(Object.values))).toMatchObject({
    "ui.tool.call.start": ["on"],
    "tool.requested": ["on"],
    approved: ["on"],
    denied: ["on"],
    "ui.message.assistant.delta": ["off"],
  });
});
