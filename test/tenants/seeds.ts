// What a tenant has, for the walk over every route. To cover a new kind of thing, add a seed that makes one.
import { type Client, createClient } from "../../src/client/index.js";
import type { Script } from "../../src/testing/index.js";
import { calls } from "../support/runtime.js";
import { firstEvent } from "../support/server.js";
import { zipOf } from "../support/zip.js";

export interface Seeding {
  client: Client;
  url: string;
  /** The answer of a route that the client lacks. It throws at a refusal. */
  call(method: string, path: string, body?: unknown): Promise<Record<string, string>>;
  /** Goes into all content. No other tenant may ever be sent it. */
  secret: string;
  /** A name for this tenant to choose, unlike any other tenant's. */
  named(kind: string): string;
}

/** Each gives the ids and names of what it made. */
type Seed = (tenant: Seeding) => Promise<string[]>;

/** A prompt that begins with "Write" waits for an approval under the `careful` agent. */
export const script: Script = ({ prompt, turn }) =>
  turn === 0 && prompt.startsWith("Write") ? calls("Write", { file_path: "new.txt", content: prompt }) : prompt;

const flowOf = (title: string) => ({ key: "own", title, steps: [{ id: "work", role: title }] });

const HELLO = { type: "user.message", content: [{ type: "text", text: "Hello" }] };

const bearer = (mcp_server_url: string) => ({ auth: { type: "static_bearer", mcp_server_url, token: "0123456789" } });

function formOf(field: string, name: string, text: string) {
  const form = new FormData();
  form.append(field, new Blob([text]), name);
  return form;
}

export const SEEDS: Record<string, Seed> = {
  async workspace({ client, secret, named }) {
    const files = {
      "notes.txt": secret,
      ".longrein/flows/own.yaml": JSON.stringify({ ...flowOf(secret), key: named("flow") }),
      ".claude/commands/own.md": `---\ndescription: ${secret}\n---\nDo it.\n`,
    };
    await client.workspaces.importZip(named("app"), await zipOf(files));
    await client.workspaces.create({ name: named("spare") });
    return [named("spare"), named("app"), named("flow")];
  },
  async thread({ client, secret, named }) {
    const about = { workingDirectory: named("app"), title: secret, userId: named("user"), metadata: { secret } };
    const { threadId, cwd } = await client.threads.create({ ...about, agent: "careful", isolation: "branch" });
    const { runId } = await client.runs.create({ threadId, prompt: `Write ${secret}` }, { idempotencyKey: "same" });
    const { approvalId } = (await firstEvent(client.runs.events(runId), "approval.requested")).payload;
    return [threadId, cwd, runId, approvalId, named("user")];
  },
  async chat({ call, secret, named }) {
    const messages = [{ id: "1", role: "user", parts: [{ type: "text", text: `Write ${secret}` }] }];
    await call("POST", "/chat", { id: named("chat"), agent: "careful", messages });
    return [named("chat")];
  },
  async flowRun({ client, secret, named }) {
    const { flowRunId } = await client.flows.start({ flow: flowOf(secret), workingDirectory: named("app") });
    await client.flows.cancel(flowRunId);
    return [flowRunId];
  },
  async memory({ client, secret, named }) {
    const owner = { agent: "default", userId: named("user") };
    await client.memories.updateProfile({ ...owner, key: "note", value: secret });
    await client.memories.create({ agent: "default", userId: "", content: secret });
    return [(await client.memories.create({ ...owner, content: secret })).memoryId];
  },
  async skill({ client, secret, named }) {
    await client.skills.save(named("skill"), { description: secret, instructions: secret });
    return [named("skill"), `@tenant/skills/${named("skill")}/SKILL.md`];
  },
  async session({ client }) {
    return (await client.sessions.list()).items.map(({ sessionId }) => sessionId);
  },
  async token({ client, url, secret, named }) {
    const { name, token } = await client.tokens.create({ name: named("token"), scopes: ["run"] });
    const [{ threadId }] = (await client.approvals.list()).items;
    // It stays queued behind the run that waits.
    await createClient({ baseUrl: url, token }).runs.create({ threadId, prompt: secret });
    return [name];
  },
  async ownFolder({ client, secret }) {
    const { threadId } = await client.threads.create({});
    await client.threads.files.upload(threadId, "notes.txt", secret);
    return [threadId];
  },
  async vault({ call, secret, named }) {
    const { vaultId } = await call("POST", "/vaults", { displayName: secret, userId: named("user") });
    const credential = { type: "mcp", displayName: secret, url: "https://api.example.org/", secret: `${secret}-token` };
    return [vaultId, (await call("POST", `/vaults/${vaultId}/credentials`, credential)).credentialId];
  },
  async automation({ call, secret, named }) {
    const fields = { on: { cron: "0 3 1 1 *" }, workingDirectory: named("app"), prompt: secret };
    return [
      (await call("POST", "/automations", { name: named("automation"), ...fields })).automationId,
      named("automation"),
    ];
  },
  async managed({ call, secret, named }) {
    const idOf = async (path: string, body: unknown) => (await call("POST", `/v1${path}`, body)).id;
    const agent = await idOf("/agents", { name: secret, model: "claude-sonnet-4-5" });
    const environment_id = await idOf("/environments", { name: secret });
    const vault = await idOf("/vaults", { display_name: secret });
    const credential = await idOf(`/vaults/${vault}/credentials`, bearer("https://mcp.example.org/"));
    const file_id = await idOf("/files", formOf("file", "notes.txt", secret));
    const text = `---\nname: ${named("uploaded")}\ndescription: ${secret}\n---\nDo it.\n`;
    const skill = await call("POST", "/v1/skills", formOf("files[]", `${named("uploaded")}/SKILL.md`, text));
    const session = await idOf("/sessions", { agent, environment_id, title: secret, vault_ids: [vault] });
    const resource = await idOf(`/sessions/${session}/resources`, { type: "file", file_id });
    const deployment = await idOf("/deployments", { name: secret, agent, environment_id, initial_events: [HELLO] });
    const deploymentRun = await idOf(`/deployments/${deployment}/run`, {});
    return [
      deployment,
      deploymentRun,
      agent,
      environment_id,
      vault,
      credential,
      file_id,
      skill.id,
      skill.latest_version_id,
      session,
      resource,
    ];
  },
  async channel({ call, secret }) {
    const channel = { kind: "slack", url: "https://hooks.example.org/", name: secret, events: [] };
    return [(await call("POST", "/notifications/channels", channel)).channelId];
  },
  async definitions({ client, secret, named }) {
    await client.environments.create({ name: named("environment"), description: secret });
    await client.agents.create({ name: named("agent"), systemPrompt: secret });
    return [named("environment"), named("agent")];
  },
};

