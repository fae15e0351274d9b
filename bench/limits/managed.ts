import { tables } from "../../src/extensions/managed/store/tables.js";
import { sendSchema } from "../../src/extensions/managed/wire/events.js";
import { parseRequest } from "../../src/protocol/parse.js";
import { TOKEN } from "../rig.js";
import { answerOf, type Case, directly, files, MiB, name, times, x } from "./case.js";
import type { Probes } from "./probes.js";
import type { Files } from "./zip.js";

const SKILL = { "a/SKILL.md": "---\nname: a\ndescription: A.\n---\nA." };

async function send(via: Probes, path: string, field: string, given: Files): Promise<string> {
  const form = new FormData();
  for (const [file, content] of Object.entries(given)) form.append(field, new Blob([Buffer.from(content)]), file);
  const encoded = new Response(form);
  const headers = { "content-type": encoded.headers.get("content-type") ?? "" };
  return via.http(`POST ${path}`, Buffer.from(await encoded.arrayBuffer()), headers);
}

const upload = (via: Probes, size: number): Promise<string> =>
  send(via, "/v1/files", "file", { "a.bin": Buffer.alloc(size, "x") });
const skill = (via: Probes, more: Files = {}): Promise<string> =>
  send(via, "/v1/skills", "files[]", { ...SKILL, ...more });
const agent = (via: Probes, fields: object = {}): Promise<string> =>
  via.http("POST /v1/agents", { name: "A", model: "claude-sonnet-4-6", ...fields });

/** Makes a session or a deployment, of a new agent in a new environment. */
async function order(via: Probes, path: string, fields: object): Promise<string> {
  const place = answerOf(await via.http("POST /v1/environments", { name: name() }));
  return via.http(`POST ${path}`, { agent: answerOf(await agent(via)).id, environment_id: place.id, ...fields });
}

function deploy(via: Probes, messages: object[][]): Promise<string> {
  const initial_events = messages.map((content) => ({ type: "user.message", content }));
  return order(via, "/v1/deployments", { name: "A", initial_events });
}

/** The first messages name one upload again and again, for `count` MiB in all. */
async function namedFiles(count: number, via: Probes): Promise<string> {
  const file = answerOf(await upload(via, 2 * MiB));
  const content = times(50, () => ({ type: "document", source: { type: "file", file_id: file.id } }));
  return deploy(
    via,
    times(count / 100, () => content),
  );
}

async function resources(count: number, via: Probes): Promise<string> {
  const { id } = answerOf(await upload(via, 1));
  const each = (i: number): object => ({ type: "file", file_id: id, mount_path: `/workspace/${i}` });
  return order(via, "/v1/sessions", { resources: times(count, each) });
}

async function skills(count: number, via: Probes): Promise<string> {
  const named: object[] = [];
  for (let i = 0; i < count; i++) {
    const { id } = answerOf(await skill(via, { "a/SKILL.md": SKILL["a/SKILL.md"].replace("name: a", `name: a${i}`) }));
    named.push({ type: "custom", skill_id: id });
  }
  return agent(via, { skills: named });
}

function servers(count: number, via: Probes): Promise<string> {
  return agent(via, {
    mcp_servers: times(count, (i) => ({ type: "url", name: `s${i}`, url: via.rig.url })),
    tools: times(Math.min(count, 256), (i) => ({ type: "mcp_toolset", mcp_server_name: `s${i}` })),
  });
}

/** Uploads one byte, after uploads that are rows alone: the quota counts the sizes that they state. */
async function quota(via: Probes, earlier: number, size: number): Promise<string> {
  via.reset();
  const row = { kind: "file", tenant: "", parent_id: null, details: "{}", size, is_whole: 1 } as const;
  const dated = { ...row, created_by: "admin", created_at: new Date().toISOString(), expires_at: null };
  await via.seed(1, (db) => tables(db).deleteFrom("uploads").execute());
  await via.seed(earlier, (db, i) =>
    tables(db)
      .insertInto("uploads")
      .values({ ...dated, id: `file_${i}` })
      .execute(),
  );
  return upload(via, 1);
}

// biome-ignore format: one case a line
export const MANAGED: Case[] = [
  ["v1: body", 30 * MiB, 400 * MiB, /^413/, (n, via) => via.http("POST /v1/vaults", `{"display_name":"A"}${" ".repeat(n)}`, { "x-api-key": TOKEN })],
  ["v1: events", 50, 10_000, /events: .*50/, (n) => directly(() => parseRequest(sendSchema, { events: times(n, () => ({ type: "user.interrupt" })) }))],
  ["v1: page", 1000, 1e9, /limit: .*1000/, (n, via) => via.http(`GET /v1/sessions?limit=${n}`)],
  ["v1: files in messages", 100, 5000, /bytes together/, namedFiles],
  ["v1: file", 100 * MiB, 400 * MiB, /^413/, (n, via) => upload(via, n)],
  ["v1: skill", 30 * MiB - 99, 200 * MiB, /^413/, (n, via) => skill(via, { "a/b": Buffer.alloc(n) })],
  ["v1: skill's files", 999, 20_000, /up to 1000 files/, (n, via) => skill(via, files(n, (i) => [`a/${i}`, "A"]))],
  ["v1: deployment", 4, 50, /may hold 1000000/, (n, via) => deploy(via, times(n, () => [{ type: "text", text: x(249_000) }]))],
  ["v1: resources", 500, 10_000, /resources: .*500/, resources],
  ["v1: MCP servers", 20, 10_000, /mcp_servers: .*20/, servers],
  ["v1: agent's skills", 64, 65, /skills: .*64/, skills],
  ["v1: uploads", 100_000, 100_001, /100000 uploads/, (n, via) => quota(via, n - 1, 1)],
  ["v1: storage", 10_239, 10_240, /10 GiB/, (n, via) => quota(via, n, MiB)],
];
