import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { CLI, serveCli, startProcess } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

it.skipIf(!findProgram("curl"))("asks one approval without the sandbox, by the curl lines that it prints", async () => {
  const home = scratchFolder({ "longrein.yaml": "sandbox: { mode: off }" });
  const options = { cwd: scratchFolder(), env: cleanEnv({ LONGREIN_HOME: home, TMPDIR: scratchFolder() }) };
  const server = await serveCli(options, ["--demo"]);
  await server.waitFor(/leaves out the preview/);
  const [lines] = await server.waitFor(/api\(\)[\s\S]*\/events\n/);

  const curl = startProcess("sh", ["-c", lines], options);
  const [, approvalId = ""] = await curl.waitFor(/"approvalId":"([^"]+)"/);
  await server.client.approvals.answer(approvalId, { decision: "approve" });
  const { stdout } = await curl.done;

  expect(stdout.match(/"approval\.requested"/g)).toHaveLength(1);
  expect(stdout).toContain('"run.completed"');
  expect(stdout).not.toContain('"command":"node server.js');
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
