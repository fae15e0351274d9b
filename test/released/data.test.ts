// What a release stored opens whole, and its unfinished work goes on. Never record a release again to pass these tests:
// if one fails, the change needs a migration. The two functions below make the only edits to the data.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { hasSandbox, scriptedModel } from "../support/engine.js";
import { scratchFolder } from "../support/scratch.js";
import { obey } from "./acts.js";
import { answerOf } from "./answers.js";
import { type Place, query, serve, startOutside } from "./installation.js";
import { isAtLeast, ROOT, releases, unpack } from "./releases.js";
import { chaptersOf } from "./story.js";

const databases = testDatabases();

/** The outside services have another port now, and no time has passed for what was waiting. */
async function bringToToday(place: Place, version: string, host: string) {
  const since02 = (...names: string[]) => (isAtLeast(version, "0.2.0") ? names : []);
  let story = readFileSync(join(place.folder, "story.json"), "utf8");
  async function replace(from: string, to: string, columns: string[]) {
    story = story.replaceAll(from, to);
    for (const [table, column] of columns.map((name) => name.split(".")))
      await query(place, `update ${table} set ${column} = replace(${column}, '${from}', '${to}')`);
  }

  const oldHost = JSON.parse(story).host;
  const settings = join(place.folder, "home/longrein.yaml");
  writeFileSync(settings, readFileSync(settings, "utf8").replaceAll(oldHost, host));
  await replace(oldHost, host, ["webhook_deliveries.url", ...since02("notification_channels.target")]);

  for (const table of ["webhook_deliveries", ...since02("notices", "trace_batches")])
    await query(place, `update ${table} set due_at = '${new Date().toISOString()}'`);
  const tomorrow = new Date(Date.now() + 86_400_000).toISOString();
  for (const table of ["approvals where status = 'pending'", ...since02("sessions")]) {
    const columns = ["approvals.expires_at", "approvals.request", "events.json", ...since02("sessions.expires_at")];
    for (const { expires_at } of await query(place, `select expires_at from ${table}`))
      await replace(expires_at, tomorrow, columns);
  }
  return JSON.parse(story);
}

/** Longrein knows a folder by its inode and its time of birth, and unpacking gives it others. */
async function adoptFolders(place: Place, version: string) {
  const statOf = (path: string) => statSync(path.replace("/srv", place.folder), { bigint: true });
  const records = join(place.folder, "home/workspaces");
  for (const file of readdirSync(records).map((name) => join(records, name))) {
    const record = JSON.parse(readFileSync(file, "utf8"));
    const { ino, birthtimeNs } = statOf(record.path);
    writeFileSync(file, JSON.stringify({ ...record, identity: `${ino}:${birthtimeNs}` }));
  }
  if (!isAtLeast(version, "0.2.0")) return;
  for (const { id, folder, record } of await query(place, "select id, folder, record from file_steps")) {
    const [from, to] = [JSON.parse(record).identity, `born ${statOf(folder).birthtimeNs}`];
    if (from)
      await query(place, `update file_steps set record = replace(record, '${from}', '${to}') where id = '${id}'`);
  }
}

/** Version 0.1.0 left the runs that spent nothing out of its usage, which was wrong. Tokens and cost must be as they were. */
function expectSameUsage(now, released) {
  const spent = ({ items }) => items.filter(({ costUsd }) => costUsd > 0).map(({ runs, ...row }) => row);
  expect.soft(spent(now)).toMatchObject(spent(released));
}

describe.skipIf(process.platform !== "linux" || !hasSandbox()).each(releases())("the data of %s", (version) => {
  it.for(DIALECTS)("opens whole on %s, and its work goes on", { timeout: 240_000 }, async (dialect) => {
    const place = {
      folder: scratchFolder(),
      databaseUrl: dialect === "postgres" ? await databases.newUrl() : undefined,
    };
    unpack(version, dialect, place.folder);
    if (place.databaseUrl) await query(place, readFileSync(join(place.folder, "postgres.sql"), "utf8"));
    const { host, received, close } = await startOutside(200);
    onTestFinished(close);
    const { written, answers } = await bringToToday(place, version, host);
    await adoptFolders(place, version);
    const model = await scriptedModel(obey);
    const server = await serve(ROOT, place, host, model.env);
    onTestFinished(server.stop);

    for (const [path, answer] of Object.entries(answers)) {
      const now = await answerOf(server, path);
      if (version === "0.1.0" && path.startsWith("/usage")) expectSameUsage(now, answer);
      else expect.soft({ answer: now }, path).toMatchObject({ answer });
    }

    const seen = { requests: model.requests, received };
    const goOn = ([name, chapter]) =>
      expect.soft(chapter.goOn(server, written[name], seen), name).resolves.toBeUndefined();
    await Promise.all(chaptersOf(version).map(goOn));

    const audit = await server.client.audit.verify();
    expect(audit.ok).toBe(true);
    expect(audit.head).not.toBe(answers["/audit/verify"].head);
    expect(await server.call("GET /audit/export")).toContain(answers["/audit/verify"].head);
    expect(server.output()).not.toMatch(/"level":"error"/);
  });
});
