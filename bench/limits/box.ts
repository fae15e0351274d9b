import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Layout } from "../../src/box/layout.js";
import { HeldChanges } from "../../src/box/planted/held.js";
import { descendantsOf, ownerOf } from "../chaos/processes.js";
import { type Case, files, KiB, kept, MiB, repeat, times, x } from "./case.js";
import type { Probes } from "./probes.js";

const bash = (command: string): string => JSON.stringify({ name: "Bash", input: { command } });
const SWEPT_AFTER_MS = 3000;
const STREAMS_FOR_EVER = 'require("node:http").createServer((_, response) => response.write("up")).listen(3000);';

async function idleBoxes(count: number, via: Probes): Promise<string> {
  via.reset();
  const threadIds: string[] = [];
  for (let made = 0; made < count; made++) {
    const threadId = await via.rig.newThread();
    threadIds.push(threadId);
    await via.run({ threadId, prompt: bash("touch /tmp/a") });
  }
  await sleep(SWEPT_AFTER_MS);
  // The few threads that still have an engine are the latest, which have boxes too.
  const owners = new Set(descendantsOf(via.rig.pid).map(ownerOf));
  return kept(threadIds.filter((threadId) => owners.has(threadId)).length, count);
}

/** The command prints it all at once, and then waits, so that there is a look at its output. */
async function liveOutput(bytes: number, via: Probes): Promise<string> {
  const { runs, threads } = via.rig.client;
  const { threadId } = await threads.create({ workingDirectory: via.workspace({ a: x(bytes) }) });
  const { runId } = await runs.create({ threadId, prompt: bash("cat a; sleep 1") });
  let shown = "200 ";
  for await (const { type, payload } of runs.events(runId))
    if (type === "ui.tool.call.progress") shown += payload.progress.output;
  return shown.includes("xxx") ? shown : "No output";
}

async function besideCredentials(count: number, via: Probes): Promise<string> {
  const home = via.workspace({ ...files(count - 1, (i) => [`${i}/a`, ""]), ".netrc": "" });
  const none = { mounts: [], repository: [], toolchains: [], hidden: [], readOnly: [] };
  const sight = { ...none, workspace: via.rig.workspace, view: "machine", withheld: [join(home, ".netrc")] } as const;
  const shown = new Layout(sight, new Map()).layers.filter(([path]) => path.startsWith(`${home}/`));
  return kept(shown.length, count - 1);
}

async function previewConnections(count: number, via: Probes): Promise<string> {
  via.reset();
  const { client, url } = via.rig;
  const { threadId } = await client.threads.create({ workingDirectory: via.workspace({ "a.cjs": STREAMS_FOR_EVER }) });
  await via.run({ threadId, prompt: bash(`${process.execPath} a.cjs > /dev/null 2>&1 &`) });
  const headers = await via.rig.previewHeaders(threadId);
  const open: Response[] = [];
  const answer = await repeat(count, async () => {
    const response = await fetch(url, { headers });
    open.push(response);
    return response.ok ? "200" : `${response.status} ${await response.text()}`;
  });
  await Promise.allSettled(open.map(({ body }) => body?.cancel()));
  return answer;
}

/** How many branches the approval shows. Nobody answers it, and the remote is the rig's own server. */
async function pushesShown(via: Probes, command: string, count: number): Promise<string> {
  const workingDirectory = await via.repository();
  appendFileSync(join(workingDirectory, ".git/config"), `[remote "origin"]\n\turl = ${via.rig.url}/a.git\n`);
  const { threadId } = await via.rig.client.threads.create({ workingDirectory });
  const asked = await via.firstApproval({ threadId }, "Bash", { command });
  return typeof asked === "string" ? asked : kept(asked.pushes?.flatMap(({ refs }) => refs).length ?? 0, count);
}

/** A command saves git settings that would run a program. Gives what is left of the file outside the box. */
async function heldKeys(count: number, via: Probes): Promise<string> {
  const workingDirectory = await via.repository();
  const config = join(workingDirectory, ".git/config");
  const planted = `[color]\n\tui = never\n[alias]\n${times(count, (i) => `\ta${i} = !true\n`).join("")}`;
  appendFileSync(join(workingDirectory, "more"), planted);
  appendFileSync(join(workingDirectory, "add.sh"), "cat more >> .git/config");
  const { threadId } = await via.rig.client.threads.create({ workingDirectory });
  await via.firstApproval({ threadId }, "Bash", { command: "bash add.sh" });
  const left = readFileSync(config, "utf8");
  return left.includes("!true") ? "Not held" : left.includes("never") ? "200" : "Held whole";
}

async function heldChanges(count: number, via: Probes): Promise<string> {
  const held = new HeldChanges(via.workspace({ a: "" }));
  for (let i = 0; i < count; i++) held.add({ kind: "settings", file: `/${i}`, version: "", text: "" }, []);
  return kept(held.unanswered().length, count);
}

// biome-ignore format: one case a line
export const BOX: Case[] = [
  ["box: idle boxes", 128, 140, /Kept 128\./, idleBoxes],
  ["box: live output", 8 * KiB, 20 * MiB, /bytes left out/, liveOutput],
  ["box: beside credentials", 500, 20_000, /Kept 500\./, besideCredentials],
  ["box: preview connections", 1024, 5000, /^429/, previewConnections],
  ["box: git commands shown", 50, 500, /Kept 50\./, (n, via) => pushesShown(via, times(n, (i) => `git push origin HEAD:b${i}`).join("; "), n)],
  ["box: refspecs shown", 50, 2000, /Kept 50\./, (n, via) => pushesShown(via, `git push origin ${times(n, (i) => `HEAD:b${i}`).join(" ")}`, n)],
  ["box: held keys", 50, 5000, /Held whole/, heldKeys],
  ["box: held changes", 1000, 2000, /Kept 1000\./, heldChanges],
];
