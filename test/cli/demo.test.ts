import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { defaultHome } from "../../src/runtime/settings/environment.js";
import { CLI, runCli, serveCli, startProcess } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

const testsPass = (cwd: string) => spawnSync(process.execPath, ["--test"], { cwd, env: cleanEnv() }).status === 0;

it("fixes a real failing test from a plain `longrein run`, and leaves nothing behind", async () => {
  const options = { cwd: scratchFolder(), env: cleanEnv() };
  const server = await serveCli(options, ["--demo-without-key"]);
  await server.waitFor(/scripted[\s\S]*ANTHROPIC_API_KEY/);
  const sample = (await server.client.info()).demo?.workingDirectory ?? "";
  expect(testsPass(sample)).toBe(false);

  const { code, stdout, stderr } = await runCli(["run", "Anything at all"], options);
  expect(stdout).toMatch(/^\[Scripted demo\][\s\S]*changelog was not approved/);
  expect(stderr).toMatch(/✗ Bash node --test[\s\S]*✓ Edit cart\.js[\s\S]*⊘ Read .*supplier-prices/);
  expect(code).toBe(0);
  expect(testsPass(sample)).toBe(true);

  const [, thread = ""] = /--thread (\S+)/.exec(stderr) ?? [];
  expect((await runCli(["run", "Thanks", "--thread", thread], options)).stdout).toContain("played my one script");

  server.child.kill("SIGINT");
  expect((await server.done).code).toBe(0);
  expect(existsSync(sample)).toBe(false);
  expect(readdirSync(defaultHome(options.env))).toEqual([]);
});

it.skipIf(!findProgram("curl"))("asks one approval without the sandbox, by the curl lines that it prints", async () => {
  const home = scratchFolder({ "longrein.yaml": "sandbox: { mode: off }" });
  const options = { cwd: scratchFolder(), env: cleanEnv({ LONGREIN_HOME: home, TMPDIR: scratchFolder() }) };
  const server = await serveCli(options, ["--demo"]);
  const [lines] = await server.waitFor(/api\(\)[\s\S]*\/events\n/);

  const curl = startProcess("sh", ["-c", lines], options);
  const [, approvalId = ""] = await curl.waitFor(/"approvalId":"([^"]+)"/);
  await server.client.approvals.answer(approvalId, { decision: "approve" });
  const { stdout } = await curl.done;

  expect(stdout.match(/"approval\.requested"/g)).toHaveLength(1);
  expect(stdout).toContain('"run.completed"');
  const sample = (await server.client.info()).workspacesRoot;
  expect(readFileSync(join(sample, "CHANGELOG.md"), "utf8")).toContain("Charge for every unit");
});

it("stops when the shell that npm started it in is ended", async () => {
  const script = '"$0" "$1" serve --demo-without-key --port 0; exit';
  const shell = startProcess("sh", ["-c", script, process.execPath, CLI], { cwd: scratchFolder(), env: cleanEnv() });
  await shell.waitFor(/real model/);
  shell.child.kill("SIGTERM");
  // The server shares the shell's pipes, which close only when it has gone too.
  expect((await shell.done).stderr).toContain("Stopping");
});
