import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { runCli } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { scratchFolder, writeFiles } from "../support/scratch.js";
import { startTestServer } from "../support/server.js";

it("stores the manual's agent from a file, and a piped secret in a vault", async () => {
  const [, file] = /```yaml\n(# support.yaml\n.*?)```/s.exec(readFileSync("docs/agents.md", "utf8"));
  const cwd = scratchFolder({ "support.yaml": file, "bad.yaml": "name: bad\nmodle: opus\n" });
  const { home, client } = await startTestServer();
  const options = { cwd, env: cleanEnv({ LONGREIN_HOME: home }) };
  const longrein = (line: string, input?: string) => runCli(line.split(" "), { ...options, input });

  const [first, bad, vault] = await Promise.all(
    ["agent apply support.yaml", "environment apply bad.yaml", "vault create --user ana"].map((line) => longrein(line)),
  );
  expect(first.stdout).toMatch(/^support {2}Support {2}version 1/);
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining('bad.yaml:2: unknown key "modle"') });

  const vaultId = vault.stdout.trim();
  const [shown, added] = await Promise.all([
    longrein("agent show support"),
    longrein(`vault add ${vaultId} --variable KEY --host api.test`, "\ufeffsesame\r\n"),
  ]);
  expect(added.stdout).toMatch(/ {2}variable {2}KEY for api.test\n$/);
  writeFiles(cwd, { "again.yaml": `\ufeff${shown.stdout}description: Fixes #12\n`.replaceAll("\n", "\r\n") });
  await longrein("agent apply again.yaml");
  const [latest, earlier] = (await client.agents.versions("support")).items;
  expect(latest.definition).toEqual({ ...earlier.definition, description: "Fixes #12" });
});
