import { identityOf } from "../../src/server/sign-in/claims.js";
import { Definitions } from "../../src/store/definitions.js";
import { insertThread } from "../../src/store/threads.js";
import { insertVault } from "../../src/store/vaults.js";
import { everyItem } from "../../src/util/pages.js";
import { settled } from "../chaos/patience.js";
import { Rig, TOKEN } from "../rig.js";
import { answerOf, type Case, directly, kept, MiB, name, repeat, times, x } from "./case.js";
import { Probes } from "./probes.js";
import { reply } from "./script.js";

const thread = (via: Probes, fields: object): Promise<string> =>
  via.http("POST /threads", { workingDirectory: "app", ...fields });
const agent = (via: Probes, fields: object): Promise<string> => via.http("POST /agents", { name: name(), ...fields });
const environment = (via: Probes, fields: object): Promise<string> =>
  via.http("POST /environments", { name: name(), ...fields });
const automation = (via: Probes, fields: object): Promise<string> =>
  via.http("POST /automations", { name: name(), on: { webhook: {} }, prompt: "Go", ...fields });
const tool = (i: number, fields: object = {}): object => ({
  name: `t${i}`,
  description: "",
  inputSchema: {},
  ...fields,
});
const pairs = (count: number): object => Object.fromEntries(times(count, (i) => [`k${i}`, "a"]));

/** The headers of a new tenant. */
async function tenant(via: Probes, named = name()): Promise<Record<string, string>> {
  const { token } = answerOf(await via.http("POST /tokens", { name: "a", tenant: named, scopes: ["admin"] }));
  return { authorization: `Bearer ${token}` };
}

/** Asks for the last of `count` threads. The others are written at once, since a busy machine could not make them in a minute. */
async function threadsOfTenant(count: number, via: Probes, madeAt = new Date()): Promise<string> {
  const named = name();
  const headers = await tenant(via, named);
  const row = { workspace: "/", agent: "default", title: null, user_id: null, tenant: named, preamble: null };
  const dated = { ...row, created_at: madeAt.toISOString() };
  await via.seed(count - 1, (db) => insertThread(db, dated));
  via.reset();
  return via.http("POST /threads", {}, headers);
}

async function credentials(count: number, via: Probes, secret = "a"): Promise<string> {
  const { vaultId } = answerOf(await via.http("POST /vaults", {}));
  const use = (i: number): object => ({ type: "variable", name: `A${i}`, hosts: ["a.test"], secret });
  return repeat(count, (i) => via.http(`POST /vaults/${vaultId}/credentials`, use(i)));
}

/** On a server of its own, whose settings let a channel name the first one. Nothing is sent. */
async function channels(count: number, { rig: { url } }: Probes): Promise<string> {
  const rig = await Rig.create(reply, { engines: { spare: 0 }, notifications: { privateHosts: [new URL(url).host] } });
  try {
    const via = new Probes(await rig.start());
    return await repeat(count, (i) => via.http("POST /notifications/channels", { kind: "ntfy", url: `${url}/a${i}` }));
  } finally {
    await rig.close();
  }
}

/** Asks for the last of `count`. */
async function definitions(kind: "agent" | "environment", count: number, via: Probes): Promise<string> {
  via.reset();
  const own = name();
  await via.seed(count - 1, (db, i) => new Definitions(db, kind, own).insert(`a${i}`, {}, "admin"));
  return via.http(`POST /${kind}s`, { name: "last" }, await tenant(via, own));
}

async function versions(count: number, via: Probes): Promise<string> {
  const made = answerOf(await agent(via, {}));
  await via.seed(count - 2, (db) => new Definitions(db, "agent", null).addVersion(String(made.name), {}, "admin"));
  return via.http(`PUT /agents/${made.name}`, { description: "The last." });
}

async function vaults(count: number, via: Probes): Promise<string> {
  via.reset();
  const at = new Date().toISOString();
  const row = { tenant: null, user_id: null, labels: "{}", created_at: at, updated_at: at, archived_at: null };
  await via.seed(count - 1, (db, i) => insertVault(db, { ...row, id: `vlt_${i}` }));
  return via.http("POST /vaults", {});
}

