import { once } from "node:events";
import { request } from "node:http";
import { createRuntime } from "longrein";
import { addSpending } from "../../src/store/spending.js";
import { insertToken } from "../../src/store/tokens.js";
import { Rig, TOKEN } from "../rig.js";
import { type Case, kept, MiB, nested, objects, times, x } from "./case.js";
import { Probes } from "./probes.js";
import { reply } from "./script.js";

const toolCall = (value: string): string => `{"tool":"Other","input":{"a":${value}}}`;
const thread = { workingDirectory: "app" };
const abort = (value: string): string => `{"type":"claude-code.abort","id":"a","more":${value}}`;
const token = (via: Probes, fields: object): Promise<string> =>
  via.http("POST /tokens", { name: crypto.randomUUID(), scopes: ["read"], ...fields });
const USAGE = { inputTokens: 1, outputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0 };

/** The gateway has read a frame whole if it goes on to look for the run that the frame names. */
async function frame(via: Probes, text: string): Promise<string> {
  const answer = await via.frames([text]);
  return answer.includes("request_not_found") ? "200" : answer;
}

/** Uploads of 200 MiB that stop at half. A small request must get past them. */
async function stall(count: number, via: Probes): Promise<string> {
  const headers = { authorization: `Bearer ${TOKEN}`, "content-length": 200 * MiB };
  const half = Buffer.alloc(100 * MiB);
  const uploads = times(count, () =>
    request(`${via.rig.url}/workspaces/zip?name=a`, { method: "POST", headers }).on("error", () => {}),
  );
  try {
    for (const upload of uploads) {
      const refused = once(upload, "response").then(
        ([answer]) => `${answer.statusCode} after ${answer.headers["retry-after"]} s`,
        String,
      );
      const refusal = await Promise.race([refused, new Promise<void>((sent) => upload.write(half, () => sent()))]);
      const small = await via.http("POST /threads", thread);
      if (refusal || !small.startsWith("2")) return small.startsWith("2") ? `${refusal}` : `Held up: ${small}`;
    }
    return await via.http("POST /policy/check", toolCall(`"${x(7 * MiB)}"`));
  } finally {
    for (const upload of uploads) upload.destroy();
  }
}

/** With a hundredth of the default, which a busy machine cannot reach: its allowance comes back as fast as it is spent. */
async function flood(count: number): Promise<string> {
  const rig = await Rig.create(reply, { engines: { spare: 0 }, limits: { requestsPerMinute: 600 } });
  try {
    return await new Probes(await rig.start()).flood(TOKEN, count);
  } finally {
    await rig.close();
  }
}

/** In this process, where no socket takes up what the reader leaves. Gives the first message that it then reads. */
async function unreadActivity(count: number, via: Probes): Promise<string> {
  const root = via.workspace({ a: "" });
  await using runtime = await createRuntime({
    home: `${root}-home`,
    workspacesRoot: root,
    env: via.rig.env,
    engines: { spare: 0 },
  });
  const feed = runtime.activity()[Symbol.asyncIterator]();
  await feed.next();
  for (let i = 0; i < count; i++) await runtime.threads.create({ workingDirectory: "." });
  return `200 ${JSON.stringify(await feed.next())}`;
}

// biome-ignore format: one case a line
export const REQUESTS: Case[] = [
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
  ["request: stalled uploads", 4, 50, /^503 after 5 s/, stall],
  ["request: clone's address", 4096, 7 * MiB, /url: .*4096/, async (n, via) => via.http("POST /workspaces/clone", { name: `url${n}`, url: (await via.repository()).padEnd(n, "/") })],
  ["request: branch", 240, 7 * MiB, /branch: .*255/, async (n, via) => via.http("POST /workspaces/clone", { name: `branch${n}`, url: await via.repository(x(240)), branch: x(n) })],
  ["request: rate", 590, 100_000, /too_many_requests/, flood],
  ["request: usage rows", 1000, 100_000, /Kept 1000\./, async (n, via) => {
    await via.seed(n, (db, i) => addSpending(db, { run_id: `${n}-${i}`, thread_id: `${i}`, agent: `a${n}`, workspace: "/", user_id: null, tenant: null }, { usage: USAGE, costUsd: i }));
    return kept(JSON.parse((await via.http(`GET /usage?groupBy=thread&agent=a${n}`)).slice(4)).items.length, n);
  }],
  ["request: unread activity", 990, 3000, /resync/, unreadActivity],
  ["token: name", 64, 7 * MiB, /name: .*64/, (n, via) => token(via, { name: x(n) })],
  ["token: agents", 100, 90_000, /agents: .*100/, (n, via) => token(via, { agents: times(n, () => "default") })],
  ["token: workspaces", 100, 90_000, /workspaces: .*100/, (n, via) => token(via, { workspaces: times(n, () => "app") })],
  ["token: count", 9990, 100_000, /too_many_tokens/, async (n, via) => {
    const rights = { agents: null, workspaces: null, tenant: null, expiresAt: null, createdBy: "admin", createdAt: new Date().toISOString() };
    await via.seed(n - 1, (db, i) => insertToken(db, { hash: `${n}-${i}`, token: { name: `t${n}-${i}`, scopes: ["read"], ...rights } }));
    via.reset();
    return token(via, {});
  }],
];
