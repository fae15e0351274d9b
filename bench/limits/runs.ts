import { randomBytes } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";
import type { Image } from "../../src/protocol/runs.js";
import { appendRun, lockThread } from "../../src/runtime/dispatch/enqueue.js";
import { previewEdit } from "../../src/runtime/run/edit-preview.js";
import { type Case, files, MiB, repeat, times, x } from "./case.js";
import type { Probes } from "./probes.js";

const images = (count: number, length: number): object => ({
  images: times(count, () => ({ mediaType: "image/png", data: "A".repeat(length) })),
});
const ask = {
  name: "AskUserQuestion",
  input: {
    questions: [
      {
        question: "Which?",
        header: "Pick",
        multiSelect: true,
        options: ["A", "B"].map((label) => ({ label, description: label })),
      },
    ],
  },
};

/** A real picture of just under 5 MiB in base64, since the engine drops one that it cannot read. */
function noise(): Image {
  const side = 1140;
  const chunk = (type: string, data: Buffer): Buffer => {
    const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    bytes.writeUInt32BE(data.length);
    bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
    return bytes;
  };
  const header = Buffer.from(`${side.toString(16).padStart(8, "0").repeat(2)}0802000000`, "hex");
  const pixels = deflateSync(Buffer.concat(times(side, () => randomBytes(3 * side + 1).fill(0, 0, 1))));
  const parts = [
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", header),
    chunk("IDAT", pixels),
    chunk("IEND", Buffer.alloc(0)),
  ];
  return { mediaType: "image/png", data: Buffer.concat(parts).toString("base64") };
}

/** Each must complete, or be told to come back. */
async function heavyRuns(count: number, via: Probes): Promise<string> {
  const heavy = { images: times(6, noise) };
  const answers = await Promise.all(times(count, () => via.run(heavy)));
  const refusals = answers.filter((answer) => !answer.startsWith("202"));
  return refusals.find((answer) => !answer.includes("server_busy")) ?? refusals[0] ?? "200";
}

/** Works in a thread whose first run never ends. */
async function whileBusy(via: Probes, work: (threadId: string, runId: string) => Promise<string>): Promise<string> {
  const threadId = await via.rig.newThread();
  const { runId } = await via.rig.client.runs.create({ threadId, prompt: "Hold" });
  for await (const { type } of via.rig.client.runs.events(runId)) if (type === "run.started") break;
  return work(threadId, runId).finally(() => via.rig.client.threads.delete(threadId));
}

async function answer(via: Probes, fields: object): Promise<string> {
  let reply = "Nobody was asked.";
  await via.firstApproval({ threadId: await via.rig.newThread() }, ask.name, ask.input, async (approvalId) => {
    reply = await via.http(`POST /approvals/${approvalId}`, fields);
  });
  return reply;
}

async function propose(via: Probes, plan: string): Promise<string> {
  const threadId = await via.rig.newThread();
  const asked = await via.firstApproval({ threadId, mode: "plan" }, "ProposePlan", { plan });
  return typeof asked === "string" ? asked : "200";
}

async function preview(via: Probes, before: string, after: string): Promise<string> {
  const patch = await previewEdit(
    "Write",
    { file_path: "a", content: after },
    { workspace: via.workspace({ a: before }), sandbox: false },
  );
  return patch ? `200 ${patch}` : "No preview";
}

// biome-ignore format: one case a line
export const RUNS: Case[] = [
  ["run: prompt", 500_000, 31 * MiB, /prompt: .*500000/, (n, via) => via.run({ prompt: x(n) })],
  ["run: prompt of wide characters", 500_000, 31 * MiB, /prompt: .*500000/, (n, via) => via.run({ prompt: `€${x(n - 1)}` })],
  ["run: image", 5 * MiB, 31 * MiB, /data: .*5242880/, (n, via) => via.run(images(1, n))],
  ["run: images", 10, 20_000, /images: .*10/, (n, via) => via.run(images(n, 4))],
  ["run: body", 6, 80, /body_too_large/, (n, via) => via.run(images(n, 5 * MiB))],
  ["run: output schema", 99_900, 31 * MiB, /output_schema_too_large/, (n, via) => via.run({ outputSchema: { type: "object", description: x(n) } })],
  ["run: plan", 50_000, 400_000, /50000/, (n, via) => propose(via, x(n))],
  ["run: skills", 100, 90_000, /skills: .*100/, (n, via) => via.run({ skills: times(n, () => "code-review") })],
  ["run: tools", 200, 90_000, /tools: .*200/, (n, via) => via.run({ tools: times(n, () => "Read") })],
  ["run: turns", 10_000, 1e15, /maxTurns: .*10000/, (n, via) => via.run({ maxTurns: n })],
  ["run: idempotency key", 255, 10_000, /invalid_idempotency_key/, (n, via) => via.run({}, { "idempotency-key": x(n) })],
  ["run: queue of a thread", 100, 10_000, /queue_full/, (n, via) => whileBusy(via, (threadId) => repeat(n, () => via.http("POST /runs", { threadId, prompt: "Hold" })))],
  ["run: 30 MiB each, at once", 6, 24, /server_busy/, heavyRuns],
  ["run: queue of all threads", 10_000, 30_000, /limits\.queuedRuns\)/, (n, via) => whileBusy(via, async (threadId) => {
    await via.seed(n - 1, async (db) => appendRun(db, await lockThread(db, threadId, via.rig.home), { request: { prompt: "Hold" }, started_by: "admin", owner: null }));
    const answer = await via.run({});
    // Deleting the thread would cancel them one by one.
    await via.seed(1, (db) => db.deleteFrom("runs").where("thread_id", "=", threadId).where("status", "=", "queued").execute());
    return answer;
  })],
  ["run: steers", 1000, 10_000, /Queued the 1001st/, (n, via) => whileBusy(via, (threadId, runId) => repeat(n, async (i) => {
    const answer = await via.http("POST /runs", { threadId, prompt: "Hold", whenBusy: "steer" });
    return answer.includes(runId) ? answer : `Queued the ${i + 1}st: ${answer}`;
  }))],
  ["run: command's output", 29_000, 50 * MiB, /too large/, (n, via) => via.agentCall("Bash", { command: `head -c ${n} /dev/zero | tr '\\0' x` })],
  ["run: tool output", 45_000, MiB - 99, /characters left out|too large/, (n, via) => via.agentCall("Skill", { skill: "a" }, { ".claude/skills/a/SKILL.md": `---\ndescription: A.\n---\n${x(n)}` })],
  ["run: ListDir", 1000, 50_000, /and 49000 more/, (n, via) => via.agentCall("ListDir", {}, files(n, (i) => [`${i}`, ""]))],
  ["approval: reason", 10_000, 7 * MiB, /reason: .*10000/, (n, via) => answer(via, { decision: "deny", reason: x(n) })],
  ["approval: answer", 10_000, 7 * MiB, /answers.*10000/, (n, via) => answer(via, { decision: "approve", answers: { "Which?": x(n) } })],
  ["approval: choices", 50, 90_000, /^400.*answers/, (n, via) => answer(via, { decision: "approve", answers: { "Which?": times(n, () => "A") } })],
  ["approval: previewed file", 2 * MiB, 300 * MiB, /No preview/, (n, via) => preview(via, `${x(63)}\n`.repeat(n / 64), `${x(63)}\n`.repeat(32_767))],
  ["approval: preview", 199_900, 30 * MiB, /characters left out/, (n, via) => preview(via, "", x(n))],
];