/** Each is never answered, so those that have a run are at work. */
async function firingsAtWork(count: number, via: Probes): Promise<string> {
  via.reset();
  const made = String(answerOf(await automation(via, { prompt: "Hold", overlap: "allow" })).name);
  await repeat(count, () => via.http(`POST /automations/${made}/runs`));
  const atWork = async (): Promise<number> =>
    (await via.http(`GET /automations/${made}/runs?limit=200`)).match(/"runId":"/g)?.length ?? 0;
  return kept(await settled(atWork, (started) => started === count, 10_000), count);
}

function agUi(via: Probes, fields: object): Promise<string> {
  const messages = [{ id: "a", role: "user", content: "Go" }];
  const input = { threadId: name(), runId: "a", tools: [], context: [], messages, ...fields };
  return via.http("POST /ag-ui?workingDirectory=app", input);
}

// biome-ignore format: one case a line
export const TEAM: Case[] = [
  ["tenant: threads", 100_000, 100_001, /too_many_threads/, (n, via) => threadsOfTenant(n, via, new Date(0))],
  ["tenant: new threads", 600, 601, /too_many_new_threads/, threadsOfTenant],
  ["sign-in: wrong tokens", 20, 1000, /too_many_wrong_tokens/, async (n, via) => {
    via.reset();
    return repeat(n, async (i) => (await via.http("GET /info", undefined, { authorization: `Bearer ${i}` })).replace(/^401/, "200"));
  }],
  ["sign-in: next screen", 1500, 15_000, /next: .*1500/, async (n, via) => (await via.http(`GET /session/oidc?next=${x(n)}`)).replace(/^404/, "200")],
  ["sign-in: groups", 2000, 50_000, /over 2000 groups/, (n) => directly(() => identityOf({ iss: "a", sub: "a", groups: times(n, String) }, "groups"))],
  ["sign-in: sessions", 1000, 1100, /Kept 1000\./, async (n, via) => {
    via.reset();
    await repeat(n, () => via.http("POST /session", { token: TOKEN }));
    let count = 0;
    for await (const _ of everyItem((page) => via.rig.client.sessions.list(page))) count++;
    return kept(count, n);
  }],
  ["thread: metadata", 50, 40_000, /more than 50 pairs/, (n, via) => thread(via, { metadata: pairs(n) })],
  ["thread: metadata's value", 1000, 7 * MiB, /metadata.a: .*1000/, (n, via) => thread(via, { metadata: { a: x(n) } })],
  ["thread: vaults", 0, 10_000, /vault.*20/i, (n, via) => thread(via, { vaults: times(n, name) })],
  ["thread: file", 100 * MiB, 400 * MiB, /body_too_large/, async (n, via) => via.http(`PUT /threads/${answerOf(await via.http("POST /threads", {})).threadId}/file?path=a`, Buffer.alloc(n))],
  ["thread: file's depth", 60, 1000, /64/, async (n, via) => (await via.http(`PUT /threads/${answerOf(await via.http("POST /threads", {})).threadId}/file?path=${"a/".repeat(n)}a`, "A")).replace(/^(2\d\d).*/s, "$1")],
  ["agent: size", 45, 300, /definition_too_large/, (n, via) => agent(via, { annotations: { a: x(n * 20_000) } })],
  ["agent: client tools", 128, 10_000, /clientTools: .*128/, (n, via) => agent(via, { clientTools: times(n, tool) })],
  ["agent: tool's description", 20_000, 7 * MiB, /description: .*20000/, (n, via) => agent(via, { clientTools: [tool(0, { description: x(n) })] })],
  ["agent: tool's schema", 99_900, 7 * MiB, /over 100000/, (n, via) => agent(via, { clientTools: [tool(0, { inputSchema: { title: x(n) } })] })],
  ["agent: MCP servers", 50, 10_000, /mcpServers: .*50/, (n, via) => agent(via, { mcpServers: Object.fromEntries(times(n, (i) => [`s${i}`, { type: "http", url: via.rig.url }])) })],
  ["agent: description", 4096, 7 * MiB, /description: .*4096/, (n, via) => agent(via, { description: x(n) })],
  ["environment: variables", 200, 40_000, /env: .*200/, (n, via) => environment(via, { env: pairs(n) })],
  ["agent: labels", 50, 40_000, /metadata: .*50/, (n, via) => agent(via, { metadata: pairs(n) })],
  ["environment: domains", 1000, 90_000, /allowedDomains: .*1000/, (n, via) => environment(via, { allowedDomains: times(n, (i) => `a${i}.test`) })],
  ["environment: setup", 65_536, 7 * MiB, /setup: .*65536/, (n, via) => environment(via, { setup: `#${x(n - 1)}` })],
  ["environment: credentials", 100, 10_000, /credentials: .*100/, (n, via) => environment(via, { credentials: times(n, (i) => ({ url: `https://a${i}.test`, fromGit: true })) })],
  ["environment: count", 10_000, 10_001, /too_many_environments/, (n, via) => definitions("environment", n, via)],
  ["agent: count", 10_000, 10_001, /too_many_agents/, (n, via) => definitions("agent", n, via)],
  ["agent: versions", 10_000, 10_001, /too_many_versions/, versions],
  ["vault: a tenant's", 1_000_000, 1_000_001, /too_many_vaults/, vaults],
  ["vault: credentials", 100, 1000, /vault_full/, credentials],
  ["vault: secret", 16_384, 7 * MiB, /secret: .*16384/, (n, via) => credentials(1, via, x(n))],
  ["vault: a user's", 20, 1000, /too_many_vaults/, (n, via) => repeat(n, () => via.http("POST /vaults", { userId: `u${n}` }))],
  ["notifications: channels", 20, 1000, /20 channels/, channels],
  ["automation: prompt", 200_000, 7 * MiB, /prompt: .*200000/, (n, via) => automation(via, { prompt: x(n) })],
  ["automation: count", 990, 5000, /too_many_automations/, async (n, via) => { via.reset(); return repeat(n, () => automation(via, {})); }],
  ["automation: firings", 1000, 5000, /queue_full/, async (n, via) => { via.reset(); const made = answerOf(await automation(via, { prompt: "Hold" })); return repeat(n, () => via.http(`POST /automations/${made.name}/runs`)); }],
  ["automation: delivery", MiB, 200 * MiB, /body_too_large/, async (n, via) => (await via.http(`POST ${answerOf(await automation(via, {})).triggerPath}`, x(n))).replace(/^401/, "200")],
  ["automation: firings at work", 10, 100, /Kept 10\./, firingsAtWork],
  ["ag-ui: context", 199_000, 7 * MiB, /context_too_large/, (n, via) => agUi(via, { context: [{ description: "a", value: x(n) }] })],
  ["ag-ui: messages", 1000, 10_000, /too_many_messages/, (n, via) => agUi(via, { messages: times(n, (i) => ({ id: `${i}`, role: "user", content: "Go" })) })],
];
