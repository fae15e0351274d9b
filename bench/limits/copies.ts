import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseRequest } from "../../src/protocol/parse.js";
import { pullRequestRequestSchema } from "../../src/protocol/pull-requests.js";
import { git } from "../../src/workspaces/git.js";
import { type Case, directly, kept, MiB, times, x } from "./case.js";
import { sparse } from "./files.js";
import { commit, type Probes } from "./probes.js";

async function commitAll(cwd: string): Promise<void> {
  await git(["add", "--all"], { cwd });
  await commit(cwd);
}

/** A thread on its own branch, whose copy has been filled. */
async function copyOf(via: Probes, workingDirectory: string): Promise<{ threadId: string; cwd: string }> {
  const { threads } = via.rig.client;
  const { threadId } = await threads.create({ workingDirectory, isolation: "branch" });
  await via.run({ threadId });
  return threads.get(threadId);
}

async function submodules(count: number, via: Probes): Promise<string> {
  const [top, inner] = [await via.repository(), await via.repository()];
  await commitAll(inner);
  const paths = times(count, (i) => `m${i}`);
  for (const path of paths) cpSync(inner, join(top, path), { recursive: true });
  const entry = (path: string): string => `[submodule "${path}"]\n\tpath = ${path}\n\turl = ./${path}\n`;
  writeFileSync(join(top, ".gitmodules"), paths.map(entry).join(""));
  await commitAll(top);
  const { cwd } = await copyOf(via, top);
  return kept(paths.filter((path) => existsSync(join(cwd, path, "a"))).length, count);
}

async function newContent(mebibytes: number, via: Probes): Promise<string> {
  const { threadId, cwd } = await copyOf(via, await via.repository());
  sparse(cwd, mebibytes / 50, 50 * MiB);
  return via.http(`GET /threads/${threadId}/diff`);
}

async function branches(count: number, via: Probes): Promise<string> {
  const cwd = await via.repository();
  const head = (await git(["rev-parse", "HEAD"], { cwd })).toString().trim();
  writeFileSync(join(cwd, ".git/packed-refs"), times(count - 1, (i) => `${head} refs/heads/b${i}\n`).join(""));
  return kept((await via.rig.client.workspaces.branches(cwd)).branches.length, count);
}

const pullRequest = (fields: object): Promise<string> => directly(() => parseRequest(pullRequestRequestSchema, fields));

// biome-ignore format: one case a line
export const COPIES: Case[] = [
  ["copy: submodules", 300, 400, /Kept 300\./, submodules],
  ["copy: new content", 4050, 100_000, /copy_too_large/, newContent],
  ["copy: branches listed", 500, 50_000, /Kept 500\./, branches],
  ["pull request: title", 240, 7 * MiB, /title: .*240/, (n) => pullRequest({ title: x(n) })],
  ["pull request: description", 60_000, 7 * MiB, /body: .*60000/, (n) => pullRequest({ body: x(n) })],
];
