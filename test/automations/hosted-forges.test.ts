import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { mentionsIn } from "../../src/extensions/automations/events.js";
import { openCore } from "../../src/runtime/open-core.js";
import { startServer } from "../../src/server/index.js";
import { playing, step } from "../flows/support.js";
import { testDatabases } from "../support/databases.js";
import { INIT, shell } from "../support/git.js";
import { startProvider } from "../support/people.js";
import { hasPostgres } from "../support/postgres.js";
import { calls } from "../support/runtime.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/server.js";
import { HOOK_SECRET, startHostedForge } from "./hosted-forges.js";
import { deliver, SOON, untilFirings } from "./support.js";

const databases = testDatabases();

/** GitLab's has two servers on Postgres, and its deliveries go to each in turn. */
async function setUp(kind: "github" | "gitlab", script, fields = {}, files = {}, { env = {}, ...options } = {}) {
  const forge = await startHostedForge(kind);
  const on = { forge: `${forge.url}/${forge.path}`, label: "longrein", secretEnv: "HOOK" };
  const databaseUrl = kind === "gitlab" && hasPostgres ? await databases.newUrl() : undefined;
  const server = await startTestServer({
    ...options,
    databaseUrl,
    script,
    files: { "shop/a.txt": "A\n", ...files },
    env: { HOOK: HOOK_SECRET, FORGE_TOKEN: forge.token, ...env },
    forges: [{ kind, url: forge.url, tokenEnv: "FORGE_TOKEN" }],
    automations: { issues: { on, workingDirectory: "shop", prompt: "Fix it.", pullRequest: true, ...fields } },
  });
  const urls = [server.url];
  if (databaseUrl) {
    const core = await openCore({ ...server.settings, home: scratchFolder() }, { server: true, worker: false });
    const second = await startServer(core);
    onTestFinished(() => second.close().then(() => core.close()));
    urls.push(second.url);
  }
  let sent = 0;
  shell(join(server.root, "shop"), `${INIT}; git push -q ${forge.bare} main; git remote add origin ${on.forge}.git`);
  return {
    forge,
    server,
    ...server,
    events: forge.events,
    send: (init: RequestInit) => deliver(urls[sent++ % urls.length], "issues", init),
  };
}

let files = 0;
const writing = ({ prompt, turn }) =>
  turn === 0 && !prompt.includes("Why?")
    ? calls("Write", { file_path: `${++files}.txt`, content: "Done\n" })
    : "Done, @longrein.\n/close";

describe.each(["github", "gitlab"] as const)("with a mock of %s", { timeout: 120_000 }, (kind) => {
  it("goes from a label to a pull request and on, through an outage, a restart and a lost answer", async () => {
    const { forge, events, send, server, client, model } = await setUp(kind, writing);
    expect(await send(events.label("ann", 10, { secret: "another" }))).toBe("401 signature_invalid");
    expect(await send(events.label("ann", 10, { at: new Date(Date.now() - 4 * 86_400_000) }))).toBe(
      "401 delivery_stale",
    );
    expect(await send(events.label("ann", 10, { name: "bug" }))).toBe("202 ignored");
    await send(events.label("visitor", 11));

    Object.assign(forge.faults, { isDown: true, losesAnswers: 1 });
    const labelled = events.label("ann", 10);
    expect([await send(labelled), await send(labelled)]).toEqual(["202 accepted", "202 repeated"]);
    const last = async () => (await client.automations.get("issues")).lastRun;
    await expect.poll(last, SOON).toMatchObject({ status: "pending", problem: { code: "forge_unavailable" } });
    await server.restart(() => Object.assign(forge.faults, { isDown: false }));
    await expect.poll(() => forge.comments, SOON).toHaveLength(1);
    await expect.poll(last, SOON).toMatchObject({ status: "completed", problem: null });
    expect(forge.said(10)).toEqual([`Opened ${(await last()).pullRequestUrl}`]);
    const [{ branch }] = forge.pulls;

    await send(labelled);
    await send(events.review("ann", 1, "a.txt", "Rename this."));
    await expect.poll(() => forge.said(1), SOON).toEqual([`Done, @longrein.\n${kind === "gitlab" ? "\\" : ""}/close`]);
    expect(model.requests.at(-1).prompt).toMatch(/"Rename this.",\s+"file": "a.txt"/);
    // Its own comment, as if a person's account had been used for it.
    expect(await send(events.reply("ann", 1, forge.comments.at(-1).body))).toBe("202 ignored");
    await send(events.failure(forge.tip("main")));
    await send(events.failure(forge.tip(branch)));
    await expect.poll(() => forge.said(1), SOON).toHaveLength(2);
    expect(model.requests.at(-1).prompt).toContain("unit");
    expect(forge.git(`rev-list --count main..${branch}`)).toBe("3");

    await send(events.comment("ann", 10, "@someone, look."));
    await send(events.comment("ann", 10, "Why? @Shop-Bot"));
    await expect.poll(() => forge.said(10), SOON).toHaveLength(2);
    const firings = await untilFirings(client, "issues", ...Array(4).fill("completed"));
    expect([new Set(firings.map(({ threadId }) => threadId)).size, forge.pulls.length, forge.said(11)]).toEqual([
      1,
      1,
      [],
    ]);
  });
});

