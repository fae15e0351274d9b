import { randomUUID } from "node:crypto";
import type { Probes } from "./limits-probes.js";
import type { Files } from "./limits-zip.js";
import { TOKEN } from "./rig.js";

/** A limit's name, a size just under it, one far over it, what the refusal must say, and how to try a size. */
export type Case = [string, number, number, RegExp, (size: number, via: Probes) => Promise<string>];

const KiB = 1024;
const MiB = 1024 ** 2;
const x = (length: number): string => "x".repeat(length);
const times = <T>(count: number, make: (i: number) => T): T[] => Array.from({ length: count }, (_, i) => make(i));
const files = (count: number, make: (i: number) => [string, string | Buffer]): Files =>
  Object.fromEntries(times(count, make));
const nested = (depth: number): string => "[".repeat(depth) + "]".repeat(depth);
const objects = (count: number): string => `[${"{},".repeat(count - 1)}{}]`;
const toolCall = (value: string): string => `{"tool":"Other","input":{"a":${value}}}`;
const images = (count: number, length: number): object => ({
  images: times(count, () => ({ mediaType: "image/png", data: "A".repeat(length) })),
});
const owner = { agent: "default", userId: "" };
const thread = { workingDirectory: "app" };
const SKILL = ".claude/skills/a/SKILL.md";
const skill = (body = "", more = "", name = "a"): string =>
  `---\nname: ${name}\ndescription: A.\n${more}\n---\n${body}`;
const flow = (steps: number, step: object = {}, more: object = {}): Files => ({
  ".longrein/flows/a.yaml": JSON.stringify({
    key: "a",
    title: "A",
    steps: times(steps, (i) => ({ id: `s${i}`, role: "Work.", ...step })),
    ...more,
  }),
});
const blanks = (mebibytes: number): Files => {
  const blank = Buffer.alloc(MiB);
  return files(mebibytes, (i) => [`${i}.bin`, blank]);
};
const folders = (count: number): Files => files(count, (i) => [`__MACOSX/${i}/`, ""]);
const abort = (value: string): string => `{"type":"claude-code.abort","id":"a","more":${value}}`;
const patient = (extension: string): string => `{"resourceType":"Patient","extension":${extension}}`;
const MSH = "MSH|^~\\&|A|B|C|D|20260101000000||ADT^A01|1|P|2.5\r";

/** Repeats a request until it is refused. */
async function repeat(count: number, ask: (i: number) => Promise<string>): Promise<string> {
  let answer = "200";
  for (let i = 0; i < count && answer.startsWith("2"); i++) answer = await ask(i);
  return answer;
}

/** The gateway has read a frame whole if it goes on to look for the run that the frame names. */
async function frame(via: Probes, text: string): Promise<string> {
  const answer = await via.frames([text]);
  return answer.includes("request_not_found") ? "200" : answer;
}

