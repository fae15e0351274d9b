import { describe, expect, it } from "vitest";
import { createClient } from "../../src/client/index.js";
import { fireSchedules } from "../../src/extensions/automations/clock.js";
import { listFirings } from "../../src/extensions/automations/firings.js";
import { declareFileAutomations, planned, updateAutomation } from "../../src/extensions/automations/records.js";
import { loadSettings } from "../../src/runtime/settings/index.js";
import { cliSetup, jsonLines, runCli, serveCli } from "../support/cli.js";
import { DIALECTS, testDatabases } from "../support/databases.js";
import { hasPostgres } from "../support/postgres.js";
import { scratchFolder } from "../support/scratch.js";
import { deliver, SECRET, SOON, signed, untilFirings } from "./support.js";

const databases = testDatabases();
const work = { workingDirectory: ".", prompt: "Tidy up." };

function settingsWith(yaml: string) {
  const home = scratchFolder({ "longrein.yaml": yaml });
  return loadSettings({ home, cwd: scratchFolder(), env: { HOOK: SECRET } });
}

it.each([
  ['cron: "61 3 * * *"', /:6: automations.nightly.on.cron: "61 3 \* \* \*" is no cron line \(Invalid value for minute/],
  ['cron: "0 3 * *"', /:6: .*is no cron line/],
  ['cron: "0 0 0 1 1 * 2099"', /:6: .*is no cron line/],
  ["cron: 2099-01-01T00:00:00", /:6: .*is no cron line/],
  ['cron: "0 0 30 2 *"', /:6: .*never comes/],
  ['cron: "0 3 * * *"\n      timezone: Europe/Olso', /:7: .*"Europe\/Olso" is no time zone/],
  ['cron: "0 3 * * *"\n      label: bug', /:7: .*goes with forge/],
  ["webhook: { secretEnv: UNSET }", /:6: .*UNSET is not set/],
  ["webhook: {}", /:6: .*name the variable/],
  ["forge: https://git.example.org/team/shop", /:6: .*no repository on a forge/],
  ["forge: https://git.example.org/team/shop\n      mention: false", /:7: .*Write mentions/],
  ["timezone: UTC", /:[56]: .*give one of/],
])("refuses %s with its line", (on, message) => {
  const yaml = `automations:\n  nightly:\n    workingDirectory: .\n    prompt: Go.\n    on:\n      ${on}\n`;
  expect(() => settingsWith(yaml)).toThrow(message);
});

describe.each(DIALECTS)("the clock, on %s", (dialect) => {
  /** Looks at the schedule at each of these times, twice at once, and gives what it has fired, the oldest first. */
  async function fired(fields, from: string, ...times: string[]) {
    const all = { ...work, overlap: "allow", ...fields };
    const store = await databases.newStore(dialect);
    const keeper = { store, settings: settingsWith(JSON.stringify({ automations: { a: all } })) };
    await declareFileAutomations(keeper, "server");
    await updateAutomation(store.db, "file-a", planned(all, new Date(from)));
    for (const time of times) {
      await Promise.all([1, 2].map(() => fireSchedules(keeper, new Date(time))));
      await store.db
        .updateTable("firings")
        .set({ phase: "running", status: "running" })
        .where("phase", "=", "pending")
        .execute();
    }
    const { items } = await listFirings(store.db, "file-a", { limit: 100 });
    return items
      .toReversed()
      .map(({ firedAt, status }) => `${firedAt.slice(5, 16)}${status === "running" ? "" : ` ${status}`}`);
  }
  const night = { on: { cron: "30 2 * * *", timezone: "Europe/Oslo" } };
  const hourly = { on: { cron: "0 * * * *" } };
  const quarters = (day: string) =>
    Array.from({ length: 12 }, (_, n) => new Date(Date.parse(day) + n * 900_000).toISOString());

  it("fires once on the night that has no 2:30, and once on the night that has two", async () => {
    expect(await fired(night, "2026-03-28T12:00Z", ...quarters("2026-03-29"))).toEqual(["03-29T01:00"]);
    expect(await fired(night, "2026-10-24T12:00Z", ...quarters("2026-10-25"))).toEqual(["10-25T00:30"]);
  });

  it("repeats no time when the clock is set back, and goes on after it was far ahead", async () => {
    const times = ["01:00", "02:00", "00:10", "01:00", "02:00", "03:00"].map((time) => `2026-05-01T${time}Z`);
    expect(await fired(hourly, "2026-05-01T00:30Z", ...times)).toEqual(["05-01T01:00", "05-01T02:00", "05-01T03:00"]);
    expect(
      await fired(hourly, "2026-05-01T00:30Z", "2026-12-01T00:00Z", "2026-05-01T01:40Z", "2026-05-01T02:00Z"),
    ).toEqual(["05-01T01:00 missed", "05-01T02:00", "12-01T00:00"]);
  });

  it("makes up for an outage once, or not at all, and skips a time that overlaps", async () => {
    const outage = ["2026-05-01T00:30Z", "2026-05-03T07:20Z", "2026-05-03T08:00Z"] as const;
    expect(await fired(hourly, ...outage)).toEqual(["05-01T01:00 missed", "05-03T07:00", "05-03T08:00"]);
    expect(await fired({ ...hourly, catchUp: false }, ...outage)).toEqual(["05-01T01:00 missed", "05-03T08:00"]);
    expect(await fired({ ...hourly, overlap: undefined }, ...outage)).toEqual([
      "05-01T01:00 missed",
      "05-03T07:00",
      "05-03T08:00 skipped",
    ]);
  });
});

it.skipIf(!hasPostgres)(
  "fires each time and each delivery once on two servers, one of which is killed",
  { timeout: 180_000 },
  async () => {
    const automations = {
      often: { ...work, on: { cron: "* * * * * *" }, overlap: "allow" },
      alerts: { ...work, on: { webhook: { secretEnv: "HOOK" } } },
    };
    const { options } = await cliSetup(() => "Done.");
    const token = "cluster-token-0123456789";
    const shared = {
      LONGREIN_DATABASE_URL: await databases.newUrl(),
      LONGREIN_CHECKPOINTS_PATH: scratchFolder(),
      LONGREIN_TOKEN: token,
      HOOK: SECRET,
    };
    // With no worker, runs stay queued: all that is started can be counted, and costs the test no engine.
    const serve = () => {
      const home = scratchFolder({ "longrein.yaml": JSON.stringify({ automations }) });
      return serveCli({ ...options, env: { ...options.env, ...shared, LONGREIN_HOME: home } }, ["--no-worker"]);
    };
    const servers = await Promise.all([serve(), serve()]);
    const client = createClient({ baseUrl: servers[1].url, token });
    const firings = async () => (await client.automations.runs("often", { limit: 200 })).items;
    const started = async () => (await firings()).filter(({ runId }) => runId);

    const answers = await Promise.all(
      [...servers, ...servers].map(({ url }) => deliver(url, "alerts", signed("{}", { id: "one" }))),
    );
    expect(answers.sort()).toEqual(["202 accepted", ...Array(3).fill("202 repeated")]);
    await expect.poll(async () => (await started()).length, SOON).toBeGreaterThanOrEqual(3);
    servers[0].child.kill("SIGKILL");
    const killedAt = new Date().toISOString();
    await expect
      .poll(async () => (await firings()).filter(({ firedAt }) => firedAt > killedAt).length, SOON)
      .toBeGreaterThanOrEqual(2);
    await client.automations.pause("often");
    await untilFirings(client, "alerts", "queued");

    // A firing that the dead server held is taken over, and may by then have its thread.
    const threads = async () =>
      (await client.threads.list({ limit: 200 })).items.map(({ metadata }) => metadata.firingId).sort();
    const expected = async () =>
      [...(await started()), ...(await client.automations.runs("alerts")).items].map(({ firingId }) => firingId).sort();
    await expect.poll(async () => `${await threads()}` === `${await expected()}`, SOON).toBe(true);
    const times = (await firings()).map(({ firedAt }) => firedAt);
    expect(times).toEqual([...new Set(times)].sort().reverse());
    expect(times.filter((time) => !time.endsWith(".000Z"))).toEqual([]);
    for (const { threadId } of await started()) expect((await client.threads.runs(threadId)).items).toHaveLength(1);
  },
);

it("is kept from the command line, and a server then fires it", { timeout: 120_000 }, async () => {
  const { options, model } = await cliSetup(() => "Done.");
  const cli = (...args: string[]) => runCli(["automation", ...args], options);
  const wrong = await cli("create", "nightly", "--cron", "0 3 * * *", "--timezone", "Oslo", "--prompt", "Go.");
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining('"Oslo" is no time zone') });
  const made = await cli("create", "nightly", "--cron", "0 3 * * *", "--timezone", "Asia/Kolkata", "--prompt", "Go.");
  expect(made).toMatchObject({
    stdout: expect.stringMatching(/next \S+T21:30:00/),
    stderr: expect.stringContaining("No server"),
  });
  await cli("run", "nightly");

  const { client } = await serveCli(options);
  const [{ threadId }] = await untilFirings(client, "nightly", "completed");
  expect(model.requests.map(({ prompt }) => prompt)).toEqual(["Go."]);
  const [runs, updated] = await Promise.all([cli("runs", "nightly"), cli("update", "nightly", "--webhook", "--json")]);
  expect(runs.stdout).toContain(`completed  manual by admin  ${threadId}`);
  expect(jsonLines(updated.stdout)).toMatchObject([
    { on: { webhook: {} }, prompt: "Go.", nextTimes: [], secret: expect.any(String) },
  ]);
});
