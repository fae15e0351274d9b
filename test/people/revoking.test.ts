import { expect, it } from "vitest";
import { WRONG_TOKENS_PER_MINUTE, WrongTokens } from "../../src/server/wrong-tokens.js";
import { step } from "../flows/support.js";
import { jsonLines, runCli } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { shared } from "../support/lifetime.js";
import { startProvider } from "../support/people.js";
import { outcome, startTeam } from "../team/team.js";

const world = shared(async () => {
  const provider = await startProvider();
  const team = await startTeam({ script: () => ({ hang: true }), ...provider.settings({ engineers: ["run"] }) });
  const cli = (...args: string[]) => runCli(args, { cwd: team.root, env: cleanEnv({ LONGREIN_HOME: team.home }) });
  return { team, cli, signIn: (login: string) => provider.signIn(team.url, { login, groups: ["engineers"] }) };
});

it("offers to stop a revoked token's runs and flows, and stops nobody else's of that name", async () => {
  const { team, cli, signIn } = world();
  const [token, person] = [await team.member("ana@example.org", { scopes: ["run"] }), await signIn("ana")];
  const { threadId } = await team.client.threads.create({ workingDirectory: "." });
  // The first never ends, so the others stay queued.
  const runs = [];
  for (const { client } of [team, token, person, token])
    runs.push(await client.runs.create({ threadId, prompt: "Go." }));
  const { flowRunId } = await token.client.flows.start({
    flow: { key: "x", steps: [step("a"), step("b")] },
    workingDirectory: ".",
  });
  await expect.poll(async () => (await team.client.tokens.runs("ana@example.org")).items).toHaveLength(3);
  const cancelled = () =>
    Promise.all(runs.map(async ({ runId }) => (await team.client.runs.get(runId)).status === "cancelled"));

  expect((await cli("token", "revoke", "ana@example.org")).stderr).toMatch(
    /started 3 runs that will go on.*--stop-runs/,
  );
  expect(await cancelled()).toEqual([false, false, false, false]);
  expect((await cli("token", "revoke", "ana@example.org", "--stop-runs")).stdout).toContain("Stopped its 3 runs.");
  expect(await cancelled()).toEqual([false, true, false, true]);
  await expect
    .poll(async () => (await team.client.flows.getRun(flowRunId)).status, { timeout: 30_000 })
    .toBe("cancelled");

  expect((await cli("people", "remove", "Ana@example.org", "--stop-runs")).code).toBe(0);
  expect(await cancelled()).toEqual([false, true, true, true]);
  expect(await outcome(person.request("GET", "/info"))).toBe("401 session_expired");
  expect((await team.client.people.list()).items).toEqual([]);
  expect((await (await signIn("ana")).client.info()).caller.name).toBe("ana@example.org");
});

it("lists and ends sessions from the command line", async () => {
  const { cli, signIn } = world();
  const both = [await signIn("bo"), await signIn("bo")];
  const listed = jsonLines((await cli("session", "list", "--name", "bo@example.org", "--json")).stdout);
  expect(listed).toHaveLength(2);
  const { stdout } = await cli("session", "end", "--name", "bo@example.org");
  expect(stdout).toBe(listed.map(({ sessionId }) => `Ended ${sessionId}.\n`).join(""));
  for (const each of both) expect(await outcome(each.request("GET", "/info"))).toBe("401 session_expired");
});

it("throttles an address that guesses, at every door, and still takes each right token from it", async () => {
  const { team, signIn } = world();
  const { token } = await team.member("right", { scopes: ["read"] });
  const info = (held: string) => fetch(`${team.url}/info`, { headers: { authorization: `Bearer ${held}` } });
  const session = (held: string) =>
    fetch(`${team.url}/session`, { method: "POST", body: JSON.stringify({ token: held }) });
  for (let count = 0; count < WRONG_TOKENS_PER_MINUTE * 2; count++) {
    expect(await outcome(info(`lr_${count % WRONG_TOKENS_PER_MINUTE}`))).toBe("401 token_invalid");
  }
  const refused = await info("one more");
  expect(Number(refused.headers.get("retry-after"))).toBeGreaterThan(0);
  for (const each of [refused, session("another")]) expect(await outcome(each)).toBe("429 too_many_wrong_tokens");
  for (const right of [token, team.token])
    expect([await outcome(info(right)), await outcome(session(right))]).toEqual(["200", "204"]);
  expect(await outcome((await signIn("cy")).request("GET", "/info"))).toBe("200");
});

it("counts an IPv6 network as one address, and forgets after a minute", () => {
  const wrong = new WrongTokens(undefined);
  for (let host = 1; host <= WRONG_TOKENS_PER_MINUTE; host++) wrong.count(`t${host}`, `2001:db8::${host}`, 0);
  expect(() => wrong.count("t", "2001:db8:0:0:1::1", 59_000)).toThrow("Mend it");
  expect(() => wrong.count("t", "2001:db8:0:1::1", 59_000)).not.toThrow();
  expect(() => wrong.count("t", "2001:db8::1", 60_001)).not.toThrow();
});
