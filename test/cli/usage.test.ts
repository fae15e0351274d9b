import { once } from "node:events";
import { createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { cliSetup, jsonLines, runCli } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { scratchFolder } from "../support/scratch.js";

it("prints its version", async () => {
  expect(await runCli(["--version"], { env: cleanEnv() })).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
});

it.each([
  [["frobnicate"], {}, /unknown command/],
  [["serve", "--port", "eighty"], {}, /whole number/],
  [["serve"], { ANTHROPIC_API_KEY: "" }, /ANTHROPIC_API_KEY/],
  [["serve"], { MAX_AGENT_TURNS: "many" }, /MAX_AGENT_TURNS/],
  [["run", "hello"], { ANTHROPIC_API_KEY: "" }, /ANTHROPIC_API_KEY/],
  [["run", " "], {}, /prompt is empty/],
  [["run", "hello", "--cwd", "nowhere"], {}, /no folder at .*nowhere/],
  [["run", "hello", "--cwd", ".."], { WORKSPACES_ROOT: "." }, /outside/],
  [["run", "hello", "--agent", "nobody"], {}, /nobody/],
  [["run", "hello", "--thread", "lost"], {}, /lost/],
  [["run", "hello", "--output-schema", "absent.json"], {}, /--output-schema absent\.json cannot be used/],
  [["run", "hello", "--timeout", "soon"], {}, /such as 90s/],
  [["policy", "replay", "absent.yaml"], {}, /absent\.yaml/],
])("exits with 2 and names the cause: %j %j", async (args, env, cause) => {
  const { options } = await cliSetup();
  const { code, stdout, stderr } = await runCli(args, { ...options, env: { ...options.env, ...env } });
  expect(stderr).toMatch(cause);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
});

it("names a port that is in use", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  const port = String(Object(taken.address()).port);
  const { code, stderr } = await runCli(["serve", "--port", port], (await cliSetup()).options);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(port) });
});

it("has a doctor that reports the engine and the sandbox, and never the key", async () => {
  const { model, options } = await cliSetup([], { config: { sandbox: { mode: "off" } } });
  const { code, stdout } = await runCli(["doctor", "--json"], options);
  const statuses = Object.fromEntries(jsonLines(stdout).map(({ check, status }) => [check, status]));
  expect(statuses).toMatchObject({ model: "ok", engine: "ok", sandbox: "warn", database: "ok" });
  expect(stdout).not.toContain(model.env.ANTHROPIC_API_KEY);
  expect(code).toBe(0);
});

it("has a doctor that points at a wrong setting", async () => {
  const cwd = scratchFolder({ "bad.yaml": "\nagnets: {}" });
  const { code, stdout } = await runCli(["doctor", "--config", "bad.yaml"], { cwd, env: cleanEnv() });
  expect({ code, stdout }).toEqual({ code: 2, stdout: expect.stringMatching(/fail +settings .*bad\.yaml:2/) });
});