// biome-ignore format: one case a line
export const CASES: Case[] = [
  ["request: headers", 15_000, 60_000, /^431/, (n, via) => via.http("GET /info", undefined, { a: x(n) })],
  ["request: body", 8 * MiB - 99, 400 * MiB, /body_too_large/, (n, via) => via.http("POST /policy/check", toolCall(`"${x(n)}"`))],
  ["request: sign-in body", 16_000, 100 * MiB, /body_too_large/, (n, via) => via.http("POST /session", `{"token":"${TOKEN}"}${" ".repeat(n)}`)],
  ["request: depth", 198, 4_000_000, /json_too_deep/, (n, via) => via.http("POST /policy/check", toolCall(nested(n)))],
  ["request: values", 49_990, 2_700_000, /json_too_large/, (n, via) => via.http("POST /policy/check", toolCall(objects(n)))],
  ["request: values for a run", 1, 11_000_000, /json_too_large/, (n, via) => n > 1 ? via.http("POST /runs", objects(n)) : via.run({})],
  ["request: page", 200, 1e9, /limit: .*200/, (n, via) => via.http(`GET /threads?limit=${n}`)],
  ["request: search", 200, 10_000, /search: .*200/, (n, via) => via.http(`GET /threads?search=${x(n)}`)],
  ["request: title", 200, 7 * MiB, /title: .*200/, (n, via) => via.http("POST /threads", { ...thread, title: x(n) })],
  ["request: path", 4096, 7 * MiB, /workingDirectory: .*4096/, (n, via) => via.http("POST /threads", { workingDirectory: "app".padEnd(n, "/") })],
  ["run: prompt", 500_000, 31 * MiB, /prompt: .*500000/, (n, via) => via.run({ prompt: x(n) })],
  ["run: prompt of wide characters", 500_000, 31 * MiB, /prompt: .*500000/, (n, via) => via.run({ prompt: `€${x(n - 1)}` })],
  ["run: image", 5 * MiB, 31 * MiB, /data: .*5242880/, (n, via) => via.run(images(1, n))],
  ["run: images", 10, 20_000, /images: .*10/, (n, via) => via.run(images(n, 4))],
  ["run: body", 6, 80, /body_too_large/, (n, via) => via.run(images(n, 5 * MiB))],
  ["run: output schema", 99_900, 31 * MiB, /output_schema_too_large/, (n, via) => via.run({ outputSchema: { type: "object", description: x(n) } })],
  ["run: skills", 100, 90_000, /skills: .*100/, (n, via) => via.run({ skills: times(n, () => "code-review") })],
  ["run: tools", 200, 90_000, /tools: .*200/, (n, via) => via.run({ tools: times(n, () => "Read") })],
  ["run: turns", 10_000, 1e15, /maxTurns: .*10000/, (n, via) => via.run({ maxTurns: n })],
  ["run: idempotency key", 255, 10_000, /invalid_idempotency_key/, (n, via) => via.run({}, { "idempotency-key": x(n) })],
  ["run: queue of a thread", 100, 10_000, /queue_full/, async (n, via) => {
    const threadId = await via.rig.newThread();
    const answer = await repeat(n, () => via.http("POST /runs", { threadId, prompt: "Hold" }));
    await via.rig.client.threads.delete(threadId);
    return answer;
  }],
  ["chat: faulty messages", 1, 49_000, /messages\.0/, (n, via) => via.http("POST /chat", { messages: n > 1 ? times(n, () => ({})) : [{ role: "user", parts: [{ type: "text", text: "Go" }] }] })],
  ["gateway: frame", MiB - 99, 200 * MiB, /Closed with 1009/, (n, via) => frame(via, abort(`"${x(n)}"`))],
  ["gateway: depth", 199, 500_000, /json_too_deep/, (n, via) => frame(via, abort(nested(n)))],
  ["gateway: values", 49_990, 340_000, /json_too_large/, (n, via) => frame(via, abort(objects(n)))],
  ["gateway: open requests", 1000, 10_000, /too_many_requests/, async (n, via) => {
    const sessionId = await via.rig.newThread();
    await via.http("POST /runs", { threadId: sessionId, prompt: "Hold" });
    const answers = await via.frames(times(n, (i) => ({ type: "claude-code.attach", id: `${i}`, sessionId })));
    await via.rig.client.threads.delete(sessionId);
    return `200 ${answers}`;
  }],
  ["policy: command", 256 * KiB - 5, 7 * MiB, /too-complex/, (n, via) => via.judge(`echo ${x(n)}`)],
  ["policy: nesting", 15, 20_000, /too-complex/, (n, via) => via.judge(`${"echo $(".repeat(n)}echo${")".repeat(n)}`)],
  ["policy: words", 9900, 130_000, /too-complex/, (n, via) => via.judge(`echo${" a".repeat(n)}`)],
  ["policy: braces", 10, 200, /too-complex/, (n, via) => via.judge(`echo ${"{a,b}".repeat(n)}`)],
  ["policy: file", 256 * KiB - 99, 300 * MiB, /over the limit/, (n, via) => via.policy({ "0.yaml": `extends: standard\n#${x(n)}` })],
  ["policy: extends", 15, 1000, /more than 16/, (n, via) => via.policy(files(n, (i) => [`${i}.yaml`, `extends: ${i + 1 < n ? `./${i + 1}.yaml` : "standard"}`]))],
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
  ["workspace: instructions", 199_000, 300 * MiB, /limited to 200000/, async (n, via) => {
    const { threadId } = await via.rig.client.threads.create({ workingDirectory: via.workspace({ "CLAUDE.md": x(n) }) });
    return `${(await via.run({ threadId })).slice(0, 4)}${JSON.stringify(via.rig.model.requests.at(-1))}`;
  }],
  ["flow: file", 256 * KiB - 999, 300 * MiB, /over the limit/, (n, via) => via.read("/flows", files(1, () => [".longrein/flows/a.yaml", `${Object.values(flow(1))[0]}\n#${x(n)}`]))],
  ["flow: dense YAML", 1, 87_000, /a\.yaml:\d/, (n, via) => via.read("/flows", n > 1 ? { ".longrein/flows/a.yaml": `steps: ${objects(n)}` } : flow(1))],
  ["flow: deep YAML", 1, 130_000, /a\.yaml:\d/, (n, via) => via.read("/flows", n > 1 ? { ".longrein/flows/a.yaml": `steps: ${nested(n)}` } : flow(1))],
  ["flow: steps", 100, 5000, /at most 100 steps/, (n, via) => via.read("/flows", flow(n))],
  ["flow: role", 50_000, 250_000, /role: .*50000/, (n, via) => via.read("/flows", flow(1, { role: x(n) }))],
  ["flow: verify", 10_000, 250_000, /verify: .*10000/, (n, via) => via.read("/flows", flow(1, { verify: x(n) }))],
  ["flow: inputs", 20, 5000, /at most 20/, (n, via) => via.read("/flows", flow(1, {}, { inputs: Object.fromEntries(times(n, (i) => [`i${i}`, {}])) }))],
  ["flow: files", 200, 5000, /first 200/, (n, via) => via.read("/flows", files(n, (i) => [`.longrein/flows/f${i}.yaml`, `key: f${i}\ntitle: A\nsteps: [{ id: a, role: Work. }]`]))],
  ["memory: text", 2000, 7 * MiB, /5 to 2000/, (n, via) => via.http("POST /memories", { ...owner, content: x(n) })],
  ["memory: profile key", 100, 7 * MiB, /1 to 100/, (n, via) => via.http("PATCH /memories/profile", { ...owner, key: x(n), value: "A" })],
  ["memory: profile", 200, 10_000, /profile_full/, (n, via) => repeat(n, (i) => via.http("PATCH /memories/profile", { ...owner, userId: `u${n}`, key: `k${i}`, value: "A" }))],
  ["token: workspaces", 100, 90_000, /workspaces: .*100/, (n, via) => via.http("POST /tokens", { name: randomUUID(), scopes: ["read"], workspaces: times(n, () => "app") })],
  ["healthcare: data", 7_999_000, 9_900_000, /limit is 8000000/, (n, via) => via.validate("fhir", patient("[]") + " ".repeat(n))],
  ["healthcare: depth", 199, 3_000_000, /200 levels/, (n, via) => via.validate("fhir", patient(nested(n)))],
  ["healthcare: objects", 249_000, 2_500_000, /250000 objects/, (n, via) => via.validate("fhir", patient(objects(n)))],
  ["healthcare: segments", 49_999, 1_300_000, /limit is 50000|50000 segments/, (n, via) => via.validate("hl7v2", MSH + "NTE|1\r".repeat(n))],
];
