import { existsSync, mkdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { FileChange } from "../../src/protocol/changes.js";
import { Boundary, namesIn } from "../../src/util/paths.js";
import { Hearing } from "../../src/workspaces/changes/hearing.js";
import { git } from "../../src/workspaces/git.js";
import { SetupFiles } from "../../src/workspaces/setup/files.js";
import { Instructions } from "../../src/workspaces/setup/instructions.js";
import { type Case, files, kept, MiB, name, times, x } from "./case.js";
import type { Probes } from "./probes.js";
import { serveRepository } from "./repository.js";
import type { Files } from "./zip.js";

const SKILL = ".claude/skills/a/SKILL.md";
const skill = (body = "", more = "", name = "a"): string =>
  `---\nname: ${name}\ndescription: A.\n${more}\n---\n${body}`;
const blanks = (mebibytes: number): Files => {
  const blank = Buffer.alloc(MiB);
  return files(mebibytes, (i) => [`${i}.bin`, blank]);
};
const folders = (count: number): Files => files(count, (i) => [`__MACOSX/${i}/`, ""]);
const lines = (length: number): string => `${x(98)}\n`.repeat(length / 100);
const patches = (changes: FileChange[]): string => `200 ${changes.map(({ patch }) => patch).join("")}`;
const imported = (via: Probes, all: Files): number =>
  new Instructions(new SetupFiles(via.workspace(all))).text?.match(/Rule/g)?.length ?? 0;

/** Files of zeros that take no room on the disk. */
export function sparse(folder: string, count: number, size: number): void {
  for (const file of times(count, (i) => join(folder, `${i}.bin`))) {
    writeFileSync(file, "");
    truncateSync(file, size);
  }
}

/** Makes `change` while a run's command waits, so that it counts as the run's, and gives the run's diff. */
async function diffOf(via: Probes, change: (folder: string) => unknown, readers = 1): Promise<FileChange[]> {
  const folder = via.workspace({ ".keep": "" });
  const { client } = via.rig;
  const { threadId } = await client.threads.create({ workingDirectory: folder });
  const input = { command: "until [ -e .keep2 ]; do sleep 0.1; done", timeout: 600_000 };
  const prompt = JSON.stringify({ name: "Bash", input });
  const { runId } = await client.runs.create({ threadId, prompt });
  for await (const event of client.runs.events(runId)) {
    if (event.type === "ui.tool.call.start") {
      await change(folder);
      writeFileSync(join(folder, ".keep2"), "");
    }
    if (event.type === "run.notice" && /undone/.test(event.payload.message)) throw new Error(event.payload.message);
  }
  const [answer = ""] = await Promise.all(times(readers, () => via.http(`GET /runs/${runId}/diff`)));
  return JSON.parse(answer.slice(4)).items.filter(({ path }: FileChange) => path !== ".keep2");
}

async function ownFiles(via: Probes, fill: (folder: string) => unknown): Promise<string> {
  const { threadId } = await via.rig.client.threads.create({});
  const folders = join(via.rig.home, "folders");
  const marker = name();
  await via.http(`PUT /threads/${threadId}/file?path=${marker}`, "A");
  // The API gives only the path that the agent sees.
  const own = namesIn(folders)
    .map((each) => join(folders, each, "workspace"))
    .find((each) => existsSync(join(each, marker)));
  if (!own) return "The thread has no folder.";
  rmSync(join(own, marker));
  fill(own);
  via.reset();
  return via.http(`GET /threads/${threadId}/files?recursive=true`);
}

const find = (via: Probes, given: Files): Promise<string> => via.read("/workspaces/find", given, "&text=wanted");
/** Whether a rule that stands after `before`, in a .gitignore, still hides its file. */
const ignores = async (via: Probes, before: string, rule = "wanted"): Promise<string> =>
  (await find(via, { ".gitignore": `${before}${rule}\n`, wanted: "" })).includes('"wanted"') ? "Not read" : "200";

function emptyFolders(folder: string, count: number): void {
  for (const path of times(count, (i) => join(folder, `${i}`))) mkdirSync(path, { recursive: true });
}

async function watched(via: Probes, count: number, isIgnored: boolean): Promise<string> {
  const folder = via.workspace({ "top/a": "" });
  emptyFolders(join(folder, "top"), count - (isIgnored ? 1 : 2));
  const hearing = new Hearing(new Boundary(folder), async (paths) => new Set(isIgnored ? paths : []));
  await hearing.start();
  const answer = hearing.isComplete ? `200 ${JSON.stringify({ unwatched: hearing.unwatched })}` : "Scanned";
  hearing.close();
  return answer;
}

async function nestRepositories(folder: string, depth: number): Promise<void> {
  for (const cwd of times(depth, (i) => join(folder, "r/".repeat(i + 1)))) {
    mkdirSync(cwd);
    writeFileSync(join(cwd, "a"), "A");
    await git(["init", "--template="], { cwd });
  }
}

// biome-ignore format: one case a line
export const FILES: Case[] = [
  ["skill: file", MiB - 99, 300 * MiB, /over 1048576/, (n, via) => via.read("/skills", { [SKILL]: skill(x(n)) })],
  ["skill: saved", MiB - 99, 7 * MiB, /1048576/, (n, via) => via.http("PUT /skills/big", { description: "A.", instructions: x(n) })],
  ["skill: description", 4096, 7 * MiB, /4096/, (n, via) => via.http("PUT /skills/long", { description: x(n), instructions: "A." })],
  ["skill: front matter", 63_900, 1_000_000, /64000/, (n, via) => via.read("/skills", { [SKILL]: skill("A.", `license: ${x(n)}`) })],
  ["skill: folders", 4990, 10_000, /5000 folders/, (n, via) => via.read("/skills", files(n, (i) => [`.claude/skills/s${i}/SKILL.md`, skill("A.", "", `s${i}`)]))],
  ["skill: all text", 15, 300, /16000000/, (n, via) => via.read("/skills", files(n, (i) => [`.claude/skills/s${i}/SKILL.md`, skill(x(1_000_000), "", `s${i}`)]))],
  ["skill: zip", 29, 200, /too_large/, (n, via) => via.upload("/skills", { "SKILL.md": skill("A."), ...blanks(n) }, false)],
  ["skill: zip unpacked", 99, 400, /unpacks to over/, (n, via) => via.upload("/skills", { "SKILL.md": skill("A."), ...blanks(n) })],
  ["skill: zip entries", 4999, 50_000, /5000 entries/, (n, via) => via.upload("/skills", { "SKILL.md": skill("A."), ...folders(n) })],
  ["workspace: name", 100, 7 * MiB, /name: .*100/, (n, via) => via.http("POST /workspaces", { name: x(n) })],
  ["workspace: zip", 199, 400, /too_large/, (n, via) => via.upload("/workspaces/zip", blanks(n), false)],
  ["workspace: zip unpacked", 1023, 2048, /unpacks to over/, (n, via) => via.upload("/workspaces/zip", blanks(n))],
  ["workspace: zip entries", 99_999, 200_000, /100000 entries/, (n, via) => via.upload("/workspaces/zip", { a: "A", ...folders(n) })],
  ["workspace: zip depth", 99, 20_000, /100 deep/, (n, via) => via.upload("/workspaces/zip", { [`${"a/".repeat(n)}a`]: "A" })],
  ["workspace: file shown", MiB, 300 * MiB, /"truncated":true/, (n, via) => via.read("/workspaces/file", { a: x(n) }, "&path=a")],
  ["workspace: folder shown", 5000, 30_000, /"truncated":true/, (n, via) => via.read("/workspaces/files", files(n, (i) => [`${i}`, ""]))],
  ["thread: files listed", 5000, 30_000, /"truncated":true/, (n, via) => ownFiles(via, (folder) => sparse(folder, n, 0))],
  ["thread: entries walked", 50_000, 100_000, /"truncated":true/, (n, via) => ownFiles(via, (folder) => emptyFolders(folder, n))],
  ["completion: results", 50, 5000, /Kept 50\./, async (n, via) => kept((await find(via, files(n, (i) => [`wanted${i}`, ""]))).match(/wanted/g)?.length ?? 0, n)],
  ["completion: entries", 49_999, 100_000, /"truncated":true/, (n, via) => find(via, files(n, (i) => [`${i}`, ""]))],
  ["completion: .gitignore", 65_500, 100 * MiB, /Not read/, (n, via) => ignores(via, lines(n))],
  ["completion: a pattern", 1024, 60_000, /Not read/, (n, via) => ignores(via, "", "wanted".padEnd(n))],
  ["watching: folders", 50_000, 100_000, /Scanned/, (n, via) => watched(via, n, false)],
  ["watching: ignored folders", 200, 10_000, /"top\/"/, (n, via) => watched(via, n, true)],
  ["workspace: instructions", 199_000, 300 * MiB, /limited to 200000/, async (n, via) => {
    const { threadId } = await via.rig.client.threads.create({ workingDirectory: via.workspace({ "CLAUDE.md": x(n) }) });
    return `${(await via.run({ threadId })).slice(0, 4)}${JSON.stringify(via.rig.model.requests.at(-1))}`;
  }],
  ["skill: name", 128, 60_000, /name is over 128/, (n, via) => via.read("/skills", { [SKILL]: skill("A.", "", x(n)) })],
  ["skill: new name", 64, 200, /^400.*64/, (n, via) => via.http(`PUT /skills/${x(n)}`, { description: "A.", instructions: "A." })],
  ["skill: description in a file", 4096, 60_000, /cut to 4096/, (n, via) => via.read("/skills", { [SKILL]: skill("A.", `description: ${x(n)}`) })],
  ["skill: listed description", 1024, 4096, /Kept 1024\./, async (n, via) => {
    await via.agentCall("ListDir", {}, { [SKILL]: skill("A.", `description: ${x(n)}`) });
    return kept(/x{100,}/.exec(via.rig.model.requests.at(-1)?.system ?? "")?.[0].length ?? 0, n);
  }],
  ["skill: depth", 6, 500, /Kept 0\./, async (n, via) => kept((await via.read("/skills", { [`.claude/skills/${"a/".repeat(n)}SKILL.md`]: skill("A.", "", "deep") })).match(/"name":"deep"/g)?.length ?? 0, 1)],
  ["workspace: imports", 199, 5000, /Kept 199\./, async (n, via) => kept(imported(via, { "CLAUDE.md": times(n, (i) => `@${i}`).join(" "), ...files(n, (i) => [`${i}`, "Rule"]) }), n)],
  ["workspace: import depth", 5, 5000, /Kept 5\./, async (n, via) => kept(imported(via, { "CLAUDE.md": "@0", ...files(n, (i) => [`${i}`, `Rule @${i + 1}`]) }), n)],
  ["workspace: clone", 4032, 1_000_000, /over 4 GiB/, async (n, via) => {
    via.reset();
    await using remote = await serveRepository(n);
    return await via.http("POST /workspaces/clone", { name: "large", url: remote.url });
  }],
  ["checkpoint: file", 50 * MiB, 100_000 * MiB, /Kept 0\./, async (n, via) => kept((await diffOf(via, (folder) => sparse(folder, 1, n))).length, 1)],
  ["checkpoint: new content", 4050, 100_000, /more than 4294967296 bytes/, async (n, via) => kept((await diffOf(via, (folder) => sparse(folder, n / 50, 50 * MiB))).length, n / 50)],
  ["checkpoint: files", 249_990, 500_000, /more than 250000 files/, async (n, via) => kept((await diffOf(via, (folder) => sparse(folder, n, 0))).length, n)],
  ["checkpoint: repositories", 32, 200, /more than 32 deep/, async (n, via) => kept((await diffOf(via, (folder) => nestRepositories(folder, n))).length, n)],
  ["diff: file", 199_000, 50_000_000, /characters left out/, async (n, via) => patches(await diffOf(via, (folder) => writeFileSync(join(folder, "a"), lines(n))))],
  ["diff: six readers at once", 199_000, 50_000_000, /characters left out/, async (n, via) => patches(await diffOf(via, (folder) => writeFileSync(join(folder, "a"), `€${lines(n)}`), 6))],
  ["diff: all", 49, 3000, /whole diff is over/, async (n, via) => patches(await diffOf(via, (folder) => times(n, (i) => writeFileSync(join(folder, `${i}`), `€${lines(100_000)}`))))],
];
