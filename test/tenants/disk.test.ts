import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { collect, hasSandbox } from "../support/engine.js";
import { bash, calls, payloads } from "../support/runtime.js";
import { zipOf } from "../support/zip.js";
import { startTeam } from "../team/team.js";

const MB = 2 ** 20;
/** The prompt is the replies to give, as JSON. */
const script = ({ prompt, turn }) => JSON.parse(prompt)[turn] ?? "Done.";

async function run(client, threadId: string, ...replies: unknown[]) {
  const { runId } = await client.runs.create({ threadId, prompt: JSON.stringify(replies) });
  return payloads(await collect(client.runs.events(runId)), "ui.tool.result").map(({ output }) => output);
}

it("holds all of a tenant's files to one limit, and leaves no checkpoint of a deleted user's folders", async () => {
  const team = await startTeam({ script, tenants: { diskMb: 5 } });
  const { client } = await team.member("app", { scopes: ["admin"], tenant: "acme" });
  const other = await team.member("app", { scopes: ["admin"], tenant: "globex" });
  const filled = async (by, size: number) => {
    const { threadId } = await by.threads.create({});
    await by.threads.files.upload(threadId, "/mnt/session/uploads/a.bin", randomBytes(size * MB));
    return threadId;
  };
  const full = { code: "tenant_disk_full" };

  const first = await filled(client, 3);
  await expect(filled(client, 3)).rejects.toMatchObject(full);
  await filled(other.client, 3);
  const fork = await client.threads.fork(first);
  await expect(client.threads.fork(first)).rejects.toMatchObject(full);
  await expect(client.runs.create({ threadId: first, prompt: "[]" })).rejects.toMatchObject(full);
  await expect(client.workspaces.importZip("app", await zipOf({ a: "A" }))).rejects.toMatchObject(full);
  await client.threads.delete(fork.threadId);
  await client.workspaces.importZip("app", await zipOf({ a: "A" }));
  await team.client.tenants.update("acme", { limits: { diskMb: 20 } });
  await filled(client, 3);

  const stores = () => readdirSync(join(team.home, "checkpoints")).filter((name) => name.endsWith(".git"));
  for (const place of [{}, { workingDirectory: "app", isolation: "branch" }]) {
    const { threadId } = await client.threads.create({ userId: "ana", ...place });
    await run(client, threadId, calls("Write", { file_path: "diary.txt", content: "Private" }));
  }
  expect(stores()).toHaveLength(2);
  await client.users.delete("ana");
  expect(stores()).toEqual([]);
});

it.runIf(process.platform === "linux" && hasSandbox())(
  "ends a command that fills a thread's own folder, or a tenant's workspace",
  async () => {
    const team = await startTeam({ script, environments: { default: { limits: { diskMb: 2 } } } });
    const { client } = await team.member("app", { scopes: ["admin"], tenant: "acme" });
    for (const [place, file] of [
      [{}, "/mnt/session/outputs/big"],
      [{ workingDirectory: "." }, "big"],
    ]) {
      const { threadId } = await client.threads.create(place);
      const fill = bash(`sleep 1; head -c 4M /dev/urandom >${file}; sleep 20; echo survived`);
      const [output] = await run(client, threadId, fill);
      expect(output).toContain("working folders hold more than 2 MB");
      expect(output).not.toContain("survived");
    }
  },
);