it("opens a flow's pull request, and leaves off fixing checks that go on failing", { timeout: 120_000 }, async () => {
  const flow = playing({ "fix.work": (request) => writing(request) });
  const script = (request) => (request.prompt.startsWith("Fix the failed") ? writing(request) : flow(request));
  const file = {
    "shop/.longrein/flows/fix.yaml": JSON.stringify({ key: "fix", steps: [step("fix", { tools: ["Write"] })] }),
  };
  const { forge, events, send, model } = await setUp("github", script, { prompt: undefined, flow: "fix" }, file);
  await send(events.label("ann", 10));
  await expect.poll(() => forge.said(10), SOON).toEqual([`Opened ${forge.url}/team/shop/pull/1`]);
  expect([forge.pulls[0].title, model.requests[0].prompt]).toEqual([
    "Issue 10",
    expect.stringContaining("delivery: Work on issue #10"),
  ]);
  for (const count of [1, 2, 3, 4]) {
    await send(events.failure(forge.tip(forge.pulls[0].branch)));
    await expect.poll(() => forge.said(1), SOON).toHaveLength(count);
  }
  expect(forge.said(1)[3]).toContain("after 3 tries in a row");
  expect(forge.git(`rev-list --count main..${forge.pulls[0].branch}`)).toBe("4");
});

it("takes comments on a pull request that a token opened, but not on a person's own", {
  timeout: 120_000,
}, async () => {
  const provider = await startProvider();
  const settings = provider.settings({ staff: ["run", "approve"] });
  const { forge, events, send, server, client } = await setUp("github", () => "Because.", {}, {}, settings);
  async function propose({ threads, pullRequests }) {
    const { threadId, cwd } = await threads.create({ workingDirectory: "shop", isolation: "branch", title: "Add" });
    await threads.get(threadId, { ready: true });
    shell(cwd, "echo B > b.txt");
    return { threadId, ...(await pullRequests.open(threadId)) };
  }
  const personal = await propose((await provider.signIn(server.url, { login: "ana", groups: ["staff"] })).client);
  expect(await send(events.reply("ann", personal.number, "What was said here?"))).toBe("202 accepted");
  await expect.poll(() => server.core.store.db.selectFrom("firings").select("id").execute(), SOON).toEqual([]);

  const { threadId, number } = await propose(client);
  await send(events.reply("ann", number, "Why?"));
  expect(await untilFirings(client, "issues", "completed")).toMatchObject([{ threadId }]);
  await expect.poll(() => forge.said(number), SOON).toEqual(["Because."]);
});

it.each([
  ["@Longrein, and (@shop-bot).", ["longrein", "shop-bot"]],
  ["Thanks @longrein.", ["longrein"]],
  ["me@longrein.org @longrein/team https://x.org/@longrein @longrein-two", ["longrein-two"]],
  ["> @longrein said\r\n`@longrein`\n```\n@longrein\n```\n@ann\n~~~\n@longrein", ["ann"]],
])("finds the names that %j calls", (text, names) => expect(mentionsIn(text)).toEqual(names));