/**
 * Requests that a route's description does not lead to, by route: a body that it takes, or a place for an id that is
 * deeper than a top-level field. With none, the walk makes a body from the OpenAPI description, or sends `{}`.
 */
export const BODIES: Record<string, (id: string) => unknown> = {
  "POST /chat": (id) => ({ id, messages: [{ id: "1", role: "user", parts: [{ type: "text", text: "Hello" }] }] }),
  "POST /ag-ui": (threadId) => ({ threadId, runId: "1", messages: [] }),
  "POST /mcp": (runId) => ({
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name: "get_run", arguments: { runId } },
  }),
  "POST /v1/deployments": (id) => ({ name: "Mine", agent: id, environment_id: id, initial_events: [HELLO] }),
  "POST /v1/sessions": (id) => ({ agent: id, environment_id: id, vault_ids: [id] }),
  "POST /v1/sessions/{id}/events": () => ({ events: [{ type: "user.interrupt" }] }),
  "POST /v1/sessions/{id}/resources": (file_id) => ({
    type: "file",
    file_id,
    mount_path: "/mnt/session/uploads/other.txt",
  }),
  "POST /v1/sessions/{id}/resources/{resource}": () => ({ authorization_token: "0123456789" }),
  "POST /v1/vaults/{id}/credentials": () => bearer("https://other.example.org/"),
  "POST /v1/agents": (skill_id) => ({
    name: "Mine",
    model: "claude-sonnet-4-5",
    skills: [{ type: "custom", skill_id }],
  }),
  "PATCH /threads/{id}": () => ({ title: "Mine" }),
  "POST /vaults/{id}/credentials": () => ({ type: "mcp", url: "https://other.example.org/", secret: "mine" }),
  "PUT /automations/{name}": () => ({ on: { cron: "0 3 1 1 *" }, workingDirectory: ".", prompt: "Mine" }),
  "PUT /skills/{name}": () => ({ description: "Mine.", instructions: "Do it.", ifAbsent: true }),
};

/** The same for routes that take a multipart form. */
export const FORMS: Record<string, () => FormData> = {
  "POST /v1/skills/{id}/versions": () =>
    formOf("files[]", "mine/SKILL.md", "---\nname: mine\ndescription: Mine.\n---\nDo it.\n"),
};

/** Routes with an id that answer alike for every id, even to its owner, and why. */
export const ALIKE: Record<string, string> = {
  "GET /flows/{key}": "A workspace's flow is found only with `workingDirectory`, which the walk tries as a field.",
  "DELETE /people/{id}": "People sign in to the operator's side, and every tenant is refused.",
  "POST /automations/{name}/trigger": "It takes a signature, and no token.",
  "DELETE /users/{id}": "Users are not listed anywhere, so deleting one who has nothing succeeds too.",
};
