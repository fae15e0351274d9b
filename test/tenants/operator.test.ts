import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { createClient } from "../../src/client/index.js";
import { button, chromiumPath, expectSound, openUi, PHONE, visit } from "../support/browser.js";
import { runCli } from "../support/cli.js";
import { cleanEnv } from "../support/engine.js";
import { startTestServer } from "../support/server.js";

const manual = readFileSync("docs/tenants.md", "utf8");

async function work(url: string, token: string) {
  const client = createClient({ baseUrl: url, token });
  const { threadId } = await client.threads.create({ workingDirectory: ".", userId: "ana" });
  await client.runs.wait((await client.runs.create({ threadId, prompt: "Hello" })).runId);
  return threadId;
}

it("takes a tenant through the manual's commands, under the manual's settings", async () => {
  const settings = parse(/```yaml\n(.*?)```/s.exec(manual)[1]);
  const { url, home, root, client } = await startTestServer({ script: ["Done."], ...settings });
  const longrein = (line: string) =>
    runCli(line.split(" ").slice(1), { cwd: root, env: cleanEnv({ LONGREIN_HOME: home }) });
  const [create, limit, list, usage, deleteUser, deleteTenant] = /```sh\n(.*?)\n```/s.exec(manual)[1].split("\n");

  await work(url, (await longrein(create)).stdout.trim());
  await longrein(limit);
  const [listed, spent, unsure] = await Promise.all([list, usage, deleteTenant.replace(" --yes", "")].map(longrein));
  expect(listed.stdout).toBe(
    "acme  today: $0.00 of $20  this month: $0.00 of $50  runs at once: 2  queued: up to 1000  threads: up to 100000  files: up to 50000 MB\n",
  );
  expect(spent.stdout).toMatch(/^acme {2}\$0\.\d+ {2}runs: 1\n$/);
  expect(unsure).toMatchObject({ code: 2, stderr: expect.stringContaining("Add --yes") });
  await longrein(deleteUser);
  expect((await client.threads.list()).items).toEqual([]);
  await longrein(deleteTenant);
  expect((await client.tenants.list()).items).toEqual([]);
});

it.skipIf(!chromiumPath)("makes, limits, watches and deletes a tenant in the console", async () => {
  const server = await startTestServer({ script: ["Done."] });
  const page = await openUi(server, { path: "/tenants" });
  await button(page, "New tenant").click();
  await page.getByLabel("Tenant", { exact: true }).fill("acme");
  await page.getByLabel("Token's name").fill("app");
  await button(page, "Make the token").click();
  const token = await page.locator("dialog code").innerText();
  await button(page, "Done").click();
  const threadId = await work(server.url, token);

  await button(page, "Limits").click();
  await page.getByLabel("Daily budget").fill("$5");
  await button(page, "Save").click();
  await page.getByRole("link", { name: /of \$5.00 today/ }).waitFor();
  await page.setViewportSize(PHONE.viewport);
  await expectSound(page);
  await visit(page, "/usage");
  for (const name of ["acme", "ana"]) await page.getByRole("cell", { name }).waitFor();
  await visit(page, `/threads/${threadId}`);
  expect(await page.getByTitle("Tenant", { exact: true }).innerText()).toBe("acme");

  const theirs = await openUi({ url: server.url, token }, { path: `/threads/${threadId}/files` });
  await theirs.getByRole("link", { name: "Usage" }).waitFor();
  expect(await theirs.getByRole("link", { name: "Tenants" }).count()).toBe(0);
  await theirs.close();

  await visit(page, "/tenants");
  await button(page, "Delete").click();
  await page.getByLabel("Type its name").fill("acme");
  await button(page.getByRole("dialog"), "Delete").click();
  await page.getByText("No tenants").waitFor();
});
